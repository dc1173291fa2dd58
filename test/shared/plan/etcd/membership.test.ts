import fc from 'fast-check';
import { expect, it } from 'vitest';
import { renderEtcd } from '../../../../shared/host/components/etcd.ts';
import { membershipPrunes, planMembership } from '../../../../shared/plan/etcd/membership.ts';
import { planWaves } from '../../../../shared/plan/waves.ts';
import { ALL_ROLES, generationOf, nodeAt, renderInput, specWith } from '../../../support/fixtures.ts';

const specOf = (members) =>
  specWith({ nodes: [...members.map((number) => nodeAt(number, ['etcd'])), nodeAt(9, ALL_ROLES.slice(1))] });
const names = (numbers) => numbers.map((number) => `n${number}`);

function change(before, after, { holding = before, served = before, etcd, records = [] } = {}) {
  return planMembership({
    spec: specOf(after),
    previous: { ...generationOf(specOf(before)), etcd },
    records: [
      ...before.map((number) => ({
        name: `n${number}`,
        etcdListed: true,
        etcdJoined: served.includes(number),
      })),
      ...records,
    ],
    factsOf: (node) => ({ has: names(holding).includes(node.hostname_override) ? ['etcdData'] : [] }),
  });
}

it('restarts no member that stays, and lets no newcomer found a cluster', () => {
  const members = fc.subarray([1, 2, 3, 4, 5], { minLength: 1 });
  fc.assert(
    fc.property(members, members, (before, after) => {
      const { origin, joining, leaving } = change(before, after);
      expect(joining).toEqual(names(after.filter((number) => !before.includes(number))));
      expect(leaving).toEqual(names(before.filter((number) => !after.includes(number))));
      for (const name of names(after)) {
        const { files } = renderEtcd({ ...renderInput(specOf(after), name), etcd: origin });
        if (joining.includes(name)) {
          expect(files.at(-1).content).toContain('--initial-cluster-state=existing');
          expect(files.at(-1).content).not.toContain('--initial-cluster=');
        } else {
          expect(files).toEqual(renderEtcd(renderInput(specOf(before), name)).files);
        }
      }
    }),
    { seed: 7, numRuns: 40 },
  );
});

it('replaces a member whose data is gone, by confirmation, and only while another has its own', () => {
  expect(change([1, 2, 3], [1, 2, 3], { holding: [1, 2] })).toMatchObject({
    replaced: ['n3'],
    joining: ['n3'],
  });
  expect(membershipPrunes({ lost: ['n3', 'n4'], joining: ['n3'], leaving: [] }, ['n4'])).toEqual(['etcd/n3']);
  expect(change([1], [1], { holding: [] })).toMatchObject({ replaced: [], joining: [] });
});

it('goes on with a join and a removal that were interrupted', () => {
  const etcd = { founding: 'first', joiners: ['n2'] };
  const records = [{ name: 'n9', roles: ['worker'], etcdListed: true, etcdJoined: true }];
  expect(change([1, 2], [1, 2], { served: [1], etcd, records })).toMatchObject({
    origin: etcd,
    joining: ['n2'],
    leaving: ['n9'],
  });
});

it('founds a cluster with other members only while none has data', () => {
  expect(change([1], [1, 2, 3], { served: [], holding: [] })).toMatchObject({
    origin: undefined,
    joining: [],
  });
  expect(() => change([1], [1, 2, 3], { served: [] })).toThrow('has never served');
});

it('refuses a newcomer that holds data', () => {
  expect(() => change([1], [1, 2], { holding: [1, 2] })).toThrow('already holds data');
});

it('starts the members that there are, then adds one at a time', () => {
  const host = (name, action, joinsEtcd) => ({
    name,
    roles: ['etcd'],
    joinsEtcd,
    changes: [{ phase: 'etcd', action }],
  });
  const hosts = [host('n2', 'install', true), host('n3', 'install', true), host('n1', 'start')];
  expect(planWaves(hosts, specOf([1, 2, 3]), false).etcd).toEqual([['n1'], ['n2'], ['n3']]);
});
