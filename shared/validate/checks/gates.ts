import { type Gate, MAX_GATES } from '../../spec/blocks/upkeep.ts';
import { error, type Finding, repeatsOf, type WasRejected } from '../../spec/problem.ts';
import type { Spec } from '../../spec/schema.ts';

function* checkGate({ ready, job }: Gate, path: string, wasRejected: WasRejected): Generator<Finding> {
  if (['ready', 'job', 'job.image', 'job.from_cron_job'].some((field) => wasRejected(`${path}.${field}`)))
    return;
  if (!ready === !job) yield error(path, 'A gate has either "ready" or "job".');
  else if (job && !job.image === !job.from_cron_job)
    yield error(`${path}.job`, 'A job has either "image" or "from_cron_job".');
  else if (job?.from_cron_job && (job.command || job.service_account))
    yield error(`${path}.job`, 'The CronJob has its own command and service account. Remove these.');
}

export function* checkGates(
  { upgrade_strategy: { gates = [] } }: Spec,
  wasRejected: WasRejected,
): Generator<Finding> {
  const path = 'upgrade_strategy.gates';
  if (gates.length > MAX_GATES)
    yield error(path, `${gates.length} gates are more than the limit of ${MAX_GATES}.`);
  for (const [index, first] of repeatsOf(gates.map(({ name }) => name)))
    yield error(`${path}[${index}].name`, `gates[${first}] has this name too. Give each its own.`);
  for (const [index, gate] of gates.entries()) yield* checkGate(gate, `${path}[${index}]`, wasRejected);
}
