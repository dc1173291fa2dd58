import { NAME_OPTION, program, starting, withSpec } from '../program/define.ts';

export function defineNode(): void {
  const node = program.command('node').description('work on one host');

  withSpec(starting('reset <node>', 'clean a host that no home can, of whichever cluster it holds', node))
    .option(...NAME_OPTION)
    .option('-y, --yes', 'do not ask; without --confirm, only show what the host holds')
    .option('--confirm <node@mark>', 'erase what was shown with that mark; --yes alone does not')
    .example('See what the host of w2 holds, and confirm its cleaning by name', 'keelson node reset w2')
    .example(
      'In a script, with the mark that was shown',
      'keelson node reset -f old.yml w2 --confirm w2@3fa81c07',
    )
    .action(async (name, options) => (await import('./node.ts')).reset(name, options));
}
