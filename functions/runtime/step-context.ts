import pMap from 'p-map';
import { PermanentError } from '../../shared/base/errors.ts';
import type { ProgressEvent } from '../../shared/contract/execution.ts';
import type { Plan } from '../../shared/contract/plan.ts';
import { type Job, runJob, type Writer, writerOf } from '../../shared/host/jobs.ts';
import { KubeClient, stepAccess } from '../../shared/kube/client.ts';
import { dialLinked } from '../../shared/kube/linked-access.ts';
import type { ChosenBackup } from '../../shared/model/chosen-backup.ts';
import { blankCluster, type Cluster } from '../../shared/model/cluster.ts';
import { controlPlanesOf, type Generation } from '../../shared/model/generation.ts';
import type { Observation, SeenHost } from '../../shared/model/observation.ts';
import { OPERATIONS, restoresData } from '../../shared/model/operations.ts';
import type { Run, RunReference } from '../../shared/model/run.ts';
import type { Takeover } from '../../shared/model/takeover.ts';
import type { ClusterKeys } from '../../shared/pki/cluster-keys.ts';
import { withoutNodes } from '../../shared/plan/skip-node.ts';
import type { NodeSpec, Spec } from '../../shared/spec/schema.ts';
import { redactorOf } from '../../shared/spec/secrets.ts';
import { Connections, endpointOf } from '../../shared/ssh/connections.ts';
import type { ClusterState } from '../../shared/store/cluster-state.ts';
import { supersededError } from '../../shared/store/clusters.ts';
import type { RunData } from '../../shared/store/run-data.ts';
import { present, type Services, Store } from './services.ts';

/** What one call of a step knows about its run. It owns the step's connections. */
export class StepContext {
  readonly state: ClusterState;
  readonly data: RunData;
  private readonly connectionsBySpec = new Map<Spec, Connections>();
  private readonly redactors = new Map<Spec, (text: string) => string>();
  private storedPlan?: Promise<Plan | undefined>;
  private kubeClient?: Promise<KubeClient>;
  private clusterKeys?: Promise<ClusterKeys | undefined>;

  private constructor(
    readonly title: string,
    readonly services: Services,
    readonly store: Store,
    readonly run: Run,
    readonly cluster: Cluster,
  ) {
    this.state = store.stateOf(cluster);
    this.data = store.dataOf(run);
  }

  static async open(title: string, services: Services, reference: RunReference): Promise<StepContext> {
    const store = new Store(services);
    const [stored, found] = await Promise.all([
      store.runs.get(reference),
      store.clusters.get(reference.cluster),
    ]);
    const run = present(stored, `Execution ${reference.id}`);
    // This is also what stops an execution that is redriven after its result was recorded.
    if (run.status !== 'RUNNING') throw supersededError();
    if (found?.id === run.clusterId) return new StepContext(title, services, store, run, found);
    if (OPERATIONS[run.operation].needsNoCluster) {
      return new StepContext(title, services, store, run, blankCluster(run.cluster, run.clusterId));
    }
    throw new PermanentError({
      cause: `The cluster "${run.cluster}" was destroyed after this execution was requested.`,
      remedy: 'Run the command again.',
    });
  }

  get holdsLock(): boolean {
    return this.cluster.lock?.runId === this.run.id;
  }

  get isRestore(): boolean {
    return restoresData(this.run);
  }

  async takeover(): Promise<Takeover | undefined> {
    return this.run.inherits && present(await this.data.takeover(), "RKE's state");
  }

  async backup(): Promise<ChosenBackup> {
    return present(await this.data.backup(), 'The backup to restore');
  }

  async draft(): Promise<Spec> {
    if (this.run.repair) return (await this.generation(this.run.expectedGeneration)).spec;
    const given = await this.data.draft();
    if (!given && this.isRestore)
      return (await this.generation(this.cluster.appliedGeneration || undefined)).spec;
    const draft = present(given, 'The spec of this execution');
    this.noteSecrets(draft);
    return draft;
  }

  async generation(number?: number): Promise<Generation> {
    const generation = present(await this.state.generation(number), 'A generation of the spec');
    this.noteSecrets(generation.spec);
    return generation;
  }

