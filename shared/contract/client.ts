import type { z } from 'zod';
import type { Grant, GrantRequest, IssuedToken, Token, TokenRequest } from './access.ts';
import type { AgentManifest, AgentStatus } from './agent.ts';
import type { ClusterStatus, ClusterSummary, Outputs } from './cluster.ts';
import { type Execution, type ExecutionDetail, type ProgressEvent, WAIT_HEADER } from './execution.ts';
import type {
  FleetApplyRequest,
  FleetDetail,
  FleetPlanRequest,
  FleetPreview,
  FleetRemoveRequest,
  FleetSummary,
  Rollout,
} from './fleet.ts';
import type { ConfigurationStatus, ExtensionStatus } from './flux.ts';
import type { AuditEntry, HistoryEvent, HostDiagnosis, StoredSpec } from './history.ts';
import type { KubeVipManifest, KubeVipRequest } from './kube-vip.ts';
import type { KeylessKubeconfig, Kubeconfig, KubeconfigRequest } from './kubeconfig.ts';
import type { MaintenanceRequest } from './maintenance.ts';
import type { RecoverRequest, SurveyRequest } from './recovery.ts';
import type { RepairStatus, TrustRequest } from './repair.ts';
import type { ApplyRequest, Page, PlanRequest } from './requests.ts';
import type { ResetRequest } from './reset.ts';
import type { RotateRequest } from './rotation.ts';
import { addressOf, type ParametersOf, type ResultOf, type Route } from './route.ts';
import { type RouteName, type Routes, routes } from './routes.ts';
import type { ConnectionSettings, EndpointConnection, Scope, ScopeDetail, ScopeSettings } from './scopes.ts';
import type { SelfTest } from './self-test.ts';
import type { Invitation, Site } from './sites.ts';
import type { RestoreRequest } from './snapshots.ts';
import type {
  Policy,
  PolicyRequest,
  StagedDetail,
  StagedPreview,
  StagedRequest,
  StagedSummary,
  Steering,
} from './staged.ts';
import type { TakeoverRequest } from './takeover.ts';
import { send, type Transport } from './transport.ts';

export { ApiError, type ApiRequest, type Transport } from './transport.ts';

type Query = Record<string, string | number | boolean | undefined>;

/** What a route takes: the names in its path, and its body if it has one. */
type Input<Name extends RouteName> = Record<ParametersOf<Routes[Name]['at']>, string | number> &
  (Routes[Name] extends { body: infer Body } ? { body: z.input<Body> } : unknown) & {
    query?: Query;
    headers?: Record<string, string>;
    idempotencyKey?: string;
  };
type ItemOf<Name extends RouteName> = ResultOf<Routes[Name]> extends Page<infer Item> ? Item : never;

/** Keelson's API, the same for an embedded home and for one on AWS. */
export class KeelsonClient {
  constructor(private readonly transport: Transport) {}

  /** Calls a route by its name in the table. Those names may change; the methods below are the ones that last. */
  call<Name extends RouteName>(name: Name, input: Input<Name>): Promise<ResultOf<Routes[Name]>> {
    const route: Route = routes[name];
    const given: Record<string, unknown> = input;
    const { method, path: template } = addressOf(route);
    const path = template.replace(/{(\w+)}/g, (_, key) => encodeURIComponent(String(given[key])));
    const pairs = Object.entries(input.query ?? {}).filter(([, value]) => value !== undefined);
    const query = new URLSearchParams(pairs.map(([key, value]) => [key, String(value)])).toString();
    const key = route.answer.takesKey && { 'idempotency-key': input.idempotencyKey ?? crypto.randomUUID() };
    return send(this.transport, route.answer.schema as z.ZodType<ResultOf<Routes[Name]>>, {
      method,
      path: query ? `${path}?${query}` : path,
      headers: { ...input.headers, ...key },
      body: given.body,
    });
  }

  /** Calls a route for page after page, until it has `limit` items or all of them. */
  async readAll<Name extends RouteName>(
    name: Name,
    input: Input<Name>,
    limit = Number.POSITIVE_INFINITY,
  ): Promise<ItemOf<Name>[]> {
    const items: ItemOf<Name>[] = [];
    let after = input.query?.after;
    do {
      const page = (await this.call(name, { ...input, query: { ...input.query, after } })) as Page<
        ItemOf<Name>
      >;
      items.push(...page.items);
      after = page.next;
    } while (after !== undefined && items.length < limit);
    return items.slice(0, limit);
  }

  /** `selector` picks clusters by their labels, as in `env=prod,tier!=edge`. */
  list(selector?: string): Promise<ClusterSummary[]> {
    return this.readAll('listClusters', { query: { selector } });
  }

  status(name: string): Promise<ClusterStatus> {
    return this.call('getCluster', { name });
  }

