import { NAME_OPTION, RECOVERY_KEY_OPTION, repeated, starting, withSpec, YES_OPTION } from './common.ts';

export function defineRecoverCommand(): void {
  withSpec(starting('recover', 'take a running cluster into this home, from its hosts'))
    .option(...RECOVERY_KEY_OPTION)
    .option('--skip-node <name>', 'go on without a host that is down; repeatable', repeated)
    .option('--report', 'only say what was found')
    .option(...NAME_OPTION)
    .option(...YES_OPTION)
    .action(async (options) => (await import('../commands/recover.ts')).recover(options));
}
