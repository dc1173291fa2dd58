import { mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { ensureLayer, layerName, type Recipe } from '../../../infra/lab/layer.ts';

const recipe: Recipe = { name: 'greeting', script: 'printf %s "$2" >"$1/text"', inputs: ['$(hello)'] };
let cache: string;
let builds: string[];

function build(wanted: Recipe): Promise<string> {
  // Unconfined, because namespaces need root.
  return ensureLayer(
    cache,
    wanted,
    (line) => builds.push(line),
    (command) => command,
  );
}

beforeEach(async () => {
  cache = await mkdtemp(join(tmpdir(), 'keelson-layers-'));
  builds = [];
});
afterEach(() => rm(cache, { recursive: true }));

describe('a layer of the cache', () => {
  it('is built once', async () => {
    const path = await build(recipe);

    expect(await build(recipe)).toBe(path);
    expect(builds).toHaveLength(1);
    expect(await readFile(join(path, 'text'), 'utf8')).toBe('$(hello)');
  });

  it('is keyed by its script and inputs, but not by where it downloads from', () => {
    expect(layerName({ ...recipe, script: 'true' })).not.toBe(layerName(recipe));
    expect(layerName({ ...recipe, inputs: ['other'] })).not.toBe(layerName(recipe));
    expect(layerName({ ...recipe, sources: ['elsewhere'] })).toBe(layerName(recipe));
  });

  it('is never used half built, and the next attempt clears what was left', async () => {
    const network = join(cache, 'network');
    const flaky: Recipe = { name: 'flaky', script: 'touch "$1/half"; rm "$2"', inputs: [network] };

    await expect(build(flaky)).rejects.toThrow(/Could not build the lab's flaky[\s\S]*No such file/);
    expect(await readdir(cache)).not.toContain(layerName(flaky));
    await writeFile(network, '');
    const path = await build(flaky);

    expect(await readdir(cache)).toEqual([basename(path)]);
  });
});
