import type { KeelsonClient } from '../../shared/contract/client.ts';
import type { Confirmation } from '../../shared/contract/requests.ts';
import { placesOf, restoreToken, type Snapshot } from '../../shared/contract/snapshots.ts';
import type { Spec } from '../../shared/spec/schema.ts';
import { parseConfirmation } from '../apply/preview.ts';
import { bundleChoice } from '../bundle/upload.ts';
import { connect } from '../connect.ts';
import { follow, requireSuccess } from '../executions/follow.ts';
import { type RunOptions, seeThrough } from '../executions/see-through.ts';
import { loadNamedSpec } from '../spec/named-spec.ts';
import { statusIfAny } from '../status/readiness.ts';
import {
  confirmByName,
  confirmErasures,
  print,
  printJson,
  requireTerminal,
  table,
  tell,
} from '../terminal/output.ts';
import { readRecoveryKey } from '../terminal/read-input.ts';
import { ageOf } from './format-backups.ts';

interface RestoreOptions extends RunOptions {
  snapshot: string;
  file?: string;
  recoveryKeyFile?: string;
  confirm?: string[];
  bundle?: string | false;
}

function formatSnapshots(snapshots: Snapshot[]): string {
  const rows = snapshots.map((snapshot) => [
    snapshot.name,
    snapshot.savedAt.replace(/\.\d+/, ''),
    ageOf(snapshot, Date.now()),
    `${(snapshot.bytes / 2 ** 20).toFixed(1)} MiB`,
    placesOf(snapshot),
  ]);
  return table([['SNAPSHOT', 'SAVED', 'AGE', 'SIZE', 'WHERE'], ...rows]);
}

export async function save(name: string, options: RunOptions & { snapshot?: string }): Promise<void> {
  const client = await connect({ dials: true });
  const started = await client.snapshots.save(name, options.snapshot);
  await seeThrough(client, started, options, async ({ snapshots = [] }) => formatSnapshots(snapshots));
}

export async function list(name: string, { json }: RunOptions): Promise<void> {
  const client = await connect({ dials: true });
  const execution = await follow(client, await client.snapshots.list(name));
  requireSuccess(execution);
  if (json) printJson(execution.snapshots);
  else print(formatSnapshots(execution.snapshots ?? []));
}

export async function key(name: string, { json }: RunOptions): Promise<void> {
  const recoveryKey = await (await connect()).snapshots.recoveryKey(name);
  if (json) printJson({ recoveryKey });
  else print(recoveryKey);
  tell(
    'Keep it apart from this home and from the backups. With one of them, it gives full control of the cluster.',
  );
}

async function askToRestore(
  client: KeelsonClient,
  name: string,
  snapshot: string,
  spec?: Spec,
): Promise<Confirmation> {
  const { generation = 0, nodes = [] } = (await statusIfAny(client, name)) ?? {};
  await confirmByName(
    name,
    `This stops the Kubernetes API of ${name}, and takes all its objects back to the snapshot ${snapshot}.`,
  );
  const stays = (node: string): boolean =>
    spec?.nodes.some((each) => each.hostname_override === node) ?? true;
  const removals = nodes.map((node) => node.name).filter((node) => !stays(node));
  await confirmErasures(removals);
  return { generation, remove: [restoreToken(name), ...removals] };
}

export async function restore(name: string, options: RestoreOptions): Promise<void> {
  const { file } = options;
  await restoreWith(
    name,
    file === undefined ? undefined : (await loadNamedSpec({ file, name })).spec,
    options,
  );
}

export async function restoreWith(
  name: string,
  spec: Spec | undefined,
  options: RestoreOptions,
): Promise<void> {
  const { snapshot, recoveryKeyFile } = options;
  const given = parseConfirmation(options.confirm);
  const recoveryKey = readRecoveryKey(recoveryKeyFile);
  if (!options.yes) requireTerminal();
  const client = await connect({ resumes: name });
  const confirm = options.yes ? given : await askToRestore(client, name, snapshot, spec);
  const bundle = await bundleChoice(client, name, options);
  const started = await client.snapshots.restore(name, { snapshot, spec, recoveryKey, confirm, bundle });
  await seeThrough(
    client,
    started,
    options,
    async ({ plan }) =>
      `${name} is restored from ${plan?.restores}. Repair and Flux are suspended until 'keelson resume ${name}'.`,
  );
}