  async plan(): Promise<Plan> {
    this.storedPlan ??= this.data.plan();
    return present(await this.storedPlan, 'The plan');
  }

  async keys(): Promise<ClusterKeys> {
    this.clusterKeys ??= this.state.keys();
    return present(await this.clusterKeys, "The cluster's key set");
  }

  /** What this run's inspection found. */
  async seen(node: NodeSpec): Promise<SeenHost> {
    const observation = await this.data.observation(node.hostname_override);
    return present(observation && 'facts' in observation ? observation : undefined, 'An inspection');
  }

  /** In the order of the draft's nodes. */
  observations({ nodes }: Spec): Promise<Observation[]> {
    const read = async (node: NodeSpec): Promise<Observation> =>
      present(await this.data.observation(node.hostname_override), 'An inspection');
    return pMap(nodes, read, { concurrency: 16 });
  }

  writer(node: string): Writer {
    return writerOf({ ...this.cluster, ...this.run.claim }, node);
  }

  async runJob(spec: Spec, node: NodeSpec, job: Job): Promise<string> {
    return runJob(await this.connections(spec).to(node), this.writer(node.hostname_override), job);
  }

  /** A host that has no pin yet is held to the key that it showed when this run inspected it. */
  connections(spec: Spec): Connections {
    const inspected = async (name: string | undefined): Promise<Partial<SeenHost>> => {
      const observation = name === undefined ? undefined : await this.data.observation(name);
      return observation && 'facts' in observation ? observation : {};
    };
    const connections =
      this.connectionsBySpec.get(spec) ??
      new Connections(
        spec,
        {
          node: async (name) => (await this.state.node(name))?.hostKey ?? (await inspected(name)).hostKey,
          bastion: async (host) =>
            this.cluster.bastion?.endpoint === endpointOf(host)
              ? this.cluster.bastion.hostKey
              : (await inspected(spec.nodes[0]?.hostname_override)).bastionHostKey,
        },
        this.services.sshAgent,
        this.store.dialerFor(spec),
        this.services.spareConnections?.of(this.run.id),
      );
    this.connectionsBySpec.set(spec, connections);
    return connections;
  }

  /** Starts at a random control plane, so that many steps at once do not all log in to the same one. */
  kube(): Promise<KubeClient> {
    const connect = async (): Promise<KubeClient> => {
      const { spec } = await this.generation();
      if (spec.connection) return dialLinked(this.state, spec.connection, this.connections(spec).site);
      const nodes = controlPlanesOf(withoutNodes(spec, this.run.skipNodes));
      const first = Math.floor(Math.random() * nodes.length);
      const candidates = [...nodes.slice(first), ...nodes.slice(0, first)];
      return KubeClient.connect(this.connections(spec), candidates, await stepAccess(await this.keys()));
    };
    this.kubeClient ??= connect();
    return this.kubeClient;
  }

  /** The site to which a connection was lost during this call. */
  get cutSite(): string | undefined {
    return [...this.connectionsBySpec.values()].find(({ site }) => site?.wasCut)?.site?.name;
  }

  /** Has the next call to Kubernetes, and to this host, connect afresh. */
  redial(node?: NodeSpec): void {
    this.kubeClient = undefined;
    if (node) for (const connections of this.connectionsBySpec.values()) connections.release(node);
  }

  /** Errors quote what hosts print, and a host may print a secret from the spec. */
  redact(text: string): string {
    return [...this.redactors.values()].reduce((result, redact) => redact(result), text);
  }

  async report(state: ProgressEvent['state'], text: string, host?: string): Promise<void> {
    const event = { step: this.title, host, state, message: this.redact(text) };
    this.services.log(`${this.title}: ${state}`, {
      cluster: this.run.cluster,
      run: this.run.id,
      host,
      detail: event.message,
    });
    await this.store.runs.addProgress(this.run, event);
  }

  close(): void {
    for (const connections of this.connectionsBySpec.values()) connections.close();
  }

  private noteSecrets(spec: Spec): void {
    if (!this.redactors.has(spec)) this.redactors.set(spec, redactorOf(spec));
  }
}
