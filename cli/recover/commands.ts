import {
  NAME_OPTION,
  RECOVERY_KEY_OPTION,
  repeated,
  starting,
  withSpec,
  YES_OPTION,
} from '../program/define.ts';

export function defineRecover(): void {
  withSpec(starting('recover', 'take a running cluster into this home, from its hosts'))
    .option(...RECOVERY_KEY_OPTION)
    .option('--skip-node <name>', 'go on without a host that is down; repeatable', repeated)
    .option('--report', 'only say what was found')
    .option(...NAME_OPTION)
    .option(...YES_OPTION)
    .example('After the home was lost', 'keelson recover -f cluster.yml --recovery-key-file edge-1.key')
    .example('See what the hosts hold', 'keelson recover -f cluster.yml --report')
    .action(async (options) => (await import('./recover.ts')).recover(options));
}
