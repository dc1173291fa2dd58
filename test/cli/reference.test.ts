import type { Command } from 'commander';
import { it } from 'vitest';
import { keelson } from '../../cli/keelson.ts';
import { pathOf, withDescendants } from '../../cli/program/define.ts';
import { argumentsOf, exampleLines } from '../../cli/program/help.ts';
import { EXIT_CODES, FIRST_STEPS, VARIABLES } from '../../cli/program/overview.ts';
import { printable } from '../../cli/terminal/colour.ts';
import { expectFile } from '../docs/generated-file.ts';

const help = keelson.createHelp();
const code = (text: string): string => `\`${text}\``;
const shell = (lines: string[]): string => ['```sh', ...lines, '```'].join('\n');

function table(headings: string[], rows: string[][]): string {
  const line = (row: string[]): string =>
    `| ${row.map((cell) => cell.replace(/[|*]/g, '\\$&')).join(' | ')} |`;
  return [headings, headings.map(() => '---'), ...rows].map(line).join('\n');
}

function leavesOf(group: string): Command[] {
  return keelson.commands
    .filter((command) => command.helpGroup() === group && command.name() !== '__complete')
    .flatMap(withDescendants)
    .filter(({ commands }) => commands.length === 0);
}

function sectionOf(command: Command): string[] {
  const usage = ['keelson', pathOf(command), ...argumentsOf(command)].join(' ');
  const rows = [
    ...help
      .visibleArguments(command)
      .map((each) => [code(`<${each.name()}>`), help.argumentDescription(each)]),
    ...command.options.map((each) => [
      code(each.flags),
      `${each.mandatory ? 'required: ' : ''}${help.optionDescription(each)}`,
    ]),
  ];
  return [
    `### ${pathOf(command)}`,
    `${code(usage)}: ${command.description()}.`,
    ...(rows.length > 0 ? [table(['Option', 'Meaning'], rows)] : []),
    shell(exampleLines(command)),
  ];
}

function reference(): string {
  const linkTo = (command: Command): string =>
    `[${pathOf(command)}](#${pathOf(command).replaceAll(' ', '-')})`;
  const terms = (rows: string[][]): string[][] => rows.map(([term = '', text = '']) => [code(term), text]);
  const groups = [...new Set(keelson.commands.map((command) => command.helpGroup()))].map((group) => ({
    heading: group.slice(0, -1),
    commands: leavesOf(group),
  }));
  const blocks = [
    '# Commands',
    '<!-- Generated from cli/: npm run generate -->',
    '`keelson COMMAND --help` prints the same. [Operations](../guides/operations.md) says how the commands work together.',
    shell(FIRST_STEPS.map(([command, purpose]) => `${command.padEnd(40)}# ${purpose}`)),
    table(
      ['Subject', 'Commands'],
      groups.map(({ heading, commands }) => [heading, commands.map(linkTo).join(', ')]),
    ),
    ...groups.flatMap(({ heading, commands }) => [`## ${heading}`, ...commands.flatMap(sectionOf)]),
    '## Environment',
    table(['Variable', 'Meaning'], terms(VARIABLES)),
    '## Exit codes',
    table(['Code', 'Meaning'], terms(EXIT_CODES)),
  ];
  return printable(`${blocks.join('\n\n')}\n`, { isTTY: false });
}

it('has docs/reference/commands.md up to date', async () => {
  await expectFile('docs/reference/commands.md', reference());
});