  plan(
    name: string,
    spec: ApplyRequest['spec'],
    idempotencyKey?: string,
    options: Omit<PlanRequest, 'spec'> = {},
  ): Promise<Execution> {
    return this.call('plan', { name, body: { spec, ...options }, idempotencyKey });
  }

  apply(name: string, body: ApplyRequest, idempotencyKey?: string): Promise<Execution> {
    return this.call('apply', { name, body, idempotencyKey });
  }

  /** With `force`, hosts that cannot be reached are forgotten without being cleaned. */
  destroy(name: string, options: { force?: boolean } = {}, idempotencyKey?: string): Promise<Execution> {
    return this.call('destroy', { name, query: { force: options.force ?? false }, idempotencyKey });
  }

  /** Looks at the cluster's health now, and repairs nothing. `status` has the result once the execution has ended. */
  check(name: string, idempotencyKey?: string): Promise<Execution> {
    return this.call('check', { name, idempotencyKey });
  }

  /** Restores the applied generation now, without waiting for the schedule. */
  reconcile(name: string, idempotencyKey?: string): Promise<Execution> {
    return this.call('reconcile', { name, idempotencyKey });
  }

  /** Stops the schedule's checks and repairs. With `nodes`, it only keeps repairs off those. */
  suspend(name: string, nodes?: string[]): Promise<RepairStatus> {
    return this.call('suspend', { name, body: { nodes } });
  }

  /** Undoes `suspend`. For the cluster, it also ends a halt after recurring repairs. */
  resume(name: string, nodes?: string[]): Promise<RepairStatus> {
    return this.call('resume', { name, body: { nodes } });
  }

  /** Replaces the pinned SSH host key of a node or of the bastion. */
  trust(name: string, body: TrustRequest): Promise<TrustRequest> {
    return this.call('trust', { name, body });
  }

  /** Drains, uncordons, reboots or patches nodes, within the budgets. */
  maintain(name: string, body: MaintenanceRequest, idempotencyKey?: string): Promise<Execution> {
    return this.call('maintain', { name, body, idempotencyKey });
  }

  /** Looks at a host that no cluster of this home has. With the mark of what it found, cleans it. */
  resetNode(name: string, body: ResetRequest, idempotencyKey?: string): Promise<Execution> {
    return this.call('resetNode', { name, body, idempotencyKey });
  }

  /** Starts a rotation, or goes on with one that was interrupted. */
  rotate(name: string, body: RotateRequest, idempotencyKey?: string): Promise<Execution> {
    return this.call('rotate', { name, body, idempotencyKey });
  }

  /** Gives up the cluster. What it returns holds every key, unencrypted. */
  async exportCluster(name: string): Promise<string> {
    return (await this.call('exportCluster', { name })).archive;
  }

  importCluster(name: string, archive: string): Promise<Execution> {
    return this.call('importCluster', { name, body: { archive } });
  }

  /** Newest first. */
  executions(name: string, limit = 20): Promise<Execution[]> {
    return this.readAll('listExecutions', { name }, limit);
  }

  /** With `waitMs`, an embedded home answers when the execution ends, or after that long. AWS answers at once. */
  execution(name: string, id: string, waitMs?: number): Promise<ExecutionDetail> {
    return this.call('getExecution', { name, id, headers: waitMs ? { [WAIT_HEADER]: String(waitMs) } : {} });
  }

  /** `after` is an event's id or an ISO time. */
  progress(name: string, id: string, after?: string): Promise<ProgressEvent[]> {
    return this.readAll('getProgress', { name, id, query: { after } });
  }

  cancel(name: string, id: string): Promise<Execution> {
    return this.call('cancel', { name, id });
  }

  kubeconfig(name: string, body: KubeconfigRequest = {}): Promise<Kubeconfig> {
    return this.call('kubeconfig', { name, body });
  }

  /** It holds no secret, and signs in through the cluster's OIDC provider. */
  oidcKubeconfig(name: string, body: { server?: string } = {}): Promise<KeylessKubeconfig> {
    return this.call('oidcKubeconfig', { name, body });
  }

  outputs(name: string): Promise<Outputs> {
    return this.call('outputs', { name });
  }

  readonly agent = {
    status: (name: string): Promise<AgentStatus> => this.call('getAgent', { name }),
    /** For an externally managed cluster: the agent's objects, with a new credential in them. */
    issueManifest: (name: string): Promise<AgentManifest> => this.call('issueAgentManifest', { name }),
    /** Starts a repair that gives the agent a new credential. The old one holds until the new one is used. */
    rotate: (name: string, idempotencyKey?: string): Promise<Execution> =>
      this.call('rotateAgent', { name, idempotencyKey }),
    revoke: (name: string): Promise<AgentStatus> => this.call('revokeAgent', { name }),
    /** With `force`, a cluster that cannot be reached is forgotten with Keelson's objects still in it. */
    unlink: (name: string, { force = false } = {}, idempotencyKey?: string): Promise<Execution> =>
      this.call('unlink', { name, query: { force }, idempotencyKey }),
  };

