import { isLinked, type Spec } from '../../shared/spec/schema.ts';
import { connect } from '../connect.ts';
import { printStarted } from '../executions/see-through.ts';
import { restoreWith } from '../snapshot/snapshot.ts';
import { loadNamedSpec, type SpecOptions } from '../spec/named-spec.ts';
import { statusIfAny } from '../status/readiness.ts';
import { formatWarning, print, printJson, tell } from '../terminal/output.ts';
import { applySpec } from './apply-spec.ts';
import { formatPlan } from './format-plan.ts';
import { choicesOf, preview, type UpOptions } from './preview.ts';

const EXIT_INCOMPLETE = 1;
const EXIT_HAS_CHANGES = 2;

/** Undefined once the command has been run again inside the lab, which is where a spec with `dind` belongs. */
async function load(options: SpecOptions): Promise<{ name: string; spec: Spec } | undefined> {
  const loaded = await loadNamedSpec(options);
  if (!loaded.spec.dind) return loaded;
  return (await import('../lab/dind.ts')).onLabHosts(loaded, options);
}

async function isRestoreDue(name: string, { restore }: Spec): Promise<boolean> {
  if (!restore?.restore) return false;
  return (await statusIfAny(await connect(), name))?.restoredBySpec !== restore.snapshot_name;
}

export async function plan(options: UpOptions): Promise<void> {
  const loaded = await load(options);
  if (!loaded) return;
  const { name, spec } = loaded;
  const client = await connect({ dials: true });
  const choices = await choicesOf(client, name, options);
  if (options.wait === false)
    return printStarted(await client.plan(name, spec, undefined, choices), options.json);
  const result = await preview(client, name, spec, choices);
  if (options.json) printJson(result);
  else print(formatPlan(result));
  if (result.hasChanges) process.exitCode = EXIT_HAS_CHANGES;
  else if (result.unknown?.length) process.exitCode = EXIT_INCOMPLETE;
}

export async function up(options: UpOptions): Promise<void> {
  const loaded = await load(options);
  if (!loaded) return;
  const { name, spec } = loaded;
  if (await isRestoreDue(name, spec)) {
    if (options.skipNode || options.plan)
      throw new Error('The spec asks for a restore, which takes neither --skip-node nor --plan.');
    return restoreWith(name, spec, { ...options, snapshot: spec.restore?.snapshot_name ?? '' });
  }
  await applySpec(name, spec, options);
  if (options.wait === false && (spec.rotate_certificates || spec.rotate_encryption_key))
    tell("With --no-wait, no rotation follows. Use 'keelson rotate' if one is due.");
  if (options.wait === false || isLinked(spec)) return;
  // Without --json they came with the result. A script's first `up` has to say that the key is to be kept, too.
  if (options.json)
    for (const each of (await (await connect()).status(name)).warnings) tell(formatWarning(each));
  tell(`For kubectl: keelson kubeconfig ${name} --output ${name}.kubeconfig`);
}
