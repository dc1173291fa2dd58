import { X509Certificate } from 'node:crypto';
import { userInfo } from 'node:os';
import { SFNClient } from '@aws-sdk/client-sfn';
import finish from '../../functions/events/finish.ts';
import type { Services } from '../../functions/runtime/services.ts';
import { PermanentError } from '../../shared/base/errors.ts';
import type { Notice, OutcomeEvent } from '../../shared/contract/events.ts';
import type { KeyPair } from '../../shared/pki/certificates.ts';
import { Runs } from '../../shared/store/runs.ts';
import { runOfInput, Workflows } from '../../shared/store/workflows.ts';
import { STEP_HANDLERS } from '../../workflows/workflows.ts';
import { AgentListeners } from './agent-listeners.ts';
import { openDatabase } from './database.ts';
import { blobDirectory, dataKeysOf } from './files.ts';
import { FUNCTION_ARN_PREFIX } from './function-arns.ts';
import type { Home } from './home.ts';
import { createEndpoint } from './interpreter/endpoint.ts';
import { Engine, stateMachineArn } from './interpreter/engine.ts';
import { ApiError } from './interpreter/errors.ts';
import { LocalRelay } from './relay.ts';
import { RunEnds } from './run-ends.ts';
import { HOME_FAULT, listenOn, localClientConfig, rethrowHomeFaults } from './sockets.ts';
import { explained } from './storage/faults.ts';
import { lockHome } from './storage/lock.ts';
import { openStorage, removeLeftovers, type Storage } from './storage/storage.ts';
import { identityOf } from './tls.ts';
import { keyDigestOf } from './token-transport.ts';

/** A tick's history says only which clusters were due. What it found is stored with each cluster. */
export const TICKS_KEPT = 50;

export interface Runtime {
  services: Services;
  storage: Storage;
  engine: Engine;
  listeners: AgentListeners;
  relay: LocalRelay;
  ends: RunEnds;
  /** With which it serves TLS. */
  identity(): Promise<KeyPair>;
  close(): Promise<void>;
}

export type HomeEvent = { type: 'notice'; detail: Notice } | { type: 'execution'; detail: OutcomeEvent };

export interface RuntimeOptions {
  machines: Record<string, unknown>;
  log: Services['log'];
  /** Hears what EventBridge does on AWS. A step waits for it, so it must return at once. */
  onEvent?(event: HomeEvent): void;
}

type Closer = () => unknown;

function ownerName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user often has no entry in /etc/passwd.
    return `uid-${process.getuid?.()}`;
  }
}

/** Starts the local counterparts of DynamoDB, KMS, S3, Lambda and Step Functions. */
export async function openRuntime(home: Home, options: RuntimeOptions): Promise<Runtime> {
  const closers: Closer[] = [];
  const close = async (): Promise<void> => {
    for (const closer of closers.splice(0).reverse()) await closer();
  };
  try {
    return { ...(await start(home, options, (closer) => closers.push(closer))), close };
  } catch (error) {
    await close();
    throw explained(error, home.directory);
  }
}

async function start(
  home: Home,
  { machines, log, onEvent }: RuntimeOptions,
  onClose: (closer: Closer) => void,
): Promise<Omit<Runtime, 'close'>> {
  const lock = await lockHome(home);
  onClose(() => lock.close());
  const storage = await openStorage(home);
  const { key, records, files } = storage;
  onClose(() => records.close());
  // It is needed only once an agent calls, when nobody would hear of its damage.
  if (files.has(home.agentIdentity)) files.read(home.agentIdentity);
  const database = await openDatabase(home, records);
  onClose(database.close);
  const flush = (): Promise<void> =>
    records.sync().catch((error: unknown) => {
      throw explained(error, home.directory);
    });
  const sfn = new SFNClient(localClientConfig(home.workflowSocket));
  sfn.middlewareStack.add(rethrowHomeFaults);
  const identity = identityOf(home, files);
  const listeners = new AgentListeners(identity, () => services);
  const relay = new LocalRelay(() => services);
  const ends = new RunEnds(new Runs(database.table));
  const services: Services = {
    gateway: listeners,
    relay,
    sshAgent: home.sshAgent,
    sharing: {
      owner: ownerName(),
      homeKey: async () => keyDigestOf(new X509Certificate((await identity()).certificate)),
    },
    notify: async (notice) => {
      log('Cluster notice', notice);
      onEvent?.({ type: 'notice', detail: notice });
    },
    table: database.table,
    dataKeys: dataKeysOf(key),
    blobs: blobDirectory(home.blobs, files),
    workflows: new Workflows(sfn, stateMachineArn('')),
    flush,
    publish: async (event) => {
      log('Execution ended', event);
      ends.announce(event.executionId);
      onEvent?.({ type: 'execution', detail: event });
    },
    resumedRuns: () => engine.resumedInputs.flatMap((input) => runOfInput(input) ?? []),
    log,
  };

  const engine: Engine = await Engine.open({
    directory: home.executions,
    files,
    keepNewest: { reconcile: TICKS_KEPT, advance: TICKS_KEPT },
    machines,
    // By the build.
    areChecked: true,
    invoke: async (resource, payload) => {
      const handler = STEP_HANDLERS[resource.slice(FUNCTION_ARN_PREFIX.length)];
      if (!handler) throw new Error(`There is no function ${resource}.`);
      const output = await handler(payload, services);
      // The journal is synced. It must never say that a step is done while the step's writes could still be lost.
      await flush();
      return output;
    },
    onFinished: async (detail) => {
      await finish.handler({ detail }, services);
      await listeners.synchronize();
    },
  });
  const endpoint = createEndpoint(engine, (failure) => {
    const error = explained(failure, home.directory);
    return error instanceof PermanentError ? new ApiError(HOME_FAULT, error.message) : error;
  });
  onClose(async () => {
    engine.close();
    await listeners.close();
    sfn.destroy();
    endpoint.close();
  });
  await listenOn(endpoint, home.workflowSocket);
  await listeners.synchronize();
  removeLeftovers(home, storage);
  return { services, storage, engine, listeners, relay, ends, identity };
}