  readonly kubeVip = {
    /** Reads and stores nothing: the result follows from the request alone. */
    render: (body: KubeVipRequest): Promise<KubeVipManifest> => this.call('renderKubeVip', { body }),
  };

  /** What the last run or check saw of a cluster's configurations and extensions. */
  readonly flux = {
    configurations: (name: string): Promise<ConfigurationStatus[]> =>
      this.readAll('listConfigurations', { name }),
    configuration: (name: string, configuration: string): Promise<ConfigurationStatus> =>
      this.call('getConfiguration', { name, configuration }),
    extensions: (name: string): Promise<ExtensionStatus[]> => this.readAll('listExtensions', { name }),
    extension: (name: string, extension: string): Promise<ExtensionStatus> =>
      this.call('getExtension', { name, extension }),
  };

  /** Flux configurations that are defined once, for every cluster whose labels match. */
  readonly fleet = {
    list: (): Promise<FleetSummary[]> => this.readAll('listFleet', {}),
    get: (configuration: string): Promise<FleetDetail> => this.call('getFleet', { configuration }),
    /** It dials no cluster, and answers at once. */
    plan: (configuration: string, body: FleetPlanRequest): Promise<FleetPreview> =>
      this.call('planFleet', { configuration, body }),
    apply: (configuration: string, body: FleetApplyRequest, idempotencyKey?: string): Promise<Execution> =>
      this.call('applyFleet', { configuration, body, idempotencyKey }),
    /** No cluster gains it from now on, and those in `confirm` lose it. It is forgotten once none has it. */
    remove: (
      configuration: string,
      body: FleetRemoveRequest = {},
      idempotencyKey?: string,
    ): Promise<Execution> => this.call('removeFleet', { configuration, body, idempotencyKey }),
    rollout: (configuration: string, id: string): Promise<Rollout> =>
      this.call('getRollout', { configuration, id }),
    /** Also stops the executions of the wave that is under way. */
    cancel: (configuration: string, id: string): Promise<Rollout> =>
      this.call('cancelRollout', { configuration, id }),
  };

  /** Upgrades, patches and sets of specs that go across the fleet in waves, and may take weeks. */
  readonly rollouts = {
    /** Newest first. */
    list: (limit = 20): Promise<StagedSummary[]> => this.readAll('listStaged', {}, limit),
    /** It dials no cluster, and answers at once. */
    plan: (body: StagedRequest): Promise<StagedPreview> => this.call('planStaged', { body }),
    start: (body: StagedRequest): Promise<StagedDetail> => this.call('startStaged', { body }),
    get: (id: string): Promise<StagedDetail> => this.call('getStaged', { id }),
    /** Executions that are under way go on to their ends, whatever the action. */
    steer: (id: string, body: Steering): Promise<StagedDetail> => this.call('steerStaged', { id, body }),
  };

  /** Each keeps the clusters whose specs name a minor alone on its newest patch. */
  readonly policies = {
    list: (): Promise<Policy[]> => this.readAll('listPolicies', {}),
    put: (policy: string, body: PolicyRequest = {}): Promise<Policy> =>
      this.call('putPolicy', { policy, body }),
    remove: (policy: string): Promise<Policy> => this.call('removePolicy', { policy }),
  };

  /** Private link scopes: from where the agents of a group of clusters may call. */
  readonly scopes = {
    list: (): Promise<Scope[]> => this.readAll('listScopes', {}),
    get: (scope: string): Promise<ScopeDetail> => this.call('getScope', { scope }),
    put: (scope: string, body: ScopeSettings = {}): Promise<ScopeDetail> =>
      this.call('putScope', { scope, body }),
    delete: (scope: string): Promise<ScopeDetail> => this.call('deleteScope', { scope }),
    addCluster: (scope: string, name: string): Promise<ScopeDetail> =>
      this.call('addToScope', { scope, name }),
    removeCluster: (scope: string, name: string): Promise<ScopeDetail> =>
      this.call('removeFromScope', { scope, name }),
    connection: (scope: string, connection: string): Promise<EndpointConnection> =>
      this.call('getConnection', { scope, connection }),
    putConnection: (
      scope: string,
      connection: string,
      body: ConnectionSettings,
    ): Promise<EndpointConnection> => this.call('putConnection', { scope, connection, body }),
    deleteConnection: (scope: string, connection: string): Promise<EndpointConnection> =>
      this.call('deleteConnection', { scope, connection }),
  };

