import type { AgentSpec } from '../../spec/blocks/agent.ts';

export interface AgentAddress {
  /** The agents' API, without a route. */
  url: string;
  /** Pinned, where the home's certificate is its own. */
  certificate?: string;
  /** By which API Gateway tells one cluster's requests from another's. */
  apiKey?: string;
  /** The local address to listen on, for a home that has to listen itself. */
  listen?: string;
}

/** Each cluster's own share of requests, without which the door takes none of them. Both calls are safe to repeat. */
export interface AgentQuotas {
  publicUrl?: string;
  /** Returns its API key. */
  admit(clusterId: string): Promise<string>;
  dismiss(clusterId: string): Promise<void>;
}

/** A home's door for agents: API Gateway, or a TLS listener. */
export interface AgentGateway {
  /** Undefined where clusters have no way to reach this home. */
  addressFor(agent: AgentSpec, clusterId: string): Promise<AgentAddress | undefined>;
  /** What to do about that. */
  wayHere: string;
  /** Only on AWS. */
  quotas?: AgentQuotas;
  open(listen: string): Promise<void>;
  /** For how long heartbeats could have arrived, in milliseconds. */
  openFor(listen: string | undefined): number;
}
