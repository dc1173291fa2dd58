import { type Command, CommanderError } from 'commander';
import { describe, expect, it } from 'vitest';
import { keelson } from '../../cli/keelson.ts';
import { pathOf, withDescendants } from '../../cli/program/define.ts';
import { examplesOf } from '../../cli/program/help.ts';
import { FIRST_STEPS } from '../../cli/program/overview.ts';
import { desk } from './terminal.ts';

class Reached {
  constructor(readonly command: Command) {}
}

for (const command of withDescendants(keelson))
  command.exitOverride().configureOutput({ writeErr: () => {} });
keelson.hook('preAction', (_, command) => {
  throw new Reached(command);
});

/** The command that a line of shell would run, once commander has accepted all of it. */
async function commandOf(line: string): Promise<string> {
  const words = /keelson ([^|>)]*)/.exec(line)?.[1]?.match(/"[^"]*"|\S+/g) ?? [];
  const outcome = await keelson.parseAsync(words, { from: 'user' }).catch((error: unknown) => error);
  if (!(outcome instanceof Reached)) throw outcome;
  const { command } = outcome;
  if (pathOf(command) === 'lab exec') await commandOf(command.args.join(' '));
  return pathOf(command);
}

describe('the examples', () => {
  const leaves = withDescendants(keelson).filter(({ commands }) => commands.length === 0);

  it('cover every command', () => {
    expect(leaves.filter((command) => examplesOf(command).length === 0).map(pathOf)).toEqual(['__complete']);
  });

  it('are accepted by the commands that show them', async () => {
    for (const command of leaves)
      for (const [, line] of examplesOf(command)) expect(await commandOf(line), line).toBe(pathOf(command));
    for (const [line] of FIRST_STEPS) await commandOf(line);
  });

  it.each(['up --yse', 'status', 'status a b', 'rotate keys a', 'trust a', 'takeover --undo a --report'])(
    'would be caught if one went stale like "%s"',
    async (line) => {
      await expect(commandOf(`keelson ${line}`)).rejects.toBeInstanceOf(CommanderError);
    },
  );
});

describe('a newcomer', () => {
  it('finds groups, first steps, variables and exit codes in 80 columns, and examples under a command', async () => {
    const { keelson } = desk();
    const [top, one] = await Promise.all([keelson('--help'), keelson('help', 'up')]);
    expect(top.stdout).toMatch(/Build a cluster:\n +init .*first five minutes.*KEELSON_HOME.*Exit codes/s);
    expect(top.stdout.split('\n').filter((line) => line.length > 80 || line.includes('__'))).toEqual([]);
    expect(one.stdout).toMatch(/Examples:\n {2}# .*\n {2}keelson up\n/);
  });

  it.each(['create', 'up', 'validate'])('is pointed at init by "%s" in an empty folder', async (command) => {
    expect(await desk().keelson(command)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('keelson init'),
    });
  });

  it("still gets validate's report of a missing file as JSON", async () => {
    expect(JSON.parse((await desk().keelson('validate', '--json')).stdout)).toMatchObject({ ok: false });
  });
});
