// Brings a cluster to what a resource of CloudFormation or Pulumi declares.
import { setTimeout as sleep } from 'node:timers/promises';
import type { KeelsonClient } from '../../shared/contract/client.ts';
import { type Execution, type ExecutionDetail, NOT_INSPECTED } from '../../shared/contract/execution.ts';
import type { Plan } from '../../shared/contract/plan.ts';

const POLL_MS = 2000;
/** A machine is reported as made well before its sshd has the key. */
const BOOT_MS = 10 * 60_000;
const BOOT_PAUSE_MS = 10_000;

export interface Declaration {
  name: string;
  spec: Record<string, unknown>;
  /** As for `--confirm`: `NODE@GENERATION`. */
  confirm: string[];
  /** The same for each delivery of one request, all of which then follow the same executions. */
  key: string;
}

/** The time to wait is over, and the execution is not. */
export class StillRunning extends Error {
  constructor(readonly execution: Execution) {
    super(
      `The ${execution.operation} execution ${execution.id} of ${execution.cluster} is still running. 'keelson executions' follows it.`,
    );
  }
}

export async function ended(
  client: KeelsonClient,
  { cluster, id }: Pick<Execution, 'cluster' | 'id'>,
  until = Number.POSITIVE_INFINITY,
): Promise<ExecutionDetail> {
  for (;;) {
    const asked = Date.now();
    const execution = await client.execution(cluster, id, POLL_MS);
    if (execution.status !== 'RUNNING') return execution;
    if (Date.now() >= until) throw new StillRunning(execution);
    await sleep(Math.max(0, asked + POLL_MS - Date.now()));
  }
}

export function requireSuccess({ operation, cluster, status, failure }: Execution): void {
  if (status === 'SUCCEEDED') return;
  throw new Error(
    `The ${operation} of ${cluster} ${failure?.step ? `failed at "${failure.step}"` : `ended as ${status}`}: ${failure?.message}`,
  );
}

export function planIn(execution: ExecutionDetail): Plan {
  requireSuccess(execution);
  if (!execution.plan) throw new Error('The execution left no plan.');
  return execution.plan;
}

export async function mayBeBooting(
  client: KeelsonClient,
  { cluster, id, status }: Execution,
): Promise<boolean> {
  return (
    status === 'FAILED' &&
    (await client.progress(cluster, id)).some(({ message }) => message === NOT_INSPECTED)
  );
}

/** It goes by the executions' own times, so that two deliveries decide alike. */
async function planOnceBooted(
  client: KeelsonClient,
  { name, spec, key }: Declaration,
  until?: number,
): Promise<Plan> {
  let since: number | undefined;
  for (let attempt = 1; ; attempt++) {
    const execution = await ended(client, await client.plan(name, spec, `${key}-plan-${attempt}`), until);
    since ??= Date.parse(execution.startedAt);
    const finished = Date.parse(execution.finishedAt ?? '');
    if (finished >= since + BOOT_MS || !(await mayBeBooting(client, execution))) return planIn(execution);
    await sleep(Math.max(0, finished + BOOT_PAUSE_MS - Date.now()));
  }
}

/** The tokens that a plan needs and `confirm` lacks. */
function unconfirmed({ removals, prunes = [], generation }: Plan, confirm: string[]): string[] {
  const given = confirm.map((token) => token.toLowerCase());
  return [...removals, ...prunes]
    .map((name) => `${name}@${generation}`)
    .filter((token) => !given.includes(token));
}

export function refuseUnconfirmed(plan: Plan, confirm: string[]): void {
  const missing = unconfirmed(plan, confirm);
  if (missing.length > 0)
    throw new Error(
      `This would remove something with its data, so nothing was changed. If it is meant, set confirm: ${JSON.stringify(missing)}.`,
    );
}

/** Plans, and starts the run that is held to that plan. */
export async function declare(
  client: KeelsonClient,
  declaration: Declaration,
  until?: number,
): Promise<Execution> {
  const { name, spec, confirm, key } = declaration;
  const plan = await planOnceBooted(client, declaration, until);
  refuseUnconfirmed(plan, confirm);
  const { id, generation, removals, prunes = [] } = plan;
  return client.apply(
    name,
    { spec, plan: id, confirm: { generation, remove: [...removals, ...prunes] } },
    `${key}-apply`,
  );
}
