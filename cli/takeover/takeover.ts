import { existsSync, readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { PermanentError } from '../../shared/base/errors.ts';
import { RKE_SNAPSHOT_FOLDER } from '../../shared/model/takeover.ts';
import type { Conversion } from '../../shared/operations/convert/convert.ts';
import { Editor } from '../../shared/operations/convert/editor.ts';
import { versionObstacle } from '../../shared/operations/takeover/guards.ts';
import { type RkeState, readRkeState } from '../../shared/operations/takeover/rke-state.ts';
import { successorSpec } from '../../shared/operations/takeover/successor-spec.ts';
import { clusterNameSchema, type Spec } from '../../shared/spec/schema.ts';
import { formatPlan } from '../apply/format-plan.ts';
import { askForApproval, parseConfirmation, planOf, type UpOptions } from '../apply/preview.ts';
import { connect } from '../connect.ts';
import { seeThrough } from '../executions/see-through.ts';
import { parseFile } from '../spec/parse-file.ts';
import { directoryOf, loadSpecText } from '../spec/spec-file.ts';
import {
  confirmByName,
  formatProblems,
  print,
  printJson,
  requireTerminal,
  tell,
} from '../terminal/output.ts';
import { writePrivately } from '../terminal/private-file.ts';
import { readInput } from '../terminal/read-input.ts';

const MAX_STATE_MEBIBYTES = 32;

interface TakeoverOptions extends UpOptions {
  state?: string;
  snapshot?: string;
  report?: boolean;
  finish?: string;
  undo?: string;
  force?: boolean;
}

function loadState(path: string): RkeState {
  if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > MAX_STATE_MEBIBYTES * 2 ** 20)
    throw new Error(`${path} is larger than the ${MAX_STATE_MEBIBYTES} MiB that a state file may be.`);
  // trim() also takes a byte-order mark.
  const state = readRkeState(readInput(path).trim());
  const obstacle = versionObstacle(state.inheritance.kubernetesVersion);
  if (obstacle) throw new PermanentError(obstacle);
  return state;
}

/** The spec that the cluster is going to have, as text and as it is sent. */
async function loadSuccessor(
  { file, name }: TakeoverOptions,
  state: RkeState,
): Promise<{ name: string; text: string; spec: Spec }> {
  const given = clusterNameSchema.optional().safeParse(name);
  if (!given.success) throw new Error(`--name: ${given.error.issues[0]?.message}`);
  let isNamed = given.data !== undefined;
  const converted: Conversion = await parseFile(file, (source) => {
    isNamed ||= new Editor(source).find('cluster_name').some((field) => field.text);
    return successorSpec(source, state, given.data);
  });
  const { text, changes = [] } = converted;
  for (const { path, line, message } of changes)
    tell(`${file}${line ? `:${line}` : ''}: ${path}: ${message}`);
  const { ok, problems, spec } = text === undefined ? converted : await loadSpecText(text, directoryOf(file));
  for (const line of formatProblems(text === undefined ? file : `${file} (converted)`, problems)) tell(line);
  if (!ok || !spec?.cluster_name || text === undefined)
    throw new Error(`${file} has errors. Nothing was changed.`);
  // RKE's default, "local", would make every unnamed file the same cluster.
  if (!isNamed) throw new Error(`${file} has no cluster_name. Add one, or give --name.`);
  return { name: spec.cluster_name, text, spec };
}

/** A name stands for the file that RKE would look for. */
function snapshotPath(snapshot: string): string {
  if (snapshot.startsWith('/')) return snapshot;
  if (snapshot.includes('/'))
    throw new Error('--snapshot: give its name, or its absolute path on an etcd host.');
  return posix.join(RKE_SNAPSHOT_FOLDER, `${snapshot.replace(/\.zip$/, '')}.zip`);
}

const HEADER = '# Written by keelson takeover, which replaces it if it runs again.\n';

/** Beside the original, since its paths are relative to that. */
function successorPath(file: string, name: string): string {
  const path = join(directoryOf(file), `${name}.keelson.yml`);
  if (!existsSync(path) || readFileSync(path, 'utf8').startsWith(HEADER)) return path;
  throw new Error(`${path} exists, and the cluster's new spec would go there. Move it away.`);
}

async function move(options: TakeoverOptions): Promise<void> {
  const { file, report, yes, json } = options;
  if (options.force) throw new Error('--force goes only with --finish or --undo.');
  const confirm = parseConfirmation(options.confirm);
  const snapshot = options.snapshot === undefined ? undefined : snapshotPath(options.snapshot);
  const state = loadState(options.state ?? `${file.replace(/\.ya?ml$/, '')}.rkestate`);
  const { name, text, spec } = await loadSuccessor(options, state);
  const output = successorPath(file, name);
  if (!yes && !report) requireTerminal();

  const client = await connect(report ? { dials: true } : { resumes: name });
  const request = { spec, inheritance: state.inheritance, snapshot };
  const plan = await planOf(client, await client.takeover.start(name, { ...request, reportOnly: true }));
  if (report) return json ? printJson(plan) : print(formatPlan(plan));
  if (yes) tell(`\n${formatPlan(plan)}\n`);
  const approval = yes ? { confirm } : await askForApproval(plan);

  await writePrivately(output, HEADER + text.replace(HEADER, ''));
  tell(`The cluster's spec is now ${output}.`);
  const started = await client.takeover.start(name, { ...request, ...approval });
  const next = `RKE's containers are kept. Remove them with 'keelson takeover --finish ${name}', or go back with --undo.`;
  await seeThrough(
    client,
    started,
    options,
    async () => `${name} is taken over.${snapshot ? '' : ` ${next}`}`,
  );
}

const ENDINGS = {
  finish: {
    warning: "This removes RKE's containers and keys from every host. There is no way back afterwards.",
    success:
      "RKE is removed from %s. Its state file still holds the cluster's keys, so keep that safe or delete it.",
  },
  undo: {
    warning:
      "This starts RKE's containers again, which restarts every pod, and removes Keelson from the hosts.",
    success: 'RKE runs %s again, and this home has forgotten it.',
  },
};

async function end(how: 'finish' | 'undo', name: string, options: TakeoverOptions): Promise<void> {
  if (!options.yes) {
    requireTerminal();
    await confirmByName(name, ENDINGS[how].warning);
  }
  const client = await connect({ resumes: name });
  const started = await client.takeover.end(name, how, { force: options.force });
  await seeThrough(client, started, options, async () => ENDINGS[how].success.replace('%s', name));
}

export function takeover(options: TakeoverOptions): Promise<void> {
  if (options.finish !== undefined) return end('finish', options.finish, options);
  if (options.undo !== undefined) return end('undo', options.undo, options);
  return move(options);
}
