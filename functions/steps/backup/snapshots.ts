import {
  type Fault,
  faultsOf,
  PendingError,
  PermanentError,
  TransientError,
} from '../../../shared/base/errors.ts';
import { call } from '../../../shared/base/shell.ts';
import { counted } from '../../../shared/contract/counted.ts';
import type { Snapshot } from '../../../shared/contract/snapshots.ts';
import { backupFunctions } from '../../../shared/host/backup-script.ts';
import { NameTakenError } from '../../../shared/host/jobs.ts';
import nameScript from '../../../shared/host/scripts/snapshot-name.sh?raw';
import { membersWithSnapshots, readCatalogue } from '../../../shared/operations/backup/catalogue.ts';
import { isSetAside } from '../../../shared/plan/backup-listings.ts';
import { backupSettingsOf } from '../../../shared/spec/backup-settings.ts';
import type { Spec } from '../../../shared/spec/schema.ts';
import * as may from '../../runtime/may.ts';
import { clusterStep } from '../../runtime/step.ts';
import type { StepContext } from '../../runtime/step-context.ts';
import { copyToHome, MAX_COPY_SECONDS, noteFailure, noteNewest } from './home-backup.ts';

/** Each member that can keeps a copy. The first of them also uploads it, and the run fails if that does. */
async function save(context: StepContext, name: string): Promise<string> {
  const [{ spec, release }, keys] = await Promise.all([context.generation(), context.keys()]);
  if (!keys.recoveryKey)
    throw new PermanentError({
      cause: 'The cluster has no recovery key yet.',
      remedy: "Run 'keelson up' once.",
    });
  // The hosts refuse a name that they or S3 have. A rebuilt host knows nothing of the home's.
  const isTaken = (await context.store.copiesOf(context.cluster).whole()).some(
    (copy) => copy.name === name && copy.begunAt < Date.parse(context.run.startedAt),
  );
  if (isTaken)
    throw new PermanentError({
      cause: `There already is a snapshot named ${name}.`,
      remedy: 'Choose another name.',
    });
  const { s3 } = backupSettingsOf(spec);
  const hosts: string[] = [];
  const faults: Fault[] = [];
  for (const node of membersWithSnapshots(spec)) {
    const host = node.hostname_override;
    const words = [name, context.run.id, s3 && hosts.length === 0 ? 'yes' : ''];
    const commands = ['require_free_name', 'save_named'].map((command) => call(command, ...words));
    const job = {
      name: `save-${context.run.id}`,
      script: [backupFunctions({ spec, node, release, keys }), nameScript, ...commands].join('\n'),
    };
    try {
      await context.runJob(spec, node, job);
      hosts.push(host);
    } catch (error) {
      // Another member would otherwise save other data under the name that is taken.
      if (error instanceof NameTakenError) throw error;
      faults.push(...faultsOf(error));
    }
  }
  if (hosts.length === 0) throw new PermanentError(faults);
  const skipped = faults.map(({ host, cause }) => `; not on ${host}: ${cause.split('\n')[0]}`);
  return context.redact(`saved ${name} on ${hosts.join(', ')}${s3 ? ' and in S3' : ''}${skipped.join('')}`);
}

/** Here the copy is what was asked for, so the run fails with it, and takes as long as it needs. */
async function copy(context: StepContext, spec: Spec, snapshot: Snapshot): Promise<void> {
  const { name, hosts } = snapshot;
  const isWhole = await copyToHome(context, spec, snapshot, MAX_COPY_SECONDS).catch(
    async (error: unknown) => {
      const cause = `${name} is on ${hosts.join(', ')}, and was not copied to this home. ${await noteFailure(context, error)}`;
      const fault = { cause, remedy: `Mend that, and run 'keelson snapshot save ${context.cluster.name}'.` };
      throw error instanceof PermanentError ? new PermanentError(fault) : new TransientError(fault);
    },
  );
  if (!isWhole) throw new PendingError(`${name} is still being copied to the home.`);
}

/**
 * Saves a snapshot if the run names one, and for the schedule fetches the newest. It takes no lock: like the hosts'
 * timers, it may run beside a change.
 */
export default clusterStep(
  {
    name: 'snapshots',
    title: 'Save or list snapshots',
    needsLock: false,
    needs: [may.dial, may.readKeys, may.writePlan, may.copyBackup],
  },
  async (context) => {
    const { snapshot: given, id, scheduled } = context.run;
    const name = given === '' ? `manual-${id}` : given;
    const saved = name && (await save(context, name));
    const { spec } = await context.generation();
    const copies = await context.store.copiesOf(context.cluster).whole();
    const { snapshots, faults } = await readCatalogue(context.connections(spec), spec, copies);
    await noteNewest(context, snapshots);

    const wanted = snapshots.find((each) => (name ? each.name === name : scheduled && !isSetAside(each)));
    if (name && !wanted) throw new TransientError(faults[0] ?? { cause: `${name} was saved, and is gone.` });
    const isCopied = wanted && !backupSettingsOf(spec).s3;
    if (isCopied && wanted.hosts.length > 0) await copy(context, spec, wanted);
    await context.data.putSnapshots(wanted ? [{ ...wanted, ...(isCopied && { inHome: true }) }] : snapshots);

    if (isCopied)
      return { summary: saved ? `${saved}; copied to the home` : `copied ${wanted.name} to the home` };
    const unsearched = faults.map(
      ({ host, cause }) => `; incomplete, since ${host}: ${cause.split('\n')[0]}`,
    );
    return {
      summary: saved || context.redact(`${counted(snapshots.length, 'snapshot')}${unsearched.join('')}`),
    };
  },
);
