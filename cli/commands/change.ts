import { ApiError, type KeelsonClient } from '../../shared/contract/client.ts';
import type { ClusterStatus } from '../../shared/contract/cluster.ts';
import type { Execution, ExecutionDetail } from '../../shared/contract/execution.ts';
import type { Plan } from '../../shared/contract/plan.ts';
import { isEmpty } from '../../shared/contract/plan-text.ts';
import type { ApplyRequest, Confirmation } from '../../shared/contract/requests.ts';
import type { Spec } from '../../shared/spec/schema.ts';
import { connect } from '../connect.ts';
import { follow, requireSuccess } from '../follow.ts';
import { formatPlan } from '../format-plan.ts';
import type { SpecOptions } from '../named-spec.ts';
import {
  confirmByName,
  confirmErasures,
  confirmQuestion,
  formatWarning,
  print,
  printJson,
  requireTerminal,
  tell,
} from '../output.ts';

export interface RunOptions {
  json?: boolean;
  wait?: boolean;
  yes?: boolean;
}

export interface UpOptions extends SpecOptions, RunOptions {
  confirm?: string[];
  skipNode?: string[];
  /** The id of a plan that was shown earlier. */
  plan?: string;
}

export function parseConfirmation(tokens: string[] = []): Confirmation | undefined {
  const parsed = tokens.map((token) => {
    const [, node, generation] = /^(.+)@(\d{1,9})$/.exec(token) ?? [];
    if (node) return { node: node.toLowerCase(), generation: Number(generation) };
    throw new Error(
      `--confirm ${token}: write it as NODE@GENERATION, with the generation that the plan shows.`,
    );
  });
  const generation = parsed[0]?.generation;
  if (generation === undefined) return undefined;
  if (parsed.some((entry) => entry.generation !== generation))
    throw new Error('--confirm: the generations differ.');
  return { generation, remove: parsed.map((entry) => entry.node) };
}

export function printStarted(execution: Execution, json?: boolean): void {
  if (json) printJson(execution);
  else print(execution.id);
}

export function statusIfAny(client: KeelsonClient, name: string): Promise<ClusterStatus | undefined> {
  return client.status(name).catch((error: unknown) => {
    if (error instanceof ApiError && error.status === 404) return undefined;
    throw error;
  });
}

export async function planOf(client: KeelsonClient, started: Execution): Promise<Plan> {
  const execution = await follow(client, started);
  requireSuccess(execution);
  if (!execution.plan) throw new Error('The execution left no plan.');
  return execution.plan;
}

/** Names are stored in lower case. */
export function skippingOf({ skipNode }: Pick<UpOptions, 'skipNode'>): Pick<ApplyRequest, 'skipNodes'> {
  return { skipNodes: skipNode?.map((name) => name.toLowerCase()) };
}

export async function preview(
  client: KeelsonClient,
  name: string,
  spec: Spec,
  options: Pick<UpOptions, 'skipNode'> = {},
): Promise<Plan> {
  return planOf(client, await client.plan(name, spec, undefined, skippingOf(options)));
}

export async function askForApproval(
  plan: Plan,
): Promise<Pick<ApplyRequest, 'plan' | 'expectedGeneration' | 'confirm'>> {
  tell(`\n${formatPlan(plan)}\n`);
  const { id, generation } = plan;
  const removals = [...plan.removals, ...(plan.prunes ?? [])];
  if (!isEmpty(plan)) await confirmQuestion('Apply this plan?');
  await confirmErasures(removals);
  return { plan: id, expectedGeneration: generation, confirm: { generation, remove: removals } };
}

/** Follows an execution to its end, unless told not to wait, and prints the result. */
export async function seeThrough(
  client: KeelsonClient,
  started: Execution,
  options: RunOptions & { showPlan?: boolean },
  success: (execution: ExecutionDetail) => Promise<string>,
): Promise<ExecutionDetail | undefined> {
  if (options.wait === false) return void printStarted(started, options.json);
  const execution = await follow(client, started, options);
  if (options.json) printJson(execution);
  requireSuccess(execution);
  if (!options.json) print(await success(execution));
  return execution;
}

export async function describeReadiness(client: KeelsonClient, name: string): Promise<string> {
  const { conditions, linked, agent, warnings } = await client.status(name);
  if (agent?.externallyManaged && !agent.inventory) return `${name} is registered, and waits for its agent.`;
  const ready = conditions.find((condition) => condition.type === 'Ready');
  for (const warning of warnings) tell(formatWarning(warning));
  return `${name} is ${linked ? 'linked' : 'up'}: ${ready?.message.replace(/\.$/, '')}.`;
}

export async function reconcile(name: string, options: RunOptions): Promise<void> {
  const client = await connect({ resumes: name });
  const started = await client.reconcile(name);
  await seeThrough(client, started, { ...options, showPlan: true }, () => describeReadiness(client, name));
}

export async function destroy(name: string, options: RunOptions & { force?: boolean }): Promise<void> {
  if (!options.yes) {
    requireTerminal();
    const { nodes, linked } = await (await connect()).status(name);
    const hosts = nodes.map((node) => node.name).join(', ') || 'no host';
    await confirmByName(
      name,
      linked
        ? 'Keelson did not build this cluster, and only unlinks it.'
        : `This erases Kubernetes and etcd's data from: ${hosts}. Its backups there and in this home go too.`,
    );
  }
  const client = await connect({ resumes: name });
  const { linked } = await client.status(name);
  const started = await client.destroy(name, { force: options.force });
  await seeThrough(
    client,
    started,
    options,
    async ({ plan }) => plan?.notes[0] ?? `${name} is ${linked ? 'unlinked' : 'destroyed'}.`,
  );
}

export async function cancel(name: string, id: string | undefined, { json }: RunOptions): Promise<void> {
  const client = await connect();
  const running = id
    ? [{ id }]
    : (await client.executions(name, 100)).filter(({ status }) => status === 'RUNNING');
  if (running.length === 0) throw new Error(`${name} has no running execution.`);
  // Newest first, or one that waits for the lock would take it as the holder stops.
  const results: Execution[] = [];
  for (const execution of running) results.push(await client.cancel(name, execution.id));
  if (json) printJson(results);
  else print(results.map((execution) => `${execution.id}: ${execution.status}`).join('\n'));
}
