import { withBundle } from '../bundle/commands.ts';
import {
  CONFIRM_OPTION,
  program,
  RECOVERY_KEY_OPTION,
  reporting,
  starting,
  YES_OPTION,
} from '../program/define.ts';

export function defineSnapshot(): void {
  const snapshot = program.command('snapshot').description('back up and restore etcd');

  starting('save <name>', 'save a snapshot now, on the etcd hosts and in S3 or the home', snapshot)
    .option('--snapshot <name>', 'what to call it')
    .example('Before a risky change', 'keelson snapshot save edge-1 --snapshot before-cleanup')
    .action(async (name, options) => (await import('./snapshot.ts')).save(name, options));

  reporting('list <name>', 'list the snapshots on the etcd hosts, in S3 and in the home', snapshot)
    .example('See what can be restored', 'keelson snapshot list edge-1')
    .action(async (name, options) => (await import('./snapshot.ts')).list(name, options));

  withBundle(starting('restore <name>', "replace the cluster's data with a snapshot", snapshot))
    .requiredOption('--snapshot <name>', 'the snapshot, or latest')
    .option('-f, --file <path>', 'a spec, for other hosts or a home that does not have the cluster')
    .option(...RECOVERY_KEY_OPTION)
    .option(...YES_OPTION)
    .option(...CONFIRM_OPTION)
    .example('Go back to a snapshot', 'keelson snapshot restore edge-1 --snapshot before-cleanup')
    .example(
      'From a home that does not have the cluster',
      'keelson snapshot restore edge-1 --snapshot latest -f edge-1.yml --recovery-key-file edge-1.key',
    )
    .action(async (name, options) => (await import('./snapshot.ts')).restore(name, options));

  reporting('key <name>', "print the recovery key, which opens the cluster's backups", snapshot)
    .example('Keep it apart from the home and the backups', 'keelson snapshot key edge-1 > edge-1.key')
    .action(async (name, options) => (await import('./snapshot.ts')).key(name, options));
}
