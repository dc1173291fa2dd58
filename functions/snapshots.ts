import { membersWithSnapshots, readCatalogue } from '../shared/backup/catalogue.ts';
import { backupFunctions } from '../shared/backup/script.ts';
import { backupSettingsOf } from '../shared/backup/settings.ts';
import { counted } from '../shared/contract/counted.ts';
import { type Fault, faultsOf, PermanentError } from '../shared/errors.ts';
import { runJob } from '../shared/host/jobs.ts';
import { call } from '../shared/ssh/shell.ts';
import { clusterStep } from './step.ts';
import type { StepContext } from './step-context.ts';

/** Each member that can keeps a copy. The first of them also uploads it, and the run fails if that does. */
async function save(context: StepContext, name: string): Promise<string> {
  const [{ spec, release }, keys] = await Promise.all([context.generation(), context.keys()]);
  if (!keys.recoveryKey)
    throw new PermanentError({
      cause: 'The cluster has no recovery key yet.',
      remedy: "Run 'keelson up' once.",
    });
  const { s3 } = backupSettingsOf(spec);
  const hosts: string[] = [];
  const faults: Fault[] = [];
  for (const node of membersWithSnapshots(spec)) {
    const host = node.hostname_override;
    const command = call('save_named', name, context.run.id, s3 && hosts.length === 0 ? 'yes' : '');
    const job = {
      name: `save-${context.run.id}`,
      script: `${backupFunctions({ spec, node, release, keys })}\n${command}`,
    };
    try {
      await runJob(await context.connections(spec).to(node), context.writer(host), job);
      hosts.push(host);
    } catch (error) {
      const found = faultsOf(error);
      // Another member would otherwise save other data under the name that is taken.
      if (found.some(({ cause }) => cause.startsWith('There already is'))) throw error;
      faults.push(...found);
    }
  }
  if (hosts.length === 0) throw new PermanentError(faults);
  const skipped = faults.map(({ host, cause }) => `; not on ${host}: ${cause.split('\n')[0]}`);
  return context.redact(`saved ${name} on ${hosts.join(', ')}${s3 ? ' and in S3' : ''}${skipped.join('')}`);
}

/** Takes no lock: like the hosts' timers, it may run beside a change. */
export const handler = clusterStep(
  'snapshots',
  async (context) => {
    const { snapshot: given, id } = context.run;
    const name = given === '' ? `manual-${id}` : given;
    const saved = name && (await save(context, name));
    const { spec } = await context.generation();
    const { snapshots, faults } = await readCatalogue(context.connections(spec), spec);
    await context.data.putSnapshots(
      name ? snapshots.filter((snapshot) => snapshot.name === name) : snapshots,
    );
    const unsearched = faults.map(
      ({ host, cause }) => `; incomplete, since ${host}: ${cause.split('\n')[0]}`,
    );
    return {
      summary: saved || context.redact(`${counted(snapshots.length, 'snapshot')}${unsearched.join('')}`),
    };
  },
  { needsLock: false },
);
