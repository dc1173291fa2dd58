// Works out from the commands' definitions what may come next on a command line.
import type { Argument, Command, Option } from 'commander';
import { ROTATED_SERVICES } from '../../shared/contract/rotation-names.ts';
import { pathOf } from '../program/define.ts';

export type Candidate = [word: string, description?: string];
export type Expected = Candidate[] | 'files' | 'folders' | 'clusters';

/** Their commands check these, in words of their own, so the definitions do not hold them. */
const VALUES: Record<string, readonly string[] | 'clusters'> = {
  'artifacts --arch': ['amd64', 'arm64'],
  'kubeconfig --type': ['admin', 'worker', 'kube-proxy', 'kube-controller-manager', 'kube-scheduler'],
  'rotate --service': ROTATED_SERVICES,
  'scope set --public-network-access': ['Enabled', 'Disabled'],
  'render agent --cluster': 'clusters',
  'takeover --finish': 'clusters',
  'takeover --undo': 'clusters',
};

interface Position {
  command: Command;
  /** The arguments so far. */
  count: number;
  /** The option that the next word would be a value of. */
  option?: Option;
  /** Whether that option has a value already, and may have more. */
  isSatisfied?: boolean;
  isPastOptions?: boolean;
}

function optionOf(command: Command, flag: string): Option | undefined {
  return command.options.find(({ long, short, required }) => required && (flag === long || flag === short));
}

function advance(position: Position, word: string): Position {
  const { command, count, option, isSatisfied, isPastOptions } = position;
  const isFlag = !isPastOptions && /^-./.test(word);
  if (option && !(isSatisfied && isFlag))
    return option.variadic ? { ...position, isSatisfied: true } : { command, count };
  if (isFlag) return { command, count, option: optionOf(command, word), isPastOptions: word === '--' };
  if (count === 0 && word === 'help' && command.commands.length > 0) return position;
  const child = count === 0 && command.commands.find((each) => each.name() === word);
  return child ? { command: child, count: 0 } : { command, count: count + 1, isPastOptions };
}

function valuesOf(command: Command, { long, flags, argChoices }: Option): Expected {
  const values = argChoices ?? VALUES[`${pathOf(command)} ${long}`];
  if (values) return values === 'clusters' ? values : values.map((value) => [value]);
  if (flags.endsWith('<path>')) return 'files';
  if (flags.endsWith('<folder>')) return 'folders';
  return flags.endsWith('<cluster...>') ? 'clusters' : [];
}

function argumentValues(command: Command, argument: Argument): Expected {
  if (argument.argChoices) return argument.argChoices.map((value) => [value]);
  if (argument.name() === 'command') return 'files';
  // Under `fleet`, a name is that of a configuration.
  const isCluster = ['name', 'cluster'].includes(argument.name()) && command.parent?.name() !== 'fleet';
  return isCluster ? 'clusters' : [];
}

function flagsOf(command: Command): Candidate[] {
  const options = command.createHelp().visibleOptions(command);
  return options.flatMap(({ long, description }): Candidate[] => (long ? [[long, description]] : []));
}

/** `words` follow the program's name, and the last is the one being typed. `prefix` is what there is of its value. */
export function expectedAfter(program: Command, words: string[]): { expected: Expected; prefix: string } {
  const prefix = words.at(-1) ?? '';
  const { command, count, option, isSatisfied, isPastOptions } = words
    .slice(0, -1)
    .reduce(advance, { command: program, count: 0 });
  const isFlag = !isPastOptions && prefix.startsWith('-');
  if (option && !(isSatisfied && isFlag)) return { expected: valuesOf(command, option), prefix };
  if (isFlag) {
    const [, flag, value = ''] = /^(--[^=]+)=(.*)$/.exec(prefix) ?? [];
    if (!flag) return { expected: flagsOf(command), prefix };
    const joined = optionOf(command, flag);
    return { expected: joined ? valuesOf(command, joined) : [], prefix: value };
  }
  if (command.commands.length > 0) {
    const children = count === 0 ? command.createHelp().visibleCommands(command) : [];
    return { expected: children.map((child) => [child.name(), child.description()]), prefix };
  }
  const argument = command.registeredArguments.find(({ variadic }, index) => index === count || variadic);
  return { expected: argument ? argumentValues(command, argument) : flagsOf(command), prefix };
}
