import { NAME_OPTION, program, starting, withSpec } from './common.ts';

export function defineNodeCommands(): void {
  const node = program.command('node').description('work on one host');

  withSpec(starting('reset <node>', 'clean a host that no home can, of whichever cluster it holds', node))
    .option(...NAME_OPTION)
    .option('-y, --yes', 'do not ask; without --confirm, only show what the host holds')
    .option('--confirm <node@mark>', 'erase what was shown with that mark; --yes alone does not')
    .action(async (name, options) => (await import('../commands/node.ts')).reset(name, options));
}
