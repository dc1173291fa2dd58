import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { GROUPS, type Row, rowOf, search, sorted } from '../../console/fleet/rows.ts';
import { summaryOf } from '../../functions/api/clusters/status.ts';
import { blankCluster, type Cluster } from '../../shared/model/cluster.ts';
import { healthOf, hostileLine, SEEDED } from '../support/fixtures.ts';

const NOW = Date.parse('2030-01-01T00:00:00Z');

function row(name: string, fields: Partial<Cluster> = {}): Row {
  const health = healthOf(true);
  return rowOf(
    summaryOf({ ...blankCluster(name), generation: 1, appliedGeneration: 1, health, ...fields }),
    NOW,
  );
}

const names = (rows: Row[]): string[] => rows.map(({ cluster }) => cluster.name);
const FLEET = [
  row('edge-10', {
    kubernetesVersion: 'v1.9.0',
    labels: { env: 'prod' },
    certificatesExpireAt: '2030-01-09T00:00:00Z',
  }),
  row('edge-9', { kubernetesVersion: 'v1.34.1', labels: { subenv: 'prod' }, failure: { message: 'No.' } }),
  row('core', { labels: { env: 'Staging' }, drift: { since: '', count: 1, items: [] } }),
];

describe('search', () => {
  it.each([
    ['', ['edge-10', 'edge-9', 'core']],
    ['EDGE  1.34', ['edge-9']],
    ['v1.34.10', []],
    ['env=pro', []],
    ['env=prod', ['edge-10']],
    ['env != prod', ['edge-9', 'core']],
    ['env=Staging,drifted', ['core']],
    ['edge -stalled', ['edge-10']],
    ['.*', []],
  ])('for "%s" finds %j', (query, found) => {
    expect(names(search(FLEET, query))).toEqual(found);
  });

  it('finds a cluster by any label, and splits the fleet between a word and its negation', () => {
    const word = fc.stringMatching(/^[a-z][\w.-]{0,8}[a-z]$/);
    fc.assert(
      fc.property(fc.array(word, { minLength: 1 }), hostileLine, (values, text) => {
        const other = `x${text.replaceAll(/[\s,]/g, '')}`;
        const rows = values.map((value, index) => row(`c${index}`, { labels: { site: value } }));
        expect(names(search(rows, `site=${values[0]}`))).toContain('c0');
        const halves = [...search(rows, other), ...search(rows, `-${other}`)];
        expect(names(halves).sort()).toEqual(names(rows).sort());
      }),
      SEEDED,
    );
  });
});

it('sorts numbers as numbers, the worst health first, and what has no value last', () => {
  expect(names(sorted(FLEET, { by: 'Name', isReversed: false }))).toEqual(['core', 'edge-9', 'edge-10']);
  expect(names(sorted(FLEET, { by: 'Health', isReversed: false }))).toEqual(['edge-9', 'core', 'edge-10']);
  expect(names(sorted(FLEET, { by: 'Version', isReversed: false }))).toEqual(['edge-10', 'edge-9', 'core']);
  expect(names(sorted(FLEET, { by: 'Version', isReversed: true }))).toEqual(['edge-9', 'edge-10', 'core']);
});

it('counts each cluster under what is wrong with it', () => {
  expect(names(FLEET.filter(GROUPS['Not ready'].has))).toEqual(['edge-9']);
  expect(names(FLEET.filter(GROUPS.Drifted.has))).toEqual(['core']);
  expect(names(FLEET.filter(GROUPS['Expiring soon'].has))).toEqual(['edge-10']);
});
