import { count, program, repeated } from '../program/define.ts';

export function defineConsole(): void {
  program
    .command('console')
    .description('serve the web console on this computer, with your credentials')
    .option('--port <number>', 'instead of any free one', count, 0)
    .option('-f, --file <path>', 'a spec to edit, besides those in this folder; repeatable', repeated)
    .example('Print a link to the console', 'keelson console')
    .example('On a fixed port, with a spec from elsewhere', 'keelson console --port 8080 -f ../edge-1.yml')
    .action(async (options) => (await import('./console.ts')).serveConsole(options));
}
