// `fleet plan` and `fleet apply` for a folder of specs.

import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { messageOf } from '../../shared/base/errors.ts';
import type { KeelsonClient } from '../../shared/contract/client.ts';
import { counted } from '../../shared/contract/counted.ts';
import type { Plan } from '../../shared/contract/plan.ts';
import { describeUnknown, isEmpty } from '../../shared/contract/plan-text.ts';
import type { StagedRequest } from '../../shared/contract/staged.ts';
import { formatPlan } from '../apply/format-plan.ts';
import { connect } from '../connect.ts';
import { listOf } from '../program/values.ts';
import { confirmErasures, indent, print, printJson, requireTerminal, tell } from '../terminal/output.ts';
import type { FileOptions } from './fleet.ts';
import { formatStagedPreview } from './format-staged.ts';
import { paceOf } from './pace.ts';
import { loadFolder, type NamedSpec } from './spec-folder.ts';
import { approveAndStart } from './staged.ts';

const PLANS_AT_ONCE = 8;
const POLL_MS = 500;
const EXIT_HAS_CHANGES = 2;

type Planned = NamedSpec & { plan: Plan };

async function planOne(client: KeelsonClient, named: NamedSpec): Promise<Planned> {
  const { name, spec } = named;
  const { id } = await client.plan(name, spec);
  for (; ; await sleep(POLL_MS)) {
    const { status, plan, failure } = await client.execution(name, id, 10_000);
    if (status === 'RUNNING') continue;
    if (status !== 'SUCCEEDED' || !plan) throw new Error(failure?.message ?? status);
    if (plan.rotations?.length)
      throw new Error("Its spec asks for a rotation, which only 'keelson up' carries out.");
    if (plan.unknown?.length) throw new Error(describeUnknown(plan).join('\n'));
    return { ...named, plan };
  }
}

/** Shows every plan that could be made, and then refuses if any could not. */
async function planAll(
  client: KeelsonClient,
  specs: NamedSpec[],
  show: (text: string) => void,
): Promise<Planned[]> {
  tell(`Planning ${counted(specs.length, 'cluster')}.`);
  const failures = new Map<string, string>();
  const attempt = (named: NamedSpec): Promise<Planned | []> =>
    planOne(client, named).catch((error: unknown) => {
      failures.set(named.name, indent(`${named.file}:\n${indent(messageOf(error))}`));
      return [];
    });
  const planned = (await pMap(specs, attempt, { concurrency: PLANS_AT_ONCE })).flat();
  for (const { name, plan } of planned) show(`${plan.hasChanges ? '' : `${name}: `}${formatPlan(plan)}\n`);
  if (failures.size === 0) return planned;
  const remedy = `Mend that, or go on without them: --skip ${[...failures.keys()].sort().join(' ')}`;
  throw new Error(
    [
      `${counted(failures.size, 'cluster')} could not be planned. Nothing was changed.`,
      ...failures.values(),
      remedy,
    ].join('\n'),
  );
}

/** As in `edge-1/w2@7`. */
function tokensOf({ name, plan }: Planned): string[] {
  return [...plan.removals, ...(plan.prunes ?? [])].map((removal) => `${name}/${removal}@${plan.generation}`);
}

function unconfirmedIn(planned: Planned[], given: string[] = []): string[] {
  const tokens = planned.flatMap(tokensOf);
  const stale = given.find((token) => !tokens.includes(token));
  if (stale)
    throw new Error(`--confirm ${stale} confirms nothing that would be removed now. Look at a new plan.`);
  return tokens.filter((token) => !given.includes(token));
}

/** Undefined if no cluster would change. */
function requestFor(planned: Planned[], options: FileOptions): StagedRequest | undefined {
  const specs = planned
    .filter(({ plan }) => !isEmpty(plan))
    .map(({ name, spec, plan: { id = '', generation, removals, prunes = [] } }) => ({
      name,
      spec,
      plan: id,
      confirm: { generation, remove: [...removals, ...prunes] },
    }));
  return specs.length > 0
    ? { task: { kind: 'apply', specs }, ...paceOf(options), ignoreWindows: options.ignoreWindows }
    : undefined;
}

async function prepare(
  options: FileOptions,
  show: (text: string) => void,
): Promise<[KeelsonClient, Planned[]]> {
  // A mistyped option is refused before any host is dialled.
  paceOf(options);
  const specs = await loadFolder(options.file, listOf(options.skip) ?? []);
  const client = await connect({ dials: true });
  return [client, await planAll(client, specs, show)];
}

export async function plan(options: FileOptions): Promise<void> {
  const [client, planned] = await prepare(options, options.json ? () => {} : print);
  const request = requestFor(planned, options);
  const rollout = request && (await client.rollouts.plan(request));
  const unconfirmed = unconfirmedIn(planned, options.confirm);
  if (options.json) printJson({ plans: planned.map((each) => each.plan), rollout, unconfirmed });
  else print(rollout ? formatStagedPreview(rollout) : 'No cluster changes.');
  if (unconfirmed.length > 0) tell(`It erases data, which needs: --confirm ${unconfirmed.join(' ')}`);
  if (request) process.exitCode = EXIT_HAS_CHANGES;
}

export async function apply(options: FileOptions): Promise<void> {
  if (!options.yes) requireTerminal();
  const [client, planned] = await prepare(options, tell);
  const unconfirmed = unconfirmedIn(planned, options.confirm);
  const request = requestFor(planned, options);
  if (!request) return options.json ? printJson({}) : print('No cluster changes.');
  if (options.yes && unconfirmed.length > 0)
    throw new Error(
      `It erases data, and that was not confirmed. Nothing was changed. Add --confirm ${unconfirmed.join(' ')}`,
    );
  await confirmErasures(unconfirmed.map((token) => token.replace(/@\d+$/, '')));
  await approveAndStart(client, request, await client.rollouts.plan(request), options);
}
