import { Option } from 'commander';
import { CONFIRM_OPTION, NAME_OPTION, program, starting, withSpec, YES_OPTION } from '../program/define.ts';

const OF_THE_MOVE = ['file', 'state', 'snapshot', 'report', 'name', 'confirm'];

export function defineTakeover(): void {
  withSpec(program.command('convert'))
    .description("print RKE's cluster.yml with its retired settings replaced, offline")
    .example("Modernise RKE's file", 'keelson convert -f cluster.yml > keelson.yml')
    .action(async (options) => (await import('./convert.ts')).convert(options));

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
    .example('See what would happen', 'keelson takeover -f cluster.yml --state cluster.rkestate --report')
    .example('Take it over in place', 'keelson takeover -f cluster.yml --state cluster.rkestate')
    .example('Once you are satisfied', 'keelson takeover --finish prod')
    .example('Or go back', 'keelson takeover --undo prod')
    .action(async (options) => (await import('./takeover.ts')).takeover(options));
}
