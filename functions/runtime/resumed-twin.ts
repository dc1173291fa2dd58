import { isDeepStrictEqual } from 'node:util';
import { OPERATIONS } from '../../shared/model/operations.ts';
import type { Run } from '../../shared/model/run.ts';
import { storedSpecSchema } from '../../shared/spec/stored.ts';
import type { RunRequest } from './run-request.ts';
import type { Services, Store } from './services.ts';

const RECENT_RUNS = 50;

/** Who asked, what the run has noted since, and what is compared by itself. Any other field has to be the same. */
const INCIDENTAL: (keyof Run | keyof RunRequest)[] = [
  'id',
  'clusterId',
  'status',
  'startedAt',
  'executionArn',
  'consoleUrl',
  'handedOverAt',
  'generation',
  'timeoutSeconds',
  'inherits',
  'requestedBy',
  'labels',
  'selectors',
  'isHeldToLabels',
  'idempotencyKey',
  'expectedGeneration',
  'confirm',
  'shownPlan',
];

function asStored(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value));
}

function essenceOf(fields: object): unknown {
  const entries = Object.entries(fields).filter(([name]) => !INCIDENTAL.some((other) => other === name));
  return asStored(Object.fromEntries(entries));
}

function isOverdue({ startedAt, timeoutSeconds = Number.POSITIVE_INFINITY }: Run): boolean {
  return Date.now() >= Date.parse(startedAt) + timeoutSeconds * 1000;
}

/**
 * After a crash, people repeat their command. If the run that it began has been resumed, that run is the answer: a
 * second one would restore or rotate twice, and fail to destroy what is gone. A repair always looks afresh.
 */
export async function resumedTwin(
  services: Services,
  store: Store,
  request: RunRequest,
): Promise<Run | undefined> {
  const resumed = services.resumedRuns?.().filter(({ cluster }) => cluster === request.cluster) ?? [];
  if (resumed.length === 0 || (request.operation === 'converge' && request.repair)) return undefined;
  const { items } = await store.runs.list(request.cluster, { limit: RECENT_RUNS });
  // Nothing waits for a run that takes no lock. One that waits behind this one would have the last word.
  const run = items.find(({ status, operation }) => status === 'RUNNING' && OPERATIONS[operation].takesLock);
  if (!run || !resumed.some(({ id }) => id === run.id) || isOverdue(run)) return undefined;
  if (request.shownPlan !== undefined && request.shownPlan !== run.shownPlan) return undefined;
  if (request.confirm?.remove.some((name) => !run.confirm?.remove.includes(name))) return undefined;

  const data = store.dataOf(run);
  const [draft, takeover, recoveryKey] = await Promise.all([
    data.draft(),
    data.takeover(),
    data.recoveryKey(),
  ]);
  const wanted = { ...request, draft: request.draft && storedSpecSchema.parse(asStored(request.draft)) };
  const isSame = isDeepStrictEqual(essenceOf(wanted), essenceOf({ ...run, draft, takeover, recoveryKey }));
  return isSame ? run : undefined;
}
