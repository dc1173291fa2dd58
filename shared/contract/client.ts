import { AgentClient } from './agent-client.ts';
import {
  type ClusterStatus,
  type ClusterSummary,
  clusterStatusSchema,
  clusterSummarySchema,
  type Outputs,
  outputsSchema,
} from './cluster.ts';
import {
  type Execution,
  type ExecutionDetail,
  executionDetailSchema,
  executionSchema,
  type ProgressEvent,
  progressEventSchema,
  WAIT_HEADER,
} from './execution.ts';
import { FleetClient } from './fleet-client.ts';
import { FluxClient } from './flux-client.ts';
import { HistoryClient } from './history-client.ts';
import { KubeVipClient } from './kube-vip-client.ts';
import { type Kubeconfig, type KubeconfigRequest, kubeconfigSchema } from './kubeconfig.ts';
import { RecoveryClient } from './recovery-client.ts';
import { type RepairStatus, repairStatusSchema, type TrustRequest, trustRequestSchema } from './repair.ts';
import { pathOf, Requester, type Transport } from './requester.ts';
import { type ApplyRequest, archiveBodySchema, type PlanRequest } from './requests.ts';
import type { ResetRequest } from './reset.ts';
import type { RotateRequest } from './rotation.ts';
import { ScopeClient } from './scopes-client.ts';
import { SnapshotClient } from './snapshots-client.ts';
import { TakeoverClient } from './takeover-client.ts';

export { ApiError, type ApiRequest, type Transport } from './requester.ts';

/** Keelson's API, the same for an embedded home and for one on AWS. */
export class KeelsonClient {
  readonly agent: AgentClient;
  readonly kubeVip: KubeVipClient;
  readonly flux: FluxClient;
  readonly fleet: FleetClient;
  readonly scopes: ScopeClient;
  readonly snapshots: SnapshotClient;
  readonly recovery: RecoveryClient;
  readonly takeover: TakeoverClient;
  readonly history: HistoryClient;
  private readonly requester: Requester;

  constructor(transport: Transport) {
    this.requester = new Requester(transport);
    this.agent = new AgentClient(this.requester);
    this.kubeVip = new KubeVipClient(this.requester);
    this.flux = new FluxClient(this.requester);
    this.fleet = new FleetClient(this.requester);
    this.snapshots = new SnapshotClient(this.requester);
    this.recovery = new RecoveryClient(this.requester);
    this.takeover = new TakeoverClient(this.requester);
    this.history = new HistoryClient(this.requester);
    this.scopes = new ScopeClient(this.requester);
  }

  /** `selector` picks clusters by their labels, as in `env=prod,tier!=edge`. */
  list(selector?: string): Promise<ClusterSummary[]> {
    return this.requester.readAll(clusterSummarySchema, pathOf(), {
      filter: selector === undefined ? {} : { selector },
    });
  }

  status(name: string): Promise<ClusterStatus> {
    return this.requester.send(clusterStatusSchema, 'GET', pathOf(name));
  }

  plan(
    name: string,
    spec: ApplyRequest['spec'],
    idempotencyKey?: string,
    options: Omit<PlanRequest, 'spec'> = {},
  ): Promise<Execution> {
    return this.requester.start('POST', pathOf(name, 'plan'), { spec, ...options }, idempotencyKey);
  }

  apply(name: string, request: ApplyRequest, idempotencyKey?: string): Promise<Execution> {
    return this.requester.start('PUT', pathOf(name), request, idempotencyKey);
  }

  /** With `force`, hosts that cannot be reached are forgotten without being cleaned. */
  destroy(name: string, options: { force?: boolean } = {}, idempotencyKey?: string): Promise<Execution> {
    return this.requester.start(
      'DELETE',
      `${pathOf(name)}?force=${options.force ?? false}`,
      undefined,
      idempotencyKey,
    );
  }

  /** Looks at the cluster's health now, and repairs nothing. `status` has the result once the execution has ended. */
  check(name: string, idempotencyKey?: string): Promise<Execution> {
    return this.requester.start('POST', pathOf(name, 'check'), undefined, idempotencyKey);
  }

  /** Restores the applied generation now, without waiting for the schedule. */
  reconcile(name: string, idempotencyKey?: string): Promise<Execution> {
    return this.requester.start('POST', pathOf(name, 'reconcile'), undefined, idempotencyKey);
  }

  /** Stops the schedule's checks and repairs. With `nodes`, it only keeps repairs off those. */
  suspend(name: string, nodes?: string[]): Promise<RepairStatus> {
    return this.requester.send(repairStatusSchema, 'POST', pathOf(name, 'suspend'), { nodes });
  }

  /** Undoes `suspend`. For the cluster, it also ends a halt after recurring repairs. */
  resume(name: string, nodes?: string[]): Promise<RepairStatus> {
    return this.requester.send(repairStatusSchema, 'POST', pathOf(name, 'resume'), { nodes });
  }

  /** Replaces the pinned SSH host key of a node or of the bastion. */
  trust(name: string, request: TrustRequest): Promise<TrustRequest> {
    return this.requester.send(trustRequestSchema, 'POST', pathOf(name, 'trust'), request);
  }

  /** Looks at a host that no cluster of this home has. With the mark of what it found, cleans it. */
  resetNode(name: string, request: ResetRequest, idempotencyKey?: string): Promise<Execution> {
    return this.requester.start('POST', pathOf(name, 'reset-node'), request, idempotencyKey);
  }

  /** Starts a rotation, or goes on with one that was interrupted. */
  rotate(name: string, request: RotateRequest, idempotencyKey?: string): Promise<Execution> {
    return this.requester.start('POST', pathOf(name, 'rotate'), request, idempotencyKey);
  }

  /** Gives up the cluster. What it returns holds every key, unencrypted. */
  async exportCluster(name: string): Promise<string> {
    return (await this.requester.send(archiveBodySchema, 'POST', pathOf(name, 'export'))).archive;
  }

  importCluster(name: string, archive: string): Promise<Execution> {
    return this.requester.send(executionSchema, 'POST', pathOf(name, 'import'), { archive });
  }

  /** Newest first. */
  executions(name: string, limit = 20): Promise<Execution[]> {
    return this.requester.readAll(executionSchema, pathOf(name, 'executions'), { limit });
  }

  /** With `waitMs`, an embedded home answers when the execution ends, or after that long. AWS answers at once. */
  execution(name: string, id: string, waitMs?: number): Promise<ExecutionDetail> {
    const headers = waitMs ? { [WAIT_HEADER]: String(waitMs) } : undefined;
    return this.requester.send(
      executionDetailSchema,
      'GET',
      pathOf(name, 'executions', id),
      undefined,
      headers,
    );
  }

  /** `after` is an event's id or an ISO time. */
  progress(name: string, id: string, after?: string): Promise<ProgressEvent[]> {
    return this.requester.readAll(progressEventSchema, pathOf(name, 'executions', id, 'progress'), { after });
  }

  cancel(name: string, id: string): Promise<Execution> {
    return this.requester.send(executionSchema, 'POST', pathOf(name, 'executions', id, 'cancel'));
  }

  kubeconfig(name: string, request: KubeconfigRequest = {}): Promise<Kubeconfig> {
    return this.requester.send(kubeconfigSchema, 'POST', pathOf(name, 'kubeconfig'), request);
  }

  outputs(name: string): Promise<Outputs> {
    return this.requester.send(outputsSchema, 'POST', pathOf(name, 'outputs'));
  }
}
