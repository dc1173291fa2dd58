import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { Agent } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import {
  DescribeExecutionCommand,
  type DescribeExecutionOutput,
  type HistoryEvent,
  paginateGetExecutionHistory,
  SFNClient,
} from '@aws-sdk/client-sfn';
import { createEndpoint } from '../../../../infra/embedded/interpreter/endpoint.ts';
import { Engine, type EngineOptions } from '../../../../infra/embedded/interpreter/engine.ts';

/** Clean-ups, run last first, for an `afterEach` or `afterAll`. */
export class Sandbox {
  private readonly cleanups: (() => void)[] = [];

  directory(): string {
    const directory = mkdtempSync(join(tmpdir(), 'asl-'));
    this.cleanups.push(() => rmSync(directory, { recursive: true, force: true }));
    return directory;
  }

  async open(options: Partial<EngineOptions>): Promise<Engine> {
    const directory = options.directory ?? this.directory();
    const engine = await Engine.open({ machines: {}, invoke: async () => null, ...options, directory });
    this.cleanups.push(() => engine.close());
    return engine;
  }

  /** The real SDK client, connected to an engine over a Unix socket. */
  async connect(engine: Engine): Promise<SFNClient> {
    const socketPath = join(this.directory(), 'sfn.sock');
    const server = createEndpoint(engine).listen(socketPath);
    await once(server, 'listening');
    const client = new SFNClient({
      region: 'local',
      endpoint: 'http://127.0.0.1:9',
      credentials: { accessKeyId: 'testing', secretAccessKey: 'testing' },
      maxAttempts: 1,
      requestHandler: { httpAgent: new Agent({ socketPath } as object) },
    });
    this.cleanups.push(() => {
      client.destroy();
      server.close();
    });
    return client;
  }

  clean(): void {
    for (const cleanup of this.cleanups.splice(0).reverse()) cleanup();
  }
}

/** Has no deadline of its own, so a slow machine cannot fail it. It runs under fake timers too. */
export async function until(condition: () => boolean | Promise<boolean>, everyMs = 2): Promise<void> {
  while (!(await condition())) await setTimeout(everyMs);
}

export function idle(engine: Engine): Promise<void> {
  return until(() => engine.activeCount === 0);
}

export function never(): Promise<never> {
  return new Promise(() => {});
}

export async function finished(client: SFNClient, executionArn?: string): Promise<DescribeExecutionOutput> {
  const describe = () => client.send(new DescribeExecutionCommand({ executionArn }));
  await until(async () => (await describe()).status !== 'RUNNING', 100);
  return describe();
}

export async function historyOf(client: SFNClient, executionArn?: string): Promise<HistoryEvent[]> {
  const events: HistoryEvent[] = [];
  for await (const page of paginateGetExecutionHistory({ client }, { executionArn })) {
    events.push(...(page.events ?? []));
  }
  return events;
}
