import { Option } from 'commander';
import { CONFIRM_OPTION, NAME_OPTION, starting, withSpec, YES_OPTION } from './common.ts';

const OF_THE_MOVE = ['file', 'state', 'snapshot', 'report', 'name', 'confirm'];

export function defineTakeoverCommand(): void {
  withSpec(starting('takeover', 'take over a cluster that RKE built, in place or from its snapshot'))
    .option('--state <path>', "RKE's state file; by default the .rkestate beside the spec")
    .option('--snapshot <name>', "build the spec's new hosts from this snapshot, which is on one of them")
    .option('--report', 'only say what would happen')
    .addOption(
      new Option('--finish <name>', "remove RKE's stopped containers").conflicts([...OF_THE_MOVE, 'undo']),
    )
    .addOption(new Option('--undo <name>', 'hand the cluster back to RKE').conflicts(OF_THE_MOVE))
    .option('--force', 'finish or undo without the hosts that cannot be reached')
    .option(...NAME_OPTION)
    .option(...YES_OPTION)
    .option(...CONFIRM_OPTION)
    .action(async (options) => (await import('../commands/takeover.ts')).takeover(options));
}
