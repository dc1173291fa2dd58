import { expect, it } from 'vitest';
import { checkSupport, supportOf } from '../../../shared/spec/support.ts';
import { starterSpec } from '../../../shared/spec/template.ts';
import {
  DEFAULT_KUBERNETES_VERSION,
  minorOf,
  NEWEST_MINOR,
  nextMinor,
  VERSION_TABLE,
} from '../../../shared/spec/version-table.ts';
import { resolveRelease } from '../../../shared/spec/versions.ts';
import { specWith } from '../../support/fixtures.ts';
import { specOf } from './fixtures.ts';

const kindsOn = (day, version) => supportOf(version, Date.parse(day)).warnings.map(({ kind }) => kind);

it('defaults to the newest minor of the table', () => {
  expect(minorOf(DEFAULT_KUBERNETES_VERSION)).toBe(NEWEST_MINOR);
});

it('warns of a minor from the day after its support ends', () => {
  expect(kindsOn('2026-10-27T23:00Z', 'v1.34.3')).toEqual([]);
  expect(kindsOn('2026-10-28T01:00Z', 'v1.34.3')).toEqual(['KubernetesUnsupported']);
});

it('names a newer patch, comparing numbers and not text', () => {
  const { newestPatch } = VERSION_TABLE['1.35'];
  expect(supportOf('v1.35.9', 0).notes).toEqual([expect.stringContaining(`v${newestPatch}`)]);
  expect(supportOf(`v${newestPatch}`, 0).notes).toEqual([]);
  expect(supportOf('v1.35.100', 0).notes).toEqual([]);
});

it('finds nothing to say about the file that init writes, even if its patch is not the newest', () => {
  expect(checkSupport(specOf(starterSpec('edge')), 0)).toEqual([]);
  expect(checkSupport(specWith({ kubernetes_version: `${NEWEST_MINOR}.0` }), 0)).toHaveLength(1);
});

it("builds the minor after the table's last, with that one's pairings and a warning", () => {
  const version = `${nextMinor(NEWEST_MINOR)}.0`;
  const spec = specWith({ kubernetes_version: version });
  expect(resolveRelease(spec).versions).toEqual({
    ...resolveRelease(specWith()).versions,
    kubernetes: version,
  });
  expect(checkSupport(spec, 0)).toMatchObject([
    { severity: 'warning', path: 'kubernetes_version', message: expect.stringContaining('not been tested') },
  ]);
});
