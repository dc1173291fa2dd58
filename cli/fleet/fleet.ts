import type { KeelsonClient } from '../../shared/contract/client.ts';
import { counted } from '../../shared/contract/counted.ts';
import {
  dropToken,
  type FleetPreview,
  type FleetRemoveRequest,
  rolloutSubject,
} from '../../shared/contract/fleet.ts';
import { unlessMissing } from '../../shared/contract/transport.ts';
import { fleetFileOf } from '../../shared/spec/fleet-file.ts';
import { connect } from '../connect.ts';
import type { RunOptions } from '../executions/see-through.ts';
import { loadSpecFile } from '../spec/spec-file.ts';
import { ask, formatProblems, indent, print, printJson, requireTerminal, tell } from '../terminal/output.ts';
import { followRollout } from './follow-rollout.ts';
import { droppable, formatDetail, formatPreview, formatSummaries, howToDrop } from './format-fleet.ts';
import type { PaceOptions } from './pace.ts';

interface FleetOptions extends RunOptions {
  confirm?: string[];
  skip?: string[];
}

export interface FileOptions extends FleetOptions, PaceOptions {
  file: string;
  ignoreWindows?: boolean;
}

/** A removal has no spec. */
interface Change {
  name: string;
  spec?: Record<string, unknown>;
}

const EXIT_HAS_CHANGES = 2;

async function loadChange({ file, waves, soak, approveAfter, ignoreWindows }: FileOptions): Promise<Change> {
  if (waves ?? soak ?? approveAfter ?? ignoreWindows)
    throw new Error(
      '--waves, --soak, --approve-after and --ignore-windows are for a folder of specs. A fleet file has fleet.waves.',
    );
  const { ok, problems, spec } = await loadSpecFile(file);
  for (const line of formatProblems(file, problems)) tell(line);
  if (!ok || !spec) throw new Error(`${file} has errors. Nothing was changed.`);
  const name = fleetFileOf(spec)?.name;
  if (!name) throw new Error(`${file} has no "fleet" block. For the spec of a cluster, use 'keelson up'.`);
  return { name, spec: { fleet: spec.fleet, flux: spec.flux } };
}

function previewOf(
  client: KeelsonClient,
  { name, spec }: Change,
  { confirm, skip }: FleetOptions,
): Promise<FleetPreview> {
  return client.fleet.plan(name, spec ? { spec, confirm, skip } : { remove: true, confirm, skip });
}

/** An embedded home may have been stopped in the middle of it, and resumes only the executions that it is told to. */
async function awaitOtherRollout(client: KeelsonClient, name: string): Promise<void> {
  const found = await client.fleet.get(name).catch(unlessMissing);
  if (found?.state !== 'RollingOut') return;
  tell(`A rollout is under way. Waiting for it to end; 'keelson fleet cancel ${name}' stops it.`);
  const { waves } = await client.fleet.rollout(name, found.rolloutId);
  const current = waves.find((wave) => wave.some(({ status }) => status !== 'SUCCEEDED')) ?? [];
  const clusters = current.flatMap(({ cluster, status = 'RUNNING' }) =>
    status === 'RUNNING' ? cluster : [],
  );
  for (const resumes of [...clusters, rolloutSubject(name)]) await connect({ resumes });
  await followRollout(client, name, found.rolloutId);
}

async function askForApproval(
  client: KeelsonClient,
  change: Change,
  options: FleetOptions,
): Promise<FleetRemoveRequest> {
  const refused = new Error('Not confirmed. Nothing was changed.');
  const { skip, confirm: given = [] } = options;
  const confirm = [...given];
  let preview = await previewOf(client, change, options);
  tell(`\n${formatPreview(preview)}\n`);
  for (const token of preview.unconfirmedPrunes) {
    const [prune] = token.split('@');
    if ((await ask(`${prune} will be erased from each cluster. Type its name to confirm: `)) !== prune)
      throw refused;
    confirm.push(token);
  }
  for (const member of droppable(preview.clusters)) {
    const answer = await ask(
      `Type "${member.cluster}" to take ${change.name} from it, or nothing to let it keep it: `,
    );
    if (answer === member.cluster) confirm.push(dropToken(member));
    else if (answer !== '') throw refused;
  }
  if (confirm.length > given.length) {
    preview = await previewOf(client, change, { confirm, skip });
    tell(`\n${formatPreview(preview)}\n`);
  }
  if (preview.hasChanges && !/^y(es)?$/i.test(await ask('Roll this out? [y/N] '))) throw refused;
  return { confirm, skip, expectedDigest: preview.digest };
}

