import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createApp } from '../../functions/api/app.ts';
import { type Home, homeAt } from '../../infra/embedded/home.ts';
import { openRuntime, type Runtime, type RuntimeOptions } from '../../infra/embedded/runtime.ts';
import { KeelsonClient, type Transport } from '../../shared/contract/client.ts';
import type { Execution, ExecutionDetail } from '../../shared/contract/execution.ts';

/** The real handlers, store, interpreter and API, in this process and in a temporary folder. It needs a build. */
export class BenchHome {
  private readonly app = createApp();
  readonly transport: Transport = async ({ path, ...request }) => {
    const response = await this.app.request(path, request, {
      services: this.runtime.services,
      caller: 'bench',
      isTrusted: true,
    });
    return { status: response.status, body: await response.text() };
  };
  readonly client = new KeelsonClient(this.transport);

  private constructor(
    readonly paths: Home,
    readonly runtime: Runtime,
  ) {}

  static async open(options: Partial<RuntimeOptions> = {}): Promise<BenchHome> {
    const paths = homeAt(mkdtempSync(join(tmpdir(), 'keelson-')));
    const { machines } = JSON.parse(readFileSync('dist/build.json', 'utf8'));
    return new BenchHome(paths, await openRuntime(paths, { machines, log: () => {}, ...options }));
  }

  /** Asks the interpreter, so that waiting makes no request of the table. */
  async ended(started: Execution | Promise<Execution>): Promise<ExecutionDetail> {
    const { cluster, id, executionArn } = await started;
    while (this.runtime.engine.describe(executionArn).status === 'RUNNING') await sleep(20);
    for (;;) {
      const execution = await this.client.execution(cluster, id);
      if (execution.status !== 'RUNNING') return execution;
      await sleep(20);
    }
  }

  async succeeded(started: Execution | Promise<Execution>): Promise<ExecutionDetail> {
    const execution = await this.ended(started);
    const { operation, cluster, status, failure } = execution;
    if (status !== 'SUCCEEDED') throw new Error(`${operation} of ${cluster}: ${status}. ${failure?.message}`);
    return execution;
  }

  async close(): Promise<void> {
    while (this.runtime.engine.activeCount > 0) await sleep(20);
    await this.runtime.close();
    rmSync(this.paths.directory, { recursive: true });
  }
}
