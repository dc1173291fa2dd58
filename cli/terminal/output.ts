import { once } from 'node:events';
import { dirname, join } from 'node:path';
import { createInterface, type Interface } from 'node:readline/promises';
import { groupWarnings } from '../../shared/contract/problem-groups.ts';
import type { Warning } from '../../shared/contract/warnings.ts';
import type { Problem } from '../../shared/spec/problem.ts';
import { paint, printable, visibleLength } from './colour.ts';

/** Results go to standard output. */
export function print(text: string): void {
  process.stdout.write(`${printable(text, process.stdout)}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, undefined, 2)}\n`);
}

/** Progress, questions and errors go to standard error. */
export function tell(text: string): void {
  process.stderr.write(`${printable(text, process.stderr)}\n`);
}

/** The first line says what failed, and stands out. */
export function tellError(message: string): void {
  tell(message.replace(/.+/, (line) => paint('red', line)));
}

export function table(rows: string[][]): string {
  const width = (column: number): number => Math.max(...rows.map((row) => visibleLength(row[column] ?? '')));
  const widths = rows[0]?.map((_, column) => width(column)) ?? [];
  const line = (row: string[]): string =>
    row
      .map((cell, column) => cell + ' '.repeat(Math.max(0, (widths[column] ?? 0) - visibleLength(cell))))
      .join('  ');
  return rows.map((row) => line(row).trimEnd()).join('\n');
}

export function indent(text: string): string {
  return text.replace(/^/gm, '  ');
}

function formatProblem(spec: string, { severity, path, file: base, line, message }: Problem): string {
  const file = base === undefined ? spec : /^[/~]/.test(base) ? base : join(dirname(spec), base);
  const label = paint(severity === 'error' ? 'red' : 'yellow', severity);
  return `${file}:${line}: ${label}: ${path ? `${path}: ` : ''}${message}`;
}

export function formatProblems(file: string, problems: Problem[]): string[] {
  return groupWarnings(problems).map((problem) => formatProblem(file, problem));
}

export function requireTerminal(): void {
  if (!process.stdin.isTTY)
    throw new Error('There is no terminal to ask on. Add --yes to go ahead without asking.');
}

async function readAnswer(terminal: Interface, question: string): Promise<string> {
  try {
    // Ctrl-C and Ctrl-D close the terminal, and count as an empty answer.
    return await Promise.race([
      terminal.question(question).catch(() => ''),
      once(terminal, 'close').then(() => ''),
    ]);
  } finally {
    terminal.close();
  }
}

export async function ask(question: string): Promise<string> {
  return (
    await readAnswer(createInterface({ input: process.stdin, output: process.stderr }), question)
  ).trim();
}

/** With no output, what is typed is not shown. */
export async function askInPrivate(question: string): Promise<string> {
  const terminal = createInterface({ input: process.stdin, terminal: true });
  process.stderr.write(printable(question, process.stderr));
  return readAnswer(terminal, '').finally(() => tell(''));
}

export async function confirmByName(cluster: string, consequence: string): Promise<void> {
  requireTerminal();
  tell(consequence);
  if ((await ask("Type the cluster's name to confirm: ")) !== cluster)
    throw new Error('Not confirmed. Nothing was changed.');
}

export async function confirmQuestion(question: string): Promise<void> {
  requireTerminal();
  if (!/^y(es)?$/i.test(await ask(`${question} [y/N] `)))
    throw new Error('Not confirmed. Nothing was changed.');
}

export async function confirmErasures(names: string[]): Promise<void> {
  for (const name of names) {
    if ((await ask(`${name} will be erased. Type its name to confirm: `)) !== name)
      throw new Error('Not confirmed. Nothing was changed.');
  }
}

export function formatWarning({ kind, message }: Warning): string {
  return `${paint('yellow', `Warning (${kind}):`)}\n${indent(message)}`;
}
