import { Argument } from 'commander';
import {
  CONFIRM_OPTION,
  program,
  RECOVERY_KEY_OPTION,
  repeated,
  reporting,
  starting,
  YES_OPTION,
} from './common.ts';

const load = {
  snapshot: () => import('../commands/snapshot.ts'),
  keys: () => import('../commands/keys.ts'),
};

export function defineOperationCommands(): void {
  const snapshot = program.command('snapshot').description('back up and restore etcd');

  starting('save <name>', 'save a snapshot now, on the etcd hosts and in S3 or the home', snapshot)
    .option('--snapshot <name>', 'what to call it')
    .action(async (name, options) => (await load.snapshot()).save(name, options));

  reporting('list <name>', 'list the snapshots on the etcd hosts, in S3 and in the home', snapshot).action(
    async (name, options) => (await load.snapshot()).list(name, options),
  );

  starting('restore <name>', "replace the cluster's data with a snapshot", snapshot)
    .requiredOption('--snapshot <name>', 'the snapshot, or latest')
    .option('-f, --file <path>', 'a spec, for other hosts or a home that does not have the cluster')
    .option(...RECOVERY_KEY_OPTION)
    .option(...YES_OPTION)
    .option(...CONFIRM_OPTION)
    .action(async (name, options) => (await load.snapshot()).restore(name, options));

  reporting('key <name>', "print the recovery key, which opens the cluster's backups", snapshot).action(
    async (name, options) => (await load.snapshot()).key(name, options),
  );

  starting('rotate', 'replace certificates, the CAs or a key')
    .addArgument(
      new Argument('<what>', 'what to replace').choices([
        'certificates',
        'ca',
        'service-account-key',
        'encryption-key',
        'recovery-key',
        'internal-ca',
      ]),
    )
    .argument('<name>', 'the cluster')
    .option('--service <name>', "only this service's certificates, such as kubelet; repeatable", repeated)
    .option('--finish', 'stop trusting the old CA or service-account key')
    .option('--force', 'finish although pods or tokens may still depend on it')
    .option(...YES_OPTION)
    .action(async (kind, name, options) => (await load.keys()).rotate(kind, name, options));

  reporting('trust <name> [node]', "accept a node's new SSH host key, or without a node the bastion's")
    .requiredOption('--fingerprint <SHA256:...>', "from 'ssh-keygen -l' on the machine's own console")
    .action(async (name, node, options) => (await load.keys()).trust(name, node, options));
}
