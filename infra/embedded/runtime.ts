import { chmod, mkdir } from 'node:fs/promises';
import { SFNClient } from '@aws-sdk/client-sfn';
import { ClassicLevel } from 'classic-level';
import { handler as finish } from '../../functions/finish.ts';
import { STEP_HANDLERS } from '../../functions/handlers.ts';
import type { Handler, Services } from '../../functions/services.ts';
import type { Notice, OutcomeEvent } from '../../shared/contract/events.ts';
import { Runs } from '../../shared/store/runs.ts';
import { runOfInput, Workflows } from '../../shared/store/workflows.ts';
import { AgentListeners } from './agent-listeners.ts';
import { openDatabase } from './database.ts';
import { blobDirectory, openKeyFile } from './files.ts';
import { FUNCTION_ARN_PREFIX } from './function-arns.ts';
import type { Home } from './home.ts';
import { createEndpoint } from './interpreter/endpoint.ts';
import { Engine, stateMachineArn } from './interpreter/engine.ts';
import { RunEnds } from './run-ends.ts';
import { listenOn, localClientConfig } from './sockets.ts';

export class HomeTakenError extends Error {
  override name = 'HomeTakenError';
}

export interface Runtime {
  services: Services;
  engine: Engine;
  listeners: AgentListeners;
  ends: RunEnds;
  close(): Promise<void>;
}

export type HomeEvent = { type: 'notice'; detail: Notice } | { type: 'execution'; detail: OutcomeEvent };

export interface RuntimeOptions {
  machines: Record<string, unknown>;
  log: Services['log'];
  /** Hears what EventBridge does on AWS. A step waits for it, so it must return at once. */
  onEvent?(event: HomeEvent): void;
}

/** An empty LevelDB serves as the lock: it is portable, and the system frees it however its holder dies. */
async function lockHome(home: Home): Promise<ClassicLevel> {
  await mkdir(home.sockets, { recursive: true, mode: 0o700 });
  await chmod(home.sockets, 0o700);
  const lock = new ClassicLevel(home.lock);
  try {
    await lock.open();
  } catch (error) {
    const cause = error instanceof Error ? (error.cause as NodeJS.ErrnoException | undefined) : undefined;
    throw cause?.code === 'LEVEL_LOCKED'
      ? new HomeTakenError(`Another engine holds ${home.directory}.`)
      : error;
  }
  return lock;
}

/** Starts the local counterparts of DynamoDB, KMS, S3, Lambda and Step Functions. */
export async function openRuntime(home: Home, { machines, log, onEvent }: RuntimeOptions): Promise<Runtime> {
  const lock = await lockHome(home);
  const dataKeys = await openKeyFile(home);
  const database = await openDatabase(home);
  const sfn = new SFNClient(localClientConfig(home.workflowSocket));
  const listeners = new AgentListeners(home, () => services);
  const ends = new RunEnds(new Runs(database.table));
  const services: Services = {
    gateway: listeners,
    sshAgent: home.sshAgent,
    notify: async (notice) => {
      log('Cluster notice', notice);
      onEvent?.({ type: 'notice', detail: notice });
    },
    table: database.table,
    dataKeys,
    blobs: blobDirectory(home.blobs),
    workflows: new Workflows(sfn, stateMachineArn('')),
    flush: database.flush,
    publish: async (event) => {
      log('Execution ended', event);
      ends.announce(event.executionId);
      onEvent?.({ type: 'execution', detail: event });
    },
    resumedRuns: () => engine.resumedInputs.flatMap((input) => runOfInput(input) ?? []),
    log,
  };

  const handlers: Record<string, Handler | undefined> = STEP_HANDLERS;
  const engine: Engine = await Engine.open({
    directory: home.executions,
    machines,
    // By the build.
    areChecked: true,
    invoke: async (resource, payload) => {
      const handler = handlers[resource.slice(FUNCTION_ARN_PREFIX.length)];
      if (!handler) throw new Error(`There is no function ${resource}.`);
      const output = await handler(payload, services);
      // The journal is synced. It must never say that a step is done while the step's writes could still be lost.
      await database.flush();
      return output;
    },
    onFinished: async (detail) => {
      await finish({ detail }, services);
      await listeners.synchronize();
    },
  });
  const endpoint = createEndpoint(engine);
  await listenOn(endpoint, home.workflowSocket);

  await listeners.synchronize();

  const close = async (): Promise<void> => {
    engine.close();
    await listeners.close();
    sfn.destroy();
    endpoint.close();
    await database.close();
    await lock.close();
  };
  return { services, engine, listeners, ends, close };
}
