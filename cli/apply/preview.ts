import type { KeelsonClient } from '../../shared/contract/client.ts';
import type { Execution } from '../../shared/contract/execution.ts';
import type { Plan } from '../../shared/contract/plan.ts';
import { isEmpty } from '../../shared/contract/plan-text.ts';
import type { ApplyRequest, Confirmation, PlanRequest } from '../../shared/contract/requests.ts';
import type { Spec } from '../../shared/spec/schema.ts';
import { bundleChoice } from '../bundle/upload.ts';
import { follow, requireSuccess } from '../executions/follow.ts';
import type { RunOptions } from '../executions/see-through.ts';
import type { SpecOptions } from '../spec/named-spec.ts';
import { confirmErasures, confirmQuestion, tell } from '../terminal/output.ts';
import { formatPlan } from './format-plan.ts';

export interface UpOptions extends SpecOptions, RunOptions {
  confirm?: string[];
  skipNode?: string[];
  /** A file, or false for `--no-bundle`. */
  bundle?: string | false;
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

type Choices = Omit<PlanRequest, 'spec'>;

/** What the flags add to a request. It uploads the bundle that they name. */
export async function choicesOf(
  client: KeelsonClient,
  name: string,
  options: Pick<UpOptions, 'skipNode' | 'bundle'>,
): Promise<Choices> {
  return { ...skippingOf(options), bundle: await bundleChoice(client, name, options) };
}

export async function preview(
  client: KeelsonClient,
  name: string,
  spec: Spec,
  choices: Choices = {},
): Promise<Plan> {
  return planOf(client, await client.plan(name, spec, undefined, choices));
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
