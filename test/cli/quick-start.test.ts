import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { describe, expect, it, onTestFinished } from 'vitest';
import { RunEnds } from '../../infra/embedded/run-ends.ts';
import type { Run } from '../../shared/model/run.ts';

function installation() {
  const folder = mkdtempSync(join(tmpdir(), 'keelson-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const contents = `import { loadBundle } from './infra/embedded/code-cache.ts';
console.log(loadBundle(new URL('word.cjs', import.meta.url)).word);`;
  const outfile = join(folder, 'main.mjs');
  buildSync({ stdin: { contents, resolveDir: '.' }, bundle: true, platform: 'node', format: 'esm', outfile });
  const write = (word: string): void =>
    writeFileSync(join(folder, 'word.cjs'), `module.exports = { word: '${word}' };`);
  write('one');
  const cache = join(folder, 'cache');
  return {
    cache,
    write,
    run: (): string => execFileSync(process.execPath, [outfile], { encoding: 'utf8' }).trim(),
    cached: (): string[] => readdirSync(cache).map((name) => join(cache, name)),
  };
}

describe('the code cache', () => {
  it('is written once, and again if V8 refuses it', () => {
    const { run, cached } = installation();
    const inodes = (): number[] => cached().map((path) => statSync(path).ino);
    run();
    const first = inodes();

    expect(cached()).toEqual([expect.stringContaining(process.version)]);
    expect([run(), inodes()]).toEqual(['one', first]);

    for (const path of cached()) writeFileSync(path, 'from another V8');
    expect(run()).toBe('one');
    expect(inodes()).not.toEqual(first);
  });

  it('never stands in for another bundle of the same length', () => {
    const { run, write } = installation();
    run();
    write('two');

    expect(run()).toBe('two');
  });

  it('is done without where it cannot be written', () => {
    const { run, cache } = installation();
    writeFileSync(cache, 'not a folder');

    expect(run()).toBe('one');
  });
});

describe('a wait for the end of a run', () => {
  const run = { cluster: 'edge', id: '1' };
  const AN_HOUR = 3_600_000;
  const endsWith = (status: Run['status']): RunEnds => new RunEnds({ get: async () => ({ status }) as Run });

  it('lasts until that run ends', async () => {
    const ends = endsWith('RUNNING');
    const waiting = ends.wait(run, AN_HOUR).then(() => 'ended');
    ends.announce('2');
    expect(await Promise.race([waiting, ends.wait(run, 10).then(() => 'timed out')])).toBe('timed out');

    ends.announce(run.id);
    expect(await waiting).toBe('ended');
  });

  it('is over at once if the run has ended', async () => {
    await expect(endsWith('FAILED').wait(run, AN_HOUR)).resolves.toBeUndefined();
  });
});
