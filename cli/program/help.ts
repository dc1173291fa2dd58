import type { Command } from 'commander';
import { paint, printable } from '../terminal/colour.ts';
import { KeelsonCommand, pathOf, withDescendants } from './define.ts';
import { EXIT_CODES, FIRST_STEPS, VARIABLES } from './overview.ts';

function section(title: string, lines: string[]): string {
  return ['', paint('bold', `${title}:`), ...lines.map((line) => line && `  ${line}`)].join('\n');
}

function columns(rows: [string, string][]): string[] {
  const width = Math.max(...rows.map(([term]) => term.length));
  return rows.map(([term, text]) => `${term.padEnd(width)}  ${text}`);
}

function footer(): string {
  return [
    section('The first five minutes', columns(FIRST_STEPS)),
    section('Environment', columns(VARIABLES)),
    section('Exit codes', columns(EXIT_CODES)),
    "\n'keelson COMMAND --help' shows a command's options, with examples.",
  ].join('\n');
}

/** A command that only holds others shows the first example of each. */
export function examplesOf(command: Command): [purpose: string, line: string][] {
  if (command.commands.length > 0) return command.commands.flatMap((child) => examplesOf(child).slice(0, 1));
  return command instanceof KeelsonCommand ? command.examples : [];
}

export function exampleLines(command: Command): string[] {
  return examplesOf(command)
    .flatMap(([purpose, line]) => ['', paint('dim', `# ${purpose}`), line])
    .slice(1);
}

export function argumentsOf(command: Command): string[] {
  return command.registeredArguments.map((argument) => {
    const name = `${argument.name()}${argument.variadic ? '...' : ''}`;
    return argument.required ? `<${name}>` : `[${name}]`;
  });
}

/** Call it last, once every command is defined. */
export function addHelp(program: Command): void {
  program.helpCommand('help [command]', "show a command's help");
  for (const command of withDescendants(program)) {
    command
      .configureHelp({
        styleTitle: (title) => paint('bold', title),
        // Nearly every command has options, and saying so takes the room of the descriptions.
        subcommandTerm: (child) => [child.name(), ...argumentsOf(child)].join(' '),
      })
      .configureOutput({
        writeOut: (text) => process.stdout.write(printable(text, process.stdout)),
        writeErr: (text) => process.stderr.write(printable(text, process.stderr)),
        outputError: (text, write) => write(text.replace(/.+/, (line) => paint('red', line))),
      })
      .showHelpAfterError(
        command.parent
          ? `'keelson ${pathOf(command)} --help' shows how it is used, with examples.`
          : "'keelson --help' lists the commands. For a first cluster, begin with 'keelson init'.",
      )
      .addHelpText('after', () => (command.parent ? section('Examples', exampleLines(command)) : footer()));
  }
}
