import type { AgentSpec } from '../../spec/blocks/agent.ts';

export interface AgentAddress {
  /** The agents' API, without a route. */
  url: string;
  /** Pinned, where the home's certificate is its own. */
  certificate?: string;
  /** The local address to listen on, for a home that has to listen itself. */
  listen?: string;
}

/** A home's door for agents: API Gateway, or a TLS listener. */
export interface AgentGateway {
  /** Undefined where clusters have no way to reach this home. */
  addressFor(agent: AgentSpec): Promise<AgentAddress | undefined>;
  open(listen: string): Promise<void>;
  /** For how long heartbeats could have arrived, in milliseconds. */
  openFor(listen: string | undefined): number;
}
