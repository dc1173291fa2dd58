import { count, program, repeated, reporting } from './common.ts';

export function defineConsoleCommands(): void {
  program
    .command('console')
    .description('serve the web console on this computer, with your credentials')
    .option('--port <number>', 'instead of any free one', count, 0)
    .option('-f, --file <path>', 'a spec to edit, besides those in this folder; repeatable', repeated)
    .action(async (options) => (await import('../commands/console.ts')).serveConsole(options));

  reporting('diagnose <name>', "collect the units' status and journals, without secrets")
    .option('--node <name>', 'only from this node; repeatable', repeated)
    .option('-o, --output <folder>', 'write a file for each host, instead of printing')
    .option('--archive <file>', "write one .tar.gz for a bug report, with events, system pods' logs and more")
    .action(async (name, options) => (await import('../commands/diagnose.ts')).diagnose(name, options));
}
