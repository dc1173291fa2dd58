// It needs no lab: the spec's host is off.
import { execFile } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, it } from 'vitest';
import { alterByte, filesOf, itemsOf } from '../infra/embedded/storage/home-files.ts';
import { failure, workspace } from '../support/workspace.ts';
import { FIRST_RELEASE, LAST_RELEASE, releaseCli } from './releases.ts';

/** A home in which that release has failed twice, in two engines, so that it has a sorted table and a log. */
async function homeOf(commit) {
  const cli = await releaseCli(commit);
  const space = workspace();
  const env = {
    HOME: space.directory,
    KEELSON_HOME: space.home.directory,
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  const earlier = (...args) =>
    promisify(execFile)(process.execPath, [cli, ...args], { cwd: space.directory, env }).catch(
      (error) => error,
    );
  for (const command of [['up', '--yes'], ['plan']]) {
    await space.stopEngines();
    expect(await earlier(...command, '-f', 'edge.yml')).toMatchObject(failure('unreachable'));
  }
  const runs = JSON.parse((await earlier('executions', 'edge', '--json')).stdout);
  const items = await itemsOf(space.home);
  await space.stopEngines();
  return { ...space, earlier, runs, items };
}

const stateOf = (home) => Object.entries(filesOf(home)).filter(([name]) => !name.startsWith('lock/'));

describe.each([FIRST_RELEASE, LAST_RELEASE])('a home of %s', (commit) => {
  it('opens whole, and that release then refuses it without harm', async () => {
    const { keelson, earlier, home, runs, items, stopEngines } = await homeOf(commit);
    expect(JSON.parse((await keelson('executions', 'edge', '--json')).stdout)).toMatchObject(runs);
    expect(await itemsOf(home)).toEqual(items);
    await stopEngines();

    const before = stateOf(home);
    expect(await earlier('list')).toMatchObject(failure('engine did not start'));
    expect(stateOf(home)).toEqual(expect.arrayContaining(before));
    expect(await keelson('home', 'check')).toMatchObject({ code: 0 });
    expect(await keelson('plan', '-f', 'edge.yml')).toMatchObject(failure('unreachable'));
  });

  it('is refused untouched when it is damaged, and opens once the file is back', async () => {
    const { keelson, home, runs } = await homeOf(commit);
    const inTable = (end) =>
      join(
        home.table,
        fs.readdirSync(home.table).find((name) => name.endsWith(end)),
      );
    for (const [path, harm] of [
      [inTable('CURRENT'), fs.rmSync],
      [inTable('.log'), (log) => alterByte(log, 100)],
      [inTable('.log'), (log) => fs.truncateSync(log)],
      [inTable('.ldb'), (table) => fs.truncateSync(table, 100)],
      [home.key, (key) => fs.truncateSync(key)],
    ]) {
      const content = fs.readFileSync(path);
      harm(path);
      const before = stateOf(home);
      expect(await keelson('list')).toMatchObject(failure(`${path} `));
      expect(stateOf(home)).toEqual(before);
      fs.writeFileSync(path, content);
    }
    expect(JSON.parse((await keelson('executions', 'edge', '--json')).stdout)).toMatchObject(runs);
  });
});
