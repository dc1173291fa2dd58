import { Argument } from 'commander';
import { program } from './common.ts';

const commands = (): Promise<typeof import('../commands/completion.ts')> =>
  import('../commands/completion.ts');

export function defineCompletionCommands(): void {
  program
    .command('completion')
    .description("print a script for your shell's Tab key")
    .addArgument(new Argument('<shell>', 'the shell').choices(['bash', 'zsh', 'fish']))
    .action(async (shell) => (await commands()).printScript(shell));

  // What those scripts call, so that they never go out of date.
  program
    .command('__complete [words...]', { hidden: true })
    .action(async (words) => (await commands()).answer(program, words));
}
