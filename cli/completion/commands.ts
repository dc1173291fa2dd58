import { Argument } from 'commander';
import { program } from '../program/define.ts';

export function defineCompletion(): void {
  program
    .command('completion')
    .description("print a script for your shell's Tab key")
    .addArgument(new Argument('<shell>', 'the shell').choices(['bash', 'zsh', 'fish']))
    .example('In ~/.bashrc', 'eval "$(keelson completion bash)"')
    .example('In ~/.zshrc, after compinit', 'eval "$(keelson completion zsh)"')
    .example('In ~/.config/fish/config.fish', 'keelson completion fish | source')
    .action(async (shell) => (await import('./completion.ts')).printScript(shell));

  // What those scripts call, so that they never go out of date.
  program
    .command('__complete [words...]', { hidden: true })
    .action(async (words) => (await import('./completion.ts')).answer(program, words));
}