  readonly snapshots = {
    save: (name: string, snapshot?: string, idempotencyKey?: string): Promise<Execution> =>
      this.call('saveSnapshot', { name, body: { name: snapshot }, idempotencyKey }),
    /** Only the hosts know. The execution has `snapshots` once it has succeeded. */
    list: (name: string): Promise<Execution> => this.call('listSnapshots', { name }),
    restore: (name: string, body: RestoreRequest, idempotencyKey?: string): Promise<Execution> =>
      this.call('restore', { name, body, idempotencyKey }),
    /** It opens every backup of the cluster, and so gives all its keys. */
    recoveryKey: async (name: string): Promise<string> =>
      (await this.call('recoveryKey', { name })).recoveryKey,
  };

  readonly recovery = {
    /** Changes nothing. The execution's `recovery` says what it found. */
    survey: (name: string, body: SurveyRequest, idempotencyKey?: string): Promise<Execution> =>
      this.call('survey', { name, body, idempotencyKey }),
    start: (name: string, body: RecoverRequest, idempotencyKey?: string): Promise<Execution> =>
      this.call('recover', { name, body, idempotencyKey }),
  };

  readonly takeover = {
    start: (name: string, body: TakeoverRequest, idempotencyKey?: string): Promise<Execution> =>
      this.call('takeover', { name, body, idempotencyKey }),
    /** `finish` removes RKE's containers, and `undo` starts them again. `force` passes over hosts that are off. */
    end: (
      name: string,
      how: 'finish' | 'undo',
      { force = false } = {},
      idempotencyKey?: string,
    ): Promise<Execution> => this.call(`${how}Takeover`, { name, query: { force }, idempotencyKey }),
  };

  /** Only a home on AWS has one. */
  readonly selfTest = {
    start: (): Promise<Execution> => this.call('startSelfTest', {}),
    get: (id: string): Promise<SelfTest> => this.call('getSelfTest', { id }),
  };

  readonly grants = {
    /** Unless the caller administers the home, only their own. */
    list: (): Promise<Grant[]> => this.readAll('listGrants', {}),
    add: (body: GrantRequest): Promise<Grant> => this.call('addGrant', { body }),
    remove: (id: string): Promise<Grant> => this.call('removeGrant', { id }),
  };

  /** Without `connector`, `rotate` and `revoke` mean all of the site's. */
  readonly sites = {
    list: (): Promise<Site[]> => this.readAll('listSites', {}),
    add: (site: string): Promise<Invitation> => this.call('addSite', { site }),
    rotate: (site: string, connector?: string): Promise<Site> =>
      this.call('rotateSite', { site, body: { connector } }),
    revoke: (site: string, connector?: string): Promise<Site> =>
      this.call('revokeSite', { site, body: { connector } }),
  };

  /** Only an embedded home has tokens. */
  readonly tokens = {
    list: (): Promise<Token[]> => this.readAll('listTokens', {}),
    create: (body: TokenRequest): Promise<IssuedToken> => this.call('createToken', { body }),
    revoke: (id: string): Promise<Token> => this.call('revokeToken', { id }),
  };

  /** What happened to a cluster, and why. */
  readonly history = {
    definition: async (name: string, id: string): Promise<Record<string, unknown>> =>
      (await this.call('getDefinition', { name, id })).definition,
    /** The events after the one with the id `since`, oldest first. */
    events: async (name: string, id: string, since = 0): Promise<HistoryEvent[]> => {
      const newestFirst: HistoryEvent[] = [];
      for (let after: string | undefined; ; ) {
        const { items, next } = await this.call('getHistory', { name, id, query: { after } });
        newestFirst.push(...items.filter((event) => event.id > since));
        if (!next || items.some((event) => event.id <= since + 1)) return newestFirst.reverse();
        after = next;
      }
    },
    /** Newest first. */
    audit: (name: string, limit = 100): Promise<AuditEntry[]> => this.readAll('listAudit', { name }, limit),
    /** The whole home's, newest first, as far as the caller may see it. */
    trail: ({ by, limit = 100 }: { by?: string; limit?: number } = {}): Promise<AuditEntry[]> =>
      this.readAll('listTrail', { query: { by, limit: 500 } }, limit),
    /** One generation of the spec. It needs the permission `credentials`, since manifests and flags may be private. */
    spec: (name: string, generation: number, since?: number): Promise<StoredSpec> =>
      this.call('readGeneration', { name, generation, query: { since } }),
    /** Collects the units' status and journals. `diagnosis` has them once the execution has ended. */
    diagnose: (name: string, nodes?: string[], { full }: { full?: boolean } = {}): Promise<Execution> =>
      this.call('diagnose', { name, body: { nodes, full } }),
    diagnosis: (name: string, id: string): Promise<HostDiagnosis[]> =>
      this.readAll('getDiagnosis', { name, id }),
  };
}
