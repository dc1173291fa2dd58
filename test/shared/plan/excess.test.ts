import fc from 'fast-check';
import { expect, it } from 'vitest';
import { basisOf, differingNames, specBasis } from '../../../shared/plan/basis.ts';
import { excessFaults, excessOver } from '../../../shared/plan/excess.ts';
import { specSchema } from '../../../shared/spec/schema.ts';
import { generationOf, SEEDED, specWith } from '../../support/fixtures.ts';

const NOTHING = { generation: 3, hosts: [], addons: [], removals: [] };
const doing = (action, subject = 'kubelet') => ({
  ...NOTHING,
  hosts: [{ name: 'w1', changes: [{ action, subject }] }],
});
const evicting = (name, owner) => ({ ...NOTHING, evictions: [{ node: 'w1', pods: [{ name, owner }] }] });

const DEEDS = {
  'restart kubelet on w1': doing('restart'),
  'remove ConfigMap a/b': { addons: [{ action: 'remove', object: 'ConfigMap a/b' }] },
  'remove the node w2': { removals: ['w2'] },
  'leave w2 uncleaned': { uncleaned: ['w2'] },
  'leave w3 out': { skipped: ['w3'] },
  'erase flux/apps': { prunes: ['flux/apps'] },
  'drain w1': { drains: ['w1'] },
  'remove the etcd member c2': { etcdMembers: { lost: ['c2'] } },
  'evict a/b from w1': { evictions: evicting('a/b').evictions },
  'rotate ca': { rotations: [{ kind: 'ca' }] },
  'go on without having seen Nodes': { unknown: [{ subject: 'Nodes' }] },
};

it('finds exactly what a run would do and its plan did not show', () => {
  const some = fc.subarray(Object.keys(DEEDS));
  const planOf = (names) => Object.assign({ ...NOTHING }, ...names.map((name) => DEEDS[name]));
  fc.assert(
    fc.property(some, some, (shown, own) => {
      expect(excessOver(planOf(shown), planOf(own)).sort()).toEqual(
        own.filter((deed) => !shown.includes(deed)).sort(),
      );
    }),
    SEEDED,
  );
});

it('lets a gentler change stand for a restart, and not the other way round', () => {
  expect(excessOver(doing('restart'), doing('start'))).toEqual([]);
  expect(excessOver(doing('update'), doing('restart'))).toEqual(['restart kubelet on w1']);
});

it("takes a pod's successor for the pod", () => {
  const shown = evicting('a/web-1', 'ReplicaSet a/web');
  expect(excessOver(shown, evicting('a/web-2', 'ReplicaSet a/web'))).toEqual([]);
  expect(excessOver(shown, evicting('a/db-0', 'StatefulSet a/db'))).toHaveLength(1);
});

it('stops for a downloaded add-on whose content has changed, though the same objects are listed', () => {
  const spec = specWith();
  const based = (value) => {
    const objects = [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' }, data: { value } }];
    const manifests = [{ field: 'addons_include', objects }];
    return { plan: NOTHING, basis: basisOf(spec, { ...generationOf(spec), manifests }) };
  };
  expect(excessFaults(based('1'), based('1'))).toEqual([]);
  expect(excessFaults(based('1'), based('2'))[0].cause).toContain('the objects of addons_include');
});

it("takes a stored spec for the one that was sent, and a linked cluster's new token for its last", () => {
  const spec = specWith({ kube_vip: { address: '192.0.2.99', vip_arp: true, cp_enable: true }, agent: {} });
  expect(specBasis(specSchema.parse(JSON.parse(JSON.stringify(spec))))).toEqual(specBasis(spec));
  const linked = (host, token) => specBasis({ ...spec, connection: { host, token } });
  expect(differingNames(linked('https://a.test', 'one'), linked('https://a.test', 'two'))).toEqual([]);
  expect(differingNames(linked('https://a.test', 'one'), linked('https://b.test', 'one'))).toEqual([
    'connection',
  ]);
});