async function describeOutcome(client: KeelsonClient, name: string): Promise<string> {
  const found = await client.fleet.get(name).catch(unlessMissing);
  if (!found) return `${name} is removed.`;
  const { revision, clusters, clusterCount } = found;
  if (!revision)
    return [
      `${name} is withdrawn, and ${counted(clusterCount, 'cluster keeps', 'clusters keep')} it.`,
      ...howToDrop(clusters),
    ].join('\n');
  const current = clusters.filter(({ action }) => action === 'unchanged').length;
  const others = clusters.length - current;
  return [
    `${name} is released at revision ${revision}, which ${counted(current, 'matching cluster has', 'matching clusters have')}.`,
    ...(others > 0
      ? [
          `${counted(others, 'is behind or has', 'are behind or have')} dropped out: see 'keelson fleet show ${name}'.`,
        ]
      : []),
    ...howToDrop(clusters),
  ].join('\n');
}

async function rollOut(change: Change, options: FleetOptions): Promise<void> {
  const { name, spec } = change;
  const { yes, json, confirm, skip } = options;
  if (!yes) requireTerminal();
  const client = await connect({ dials: true });
  if (options.wait !== false) await awaitOtherRollout(client, name);
  if (yes) tell(`${formatPreview(await previewOf(client, change, options))}\n`);
  const approval = yes ? { confirm, skip } : await askForApproval(client, change, options);
  const started = await (spec
    ? client.fleet.apply(name, { spec, ...approval })
    : client.fleet.remove(name, approval));
  if (options.wait === false) return json ? printJson(started) : print(started.id);

  const rollout = await followRollout(client, name, started.id);
  if (json) printJson(rollout);
  if (rollout.status !== 'SUCCEEDED') {
    throw new Error(`The rollout of ${name} halted:\n${indent(rollout.failure?.message ?? rollout.status)}`);
  }
  if (!json) print(await describeOutcome(client, name));
}

export async function plan(options: FileOptions): Promise<void> {
  const change = await loadChange(options);
  const preview = await previewOf(await connect(), change, options);
  if (options.json) printJson(preview);
  else print(formatPreview(preview));
  process.exitCode = preview.hasChanges ? EXIT_HAS_CHANGES : 0;
}

export async function apply(options: FileOptions): Promise<void> {
  await rollOut(await loadChange(options), options);
}

export function remove(name: string, options: FleetOptions): Promise<void> {
  return rollOut({ name }, options);
}

export async function list({ json }: RunOptions): Promise<void> {
  const summaries = await (await connect()).fleet.list();
  if (json) printJson(summaries);
  else print(formatSummaries(summaries));
}

export async function show(name: string, { json }: RunOptions): Promise<void> {
  const { fleet } = await connect();
  const detail = await fleet.get(name);
  const rollout = await fleet.rollout(name, detail.rolloutId).catch(unlessMissing);
  if (json) printJson({ ...detail, rollout });
  else print(formatDetail(detail, rollout));
}

export async function cancel(name: string, { json }: RunOptions): Promise<void> {
  const { fleet } = await connect();
  const { state, rolloutId } = await fleet.get(name);
  if (state !== 'RollingOut') throw new Error(`${name} has no rollout under way.`);
  const rollout = await fleet.cancel(name, rolloutId);
  if (json) printJson(rollout);
  else print(`${rollout.id}: ${rollout.status}`);
}
