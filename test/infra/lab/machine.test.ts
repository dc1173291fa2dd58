import { describe, expect, it } from 'vitest';
import { labEnvironment } from '../../../infra/lab/commands.ts';
import { cacheDirectory, paths } from '../../../infra/lab/layout.ts';
import { type Machine, unavailableReason } from '../../../infra/lab/requirements.ts';

const ready: Machine = { platform: 'linux', arch: 'x64', uid: 0, has: () => true };

describe('the reason that the lab is unavailable', () => {
  it('is absent on a suitable machine', () => {
    expect(unavailableReason(ready)).toBeUndefined();
  });

  it.each<[string, Partial<Machine>, RegExp]>([
    ['Linux', { platform: 'darwin' }, /needs Linux.*virtual machine/],
    ['root', { uid: 1000 }, /needs root.*sudo/],
    ['apt', { has: (program) => program !== 'apt-get' }, /apt.*Debian or Ubuntu/],
    ['micromamba', { has: (program) => program !== 'micromamba' }, /micromamba.*Install it/],
  ])('says what to do without %s', (_, lack, advice) => {
    expect(unavailableReason({ ...ready, ...lack })).toMatch(advice);
  });
});

it('keeps the cache where the environment says, whatever KEELSON_HOME is', () => {
  expect(cacheDirectory({ KEELSON_LAB_CACHE: '/a', XDG_CACHE_HOME: '/b' })).toBe('/a');
  expect(cacheDirectory({ XDG_CACHE_HOME: '/b', KEELSON_HOME: '/c' })).toBe('/b/keelson/lab');
});

it("gives commands the lab's kubectl and no proxy", () => {
  const env = labEnvironment({ PATH: '/bin', HOME: '/root', https_proxy: 'x', ALL_PROXY: 'x' });

  expect(env).toEqual({ PATH: `${paths.bin}:/bin`, HOME: '/root' });
});
