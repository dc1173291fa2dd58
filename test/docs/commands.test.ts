// Holds each command line of the manual against the CLI's definitions. It runs none of them.
import type { Command } from 'commander';
import { expect, it } from 'vitest';
import { keelson } from '../../cli/keelson.ts';
import { blocksOf, PAGES, proseOf } from './pages.ts';

const wordsOf = (line: string): string[] => line.match(/"[^"]*"|\S+/g) ?? [];

/** A sentence may name a command without its arguments, so only a whole line has to have them all. */
function faultsOf([...words]: string[], isWhole: boolean, command: Command = keelson): string[] {
  const child = command.commands.find((each) => each.name() === words[0]);
  if (child) return faultsOf(words.slice(1), isWhole, child);

  const faults = [];
  const operands = [];
  const given = [];
  while (words.length > 0) {
    const word = words.shift();
    const option = command.options.find(({ long, short }) => word === long || word === short);
    if (word === '--') operands.push(...words.splice(0));
    else if (!word.startsWith('-')) operands.push(word);
    else if (!option && word !== '--help') faults.push(`unknown option ${word}`);
    else if (option?.required && !words.shift() && isWhole) faults.push(`no value for ${word}`);
    while (option?.variadic && /^[^-]/.test(words[0] ?? '')) words.shift();
    given.push(option);
  }

  const expected = command.registeredArguments;
  if (operands.length > expected.length && !expected.at(-1)?.variadic && operands[0] !== 'COMMAND')
    faults.push(`unexpected ${operands[expected.length]}`);
  for (const [at, argument] of expected.entries()) {
    const value = operands[at];
    if (value === undefined ? isWhole && argument.required : argument.argChoices?.includes(value) === false)
      faults.push(`wrong or no <${argument.name()}>`);
  }
  const missing = command.options.filter((option) => isWhole && option.mandatory && !given.includes(option));
  return [...faults, ...missing.map(({ long }) => `no ${long}`)];
}

/** What follows each `keelson`, up to a pipe, a redirection or a comment. One inside `lab exec` counts too. */
function callsIn(text: string): string[] {
  return [...text.matchAll(/(?<![\w./-])(?<!(?:-u|--now) )keelson (?=((?:"[^"\n]*"|[^|>#)"\n])*))/g)].map(
    ([, call]) => call,
  );
}

const faultsIn = (text: string, isWhole: boolean): string[] =>
  callsIn(text.replace(/"\$\((keelson [^)]*)\)"/g, '$1')).flatMap((call) =>
    faultsOf(wordsOf(call), isWhole).map((fault) => `keelson ${call}: ${fault}`),
  );

it.each(PAGES)('%s has only commands and options that exist', (page) => {
  const scripts = blocksOf(page).filter(({ language }) => language === 'sh');
  const mentions = [...proseOf(page).matchAll(/`([^`\n]+)`/g)].filter(([, text]) =>
    /^keelson [^<[]*$/.test(text),
  );

  expect([
    ...scripts.flatMap(({ text }) => faultsIn(text, true)),
    ...mentions.flatMap(([, text]) => faultsIn(text, false)),
  ]).toEqual([]);
});

it.each([
  'up --yse',
  'upp',
  'status',
  'status a b',
  'rotate keys a',
  'trust a',
  'plan -f',
  'snapshot take a',
  'lab exec -- keelson up --yse',
])('would notice "keelson %s"', (line) => {
  expect(faultsIn(`keelson ${line}`, true)).not.toEqual([]);
});
