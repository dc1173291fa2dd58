import { sha256 } from '../../shared/base/digest.ts';
import { messageOf } from '../../shared/base/errors.ts';
import type { Cluster } from '../../shared/model/cluster.ts';
import { whyNotRepairable } from '../../shared/model/lifecycle.ts';
import { newRunId, type Run } from '../../shared/model/run.ts';
import { timeoutOf } from '../../shared/spec/schema.ts';
import { conclude } from './conclude.ts';
import { Refusal } from './refusal.ts';
import { resumedTwin } from './resumed-twin.ts';
import type { RunRequest } from './run-request.ts';
import { present, type Services, Store } from './services.ts';

async function idFor(store: Store, request: RunRequest, runId = newRunId()): Promise<string> {
  // These three say how things stood, which the first request may itself have changed.
  const { labels, selectors, isHeldToLabels, ...asked } = request;
  const { cluster, idempotencyKey } = asked;
  if (idempotencyKey === undefined) return runId;
  // The spec holds a private key, so the digest gives away nothing else that is in it.
  const digest = sha256(JSON.stringify(asked));
  const first = await store.runs.claimKey(cluster, idempotencyKey, { runId, digest });
  if (first.digest === digest) return first.runId;
  throw new Refusal(
    409,
    'IdempotencyKeyReused',
    'This idempotency key was already used for another request.',
  );
}

async function timeoutFor(
  store: Store,
  { cluster: name, operation, draft }: RunRequest,
): Promise<number | undefined> {
  if (operation === 'destroy') return (await store.clusters.get(name))?.destroySeconds;
  if (operation !== 'converge' || !draft?.timeouts) return undefined;
  return timeoutOf(draft, (await store.clusters.get(name))?.appliedGeneration ? 'update' : 'create');
}

async function createRun(services: Services, store: Store, id: string, request: RunRequest): Promise<Run> {
  const { draft, recoveryKey, takeover, idempotencyKey, resolveClusterId, ...fields } = request;
  const run: Run = {
    ...fields,
    ...services.workflows.locate(fields.cluster, fields.operation, id),
    id,
    clusterId: await resolveClusterId(id),
    timeoutSeconds: await timeoutFor(store, request),
    inherits: takeover && (takeover.snapshot ? 'snapshot' : 'in-place'),
    status: 'RUNNING',
    startedAt: new Date().toISOString(),
  };
  if (draft) await store.dataOf(run).putDraft(draft);
  if (takeover) await store.dataOf(run).putTakeover(takeover);
  if (recoveryKey) await store.dataOf(run).putRecoveryKey(recoveryKey);
  return (await store.runs.create(run)) ? run : present(await store.runs.get(run), `Execution ${id}`);
}

/** Stores a run and starts its execution. Repeating a request with its key picks up wherever the first stopped. */
export async function startRun(services: Services, request: RunRequest): Promise<Run> {
  const store = new Store(services);
  const id = request.id ?? (await idFor(store, request, (await resumedTwin(services, store, request))?.id));
  const run =
    (await store.runs.get({ cluster: request.cluster, id })) ??
    (await createRun(services, store, id, request));
  if (run.status !== 'RUNNING') return run;
  try {
    await services.flush();
    await services.workflows.start(run);
  } catch (error) {
    const message = `The execution could not be started: ${messageOf(error)}`;
    await conclude(services, run, { status: 'FAILED', failure: { message } });
    throw new Refusal(503, 'NotStarted', message);
  }
  return run;
}

/** Starts a converge that has no spec of its own, and may only restore the applied generation. */
export function startRepair(
  services: Services,
  cluster: Cluster,
  origin: Pick<RunRequest, 'requestedBy' | 'idempotencyKey' | 'scheduled' | 'checksFirst' | 'isImport'>,
): Promise<Run> {
  const resolveClusterId = async (): Promise<string> => {
    const obstacle = whyNotRepairable(cluster);
    if (obstacle)
      throw new Refusal(409, 'NotRepairable', `"${cluster.name}" cannot be reconciled. ${obstacle}`);
    return cluster.id;
  };
  return startRun(services, {
    cluster: cluster.name,
    operation: 'converge',
    repair: true,
    expectedGeneration: cluster.generation,
    labels: cluster.labels,
    ...origin,
    resolveClusterId,
  });
}
