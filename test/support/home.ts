import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { vi } from 'vitest';
import { createApp } from '../../functions/api/app.ts';
import { type Services, Store } from '../../functions/runtime/services.ts';
import { type Home, homeAt } from '../../infra/embedded/home.ts';
import { openRuntime, type Runtime } from '../../infra/embedded/runtime.ts';
import { KeelsonClient } from '../../shared/contract/client.ts';
import type { OutcomeEvent } from '../../shared/contract/events.ts';
import type { Execution, ExecutionDetail } from '../../shared/contract/execution.ts';
import { blankCluster, type Cluster } from '../../shared/model/cluster.ts';
import type { NodeRecord } from '../../shared/model/node.ts';
import { newRunId, type Run } from '../../shared/model/run.ts';
import { type ClusterKeys, generateClusterKeys } from '../../shared/pki/cluster-keys.ts';
import { completeCertificates } from '../../shared/pki/node-certificates.ts';
import type { Spec } from '../../shared/spec/schema.ts';
import { ALL_ROLES, generationOf, healthOf, nodeAt, nodeOf, specWith } from './fixtures.ts';
import { type Endpoint, newSshKey } from './loopback.ts';

export const SSH_KEY = newSshKey();

let keys: Promise<ClusterKeys> | undefined;

/** One node, n1, that is dialled at `endpoint`. */
export function specAt(endpoint: Endpoint, fields: object = {}): Spec {
  const nodes = [nodeAt(1, ALL_ROLES, { ...endpoint, internal_address: '192.0.2.1' })];
  return specWith({ ssh_key: SSH_KEY, nodes, ...fields });
}

export function recordOf(name: string, generation = 1): NodeRecord {
  const hostKey = `SHA256:${'A'.repeat(43)}`;
  return {
    name,
    address: name,
    roles: ALL_ROLES,
    state: 'Ready',
    os: 'Linux',
    hostKey,
    machineId: '',
    etcdListed: true,
    generation,
  };
}

export function eventually<Value>(check: () => Value | Promise<Value>): Promise<Value> {
  return vi.waitFor(check, { timeout: 60_000, interval: 25 });
}

/** What `synthesizeMachines` gave the build. Loading CDK again in every test file would take seconds each. */
function builtMachines(): Record<string, unknown> {
  return JSON.parse(readFileSync(new URL('../../dist/build.json', import.meta.url), 'utf8')).machines;
}

/** The embedded runtime and the API, in this process and in a temporary folder. */
export class TestHome {
  readonly app = createApp();
  readonly events: OutcomeEvent[] = [];
  readonly services: Services;
  readonly client = new KeelsonClient(async ({ path, ...request }) => {
    const response = await this.request(path, request);
    return { status: response.status, body: await response.text() };
  });

  private constructor(
    readonly paths: Home,
    readonly runtime: Runtime,
    readonly log: string[],
  ) {
    this.services = runtime.services;
    this.services.publish = async (event) => void this.events.push(event);
  }

  static async open(paths = homeAt(mkdtempSync(join(tmpdir(), 'keelson-')))): Promise<TestHome> {
    const lines: string[] = [];
    const log = (message: string, fields: object): void =>
      void lines.push(JSON.stringify({ message, ...fields }));
    return new TestHome(paths, await openRuntime(paths, { machines: builtMachines(), log }), lines);
  }

  get store(): Store {
    return new Store(this.services);
  }

  async request(path: string, init: RequestInit = {}, caller = 'alice'): Promise<Response> {
    return this.app.request(path, init, { services: this.services, caller, isTrusted: true });
  }

  async cluster(name: string): Promise<Cluster> {
    const cluster = await this.store.clusters.get(name);
    if (!cluster) throw new Error(`There is no cluster ${name}.`);
    return cluster;
  }

  /** Stores a cluster as a successful `up` leaves it. */
  async seed(name: string, spec: Spec, fields: Partial<Cluster> = {}): Promise<Cluster> {
    const health = healthOf(true, 'seeded');
    const cluster = {
      ...blankCluster(name),
      epoch: 1,
      generation: 1,
      appliedGeneration: 1,
      health,
      ...fields,
    };
    const state = this.store.stateOf(cluster);
    keys ??= generateClusterKeys('cluster.local');
    await state.putGeneration(1, generationOf(spec));
    await state.createKeys(await keys);
    await state.putNode(recordOf('n1'));
    await state.putCertificates('n1', await completeCertificates(spec, nodeOf(spec), await keys, {}));
    await this.store.clusters.replace(undefined, cluster);
    return cluster;
  }

  /** Stores a run that holds the lock, and has no execution. */
  async seedLockHolder(name: string): Promise<Run> {
    const cluster = await this.store.clusters.getOrCreate(name);
    const id = newRunId();
    const { executionArn } = this.services.workflows.locate(name, 'converge', id);
    const held = { operation: 'converge', executionArn } as const;
    const startedAt = new Date().toISOString();
    const run: Run = {
      ...held,
      id,
      cluster: name,
      clusterId: cluster.id,
      status: 'RUNNING',
      requestedBy: 'bob',
      startedAt,
    };
    await this.store.runs.create(run);
    await this.store.clusters.takeLock(cluster, { ...held, runId: id });
    return run;
  }

  async ended(started: Execution | Promise<Execution>): Promise<ExecutionDetail> {
    const { cluster, id } = await started;
    return eventually(async () => {
      const execution = await this.client.execution(cluster, id);
      if (execution.status === 'RUNNING') throw new Error(`${id} is still running.`);
      return execution;
    });
  }

  /** Waits until no execution, step or delivery is left. */
  idle(): Promise<void> {
    return eventually(() => {
      if (this.runtime.engine.activeCount > 0) throw new Error('The engine is at work.');
    });
  }

  async close(): Promise<void> {
    await this.idle();
    await this.runtime.close();
    rmSync(this.paths.directory, { recursive: true });
  }
}
