import { Command, InvalidArgumentError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };

export function count(text: string): number {
  if (!/^\d{1,6}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export class KeelsonCommand extends Command {
  readonly examples: [purpose: string, line: string][] = [];

  override createCommand(name?: string): KeelsonCommand {
    return new KeelsonCommand(name);
  }

  /** For its help and the manual. A test parses each with the real definitions. */
  example(purpose: string, line: string): this {
    this.examples.push([purpose, line]);
    return this;
  }
}

export const program = new KeelsonCommand('keelson')
  .description('Builds Kubernetes clusters on your own Linux machines, over SSH.')
  .version(manifest.version)
  .showHelpAfterError('Run it with --help to see how it is used.');

export function reporting(usage: string, description: string, parent = program): KeelsonCommand {
  return parent.command(usage).description(description).option('--json', 'print the result as JSON');
}

export const DEFAULT_SPEC = 'cluster.yml';

export function withSpec(command: KeelsonCommand): KeelsonCommand {
  return command.option('-f, --file <path>', 'the spec, or - for standard input', DEFAULT_SPEC);
}

export function starting(usage: string, description: string, parent = program): KeelsonCommand {
  return reporting(usage, description, parent).option(
    '--no-wait',
    'print the execution and leave it running',
  );
}

export const NAME_OPTION = ['--name <name>', 'the cluster, if the spec has no cluster_name'] as const;
export const RECOVERY_KEY_OPTION = [
  '--recovery-key-file <path>',
  'holds the recovery key, instead of KEELSON_RECOVERY_KEY',
] as const;
export const YES_OPTION = ['-y, --yes', 'do not ask'] as const;

export const CONFIRM_OPTION = [
  '--confirm <name@generation...>',
  'allow the removal of a node or of data; --yes alone does not',
] as const;

/** As in `snapshot save`. Empty for the program itself. */
export function pathOf(command: Command): string {
  return command.parent ? `${pathOf(command.parent)} ${command.name()}`.trimStart() : '';
}

export function withDescendants(command: Command): Command[] {
  return [command, ...command.commands.flatMap(withDescendants)];
}

let render: KeelsonCommand | undefined;

/** The parent of each subject's `keelson render` command. */
export function renderCommand(): KeelsonCommand {
  render ??= program.command('render').description('print objects as YAML, offline');
  return render;
}
