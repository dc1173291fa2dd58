import type { ClusterSummary } from '../../shared/contract/cluster.ts';
import type { Notice, OutcomeEvent } from '../../shared/contract/events.ts';
import type { StoredSecret } from '../../shared/contract/stored-secrets.ts';
import type { Cluster } from '../../shared/model/cluster.ts';
import type { Run, RunReference } from '../../shared/model/run.ts';
import type { AgentGateway } from '../../shared/parts/agent/gateway.ts';
import { SiteDialer } from '../../shared/site/dialer.ts';
import { isOnline, type Relay } from '../../shared/site/relay.ts';
import type { SpareConnections } from '../../shared/ssh/spares.ts';
import { Agents } from '../../shared/store/agents.ts';
import { Audit } from '../../shared/store/audit.ts';
import { BackupCopies } from '../../shared/store/backup-copies.ts';
import { Bundles } from '../../shared/store/bundles.ts';
import { ClusterState } from '../../shared/store/cluster-state.ts';
import { Clusters } from '../../shared/store/clusters.ts';
import { Connectors } from '../../shared/store/connectors.ts';
import { Fleet } from '../../shared/store/fleet.ts';
import { Grants } from '../../shared/store/grants.ts';
import { Rollouts } from '../../shared/store/rollouts.ts';
import { RunData } from '../../shared/store/run-data.ts';
import { Runs } from '../../shared/store/runs.ts';
import { Scopes } from '../../shared/store/scopes.ts';
import type { Table } from '../../shared/store/table.ts';
import { Tokens } from '../../shared/store/tokens.ts';
import { type Blobs, type DataKeys, Vault } from '../../shared/store/vault.ts';
import type { Workflows } from '../../shared/store/workflows.ts';

/** What an embedded home needs to take tokens. */
export interface Sharing {
  owner: string;
  /** The SHA-256 of the public key with which it serves TLS, in base64url. */
  homeKey(): Promise<string>;
}

/** All that differs between AWS and an embedded home. */
export interface Services {
  table: Table;
  dataKeys: DataKeys;
  blobs: Blobs;
  workflows: Workflows;
  gateway: AgentGateway;
  /** The socket of the owner's SSH agent. Only an embedded home has one. */
  sshAgent?: string;
  /** Only an embedded home's steps share a process, which can keep a connection between them. */
  spareConnections?: SpareConnections;
  sharing?: Sharing;
  /** An embedded home has no schedule unless `serve` runs it. */
  isUnattended?: boolean;
  /** A deployment on AWS has one only if it was asked to. */
  relay?: Relay;
  /** Only the API on AWS can. Its errors say why, and quote no value. */
  readSecret?(secret: StoredSecret): Promise<string>;
  /** The runs that were interrupted, and are going on again. Only an embedded home is ever interrupted. */
  resumedRuns?(): RunReference[];
  /** Returns once everything stored so far would survive a power cut. */
  flush(): Promise<void>;
  publish(event: OutcomeEvent): Promise<void>;
  notify(notice: Notice): Promise<void>;
  log(message: string, fields: Record<string, unknown>): void;
}

export type Handler = (event: unknown, services: Services) => Promise<object>;

/** The stored state, as one step or request sees it. */
export class Store {
  readonly clusters: Clusters;
  readonly runs: Runs;
  readonly agents: Agents;
  readonly scopes: Scopes;
  readonly fleet: Fleet;
  readonly rollouts: Rollouts;
  readonly audit: Audit;
  readonly grants: Grants;
  readonly tokens: Tokens;
  readonly bundles: Bundles;
  readonly connectors: Connectors;
  readonly gateway: AgentGateway;
  private readonly vault: Vault;

  constructor(private readonly services: Services) {
    this.clusters = new Clusters(services.table);
    this.runs = new Runs(services.table);
    this.agents = new Agents(services.table);
    this.scopes = new Scopes(services.table);
    this.rollouts = new Rollouts(services.table);
    this.audit = new Audit(services.table);
    this.grants = new Grants(services.table);
    this.tokens = new Tokens(services.table);
    this.bundles = new Bundles(services.table, services.blobs);
    this.connectors = new Connectors(services.table);
    this.gateway = services.gateway;
    this.vault = new Vault(services.dataKeys, services.blobs);
    this.fleet = new Fleet(services.table, this.vault);
  }

  stateOf(cluster: Cluster): ClusterState {
    return new ClusterState(this.services.table, this.vault, cluster);
  }

  /** Undefined for a cluster that is dialled directly. Whoever asks closes it. */
  dialerFor({ site }: { site?: string }): SiteDialer | undefined {
    return site ? new SiteDialer(site, this.connectors, this.services.relay) : undefined;
  }

  async siteOf({ site: name }: Cluster): Promise<ClusterSummary['site']> {
    if (!name) return undefined;
    const { relay } = this.services;
    return {
      name,
      isOnline:
        relay !== undefined && (await this.connectors.all(name)).some((each) => isOnline(each, relay)),
    };
  }

  copiesOf({ id }: Cluster): BackupCopies {
    return new BackupCopies(this.services.table, this.services.blobs, id);
  }

  dataOf(run: Pick<Run, 'id' | 'clusterId'>): RunData {
    return new RunData(this.services.table, this.vault, run);
  }
}

/** For what an earlier step must have stored. */
export function present<Value>(value: Value | undefined, what: string): Value {
  if (value === undefined) throw new Error(`${what} is missing from the stored state.`);
  return value;
}
