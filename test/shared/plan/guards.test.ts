import { describe, expect, it } from 'vitest';
import { blankCluster, type Cluster } from '../../../shared/model/cluster.ts';
import { isDue, nextCheckAt } from '../../../shared/model/schedule.ts';
import { addressFaults, confirmationFaults, transitionFaults } from '../../../shared/plan/guards.ts';
import { ALL_ROLES, generationOf, nodeAt, specWith } from '../../support/fixtures.ts';

describe('a spec that follows a stored one', () => {
  const causesOf = (fields: object): string =>
    transitionFaults(generationOf(specWith({ kubernetes_version: '1.34.3' })), specWith(fields))
      .map(({ cause }) => cause)
      .join('\n');

  it.each([
    ['shares no host', { nodes: [nodeAt(9, ALL_ROLES)] }],
    ['cluster_cidr cannot change', { services: { 'kube-controller': { cluster_cidr: '10.50.0.0/16' } } }],
    [
      'service_cluster_ip_range cannot change',
      { services: { 'kube-api': { service_cluster_ip_range: '10.51.0.0/16' } } },
    ],
    ['etcd-prefix cannot change', { services: { 'kube-api': { extra_args: { 'etcd-prefix': '/other' } } } }],
    ['cluster_domain cannot change', { services: { kubelet: { cluster_domain: 'example.local' } } }],
    ['cluster_dns_server cannot change', { services: { kubelet: { cluster_dns_server: '10.43.0.11' } } }],
    ['network.plugin cannot change', { network: { plugin: 'none' } }],
    ['kubernetes cannot be downgraded', { kubernetes_version: 'v1.34.2' }],
    ['etcd cannot be downgraded', { artifacts: { versions: { etcd: '3.6.9' } } }],
    ['kubernetes cannot skip a minor', { kubernetes_version: 'v1.36.0' }],
  ])('is refused with "%s"', (cause, fields) => {
    expect(causesOf(fields)).toContain(cause);
  });

  it.each([
    ['3.5.25', 1],
    ['3.5.26', 0],
  ])('that takes etcd from %s to 3.6 has %i faults', (etcd, count) => {
    const previous = generationOf(specWith({ artifacts: { versions: { etcd } } }));
    expect(transitionFaults(previous, specWith())).toHaveLength(count);
  });

  it('may take back a patch upgrade that was never applied whole', () => {
    const applied = generationOf(specWith({ kubernetes_version: 'v1.34.3' }));
    const failed = generationOf(specWith({ kubernetes_version: 'v1.34.10' }));
    const back = specWith({ kubernetes_version: 'v1.34.3' });
    expect(transitionFaults(failed, back, applied)).toEqual([]);
    expect(transitionFaults(failed, back, failed)[0].cause).toContain('cannot be downgraded');
  });

  it.each([
    ['the next minor', { kubernetes_version: 'v1.35.0' }],
    ['a later patch', { kubernetes_version: 'v1.34.10' }],
    ['the default network, spelled out', { network: { plugin: 'builtin' } }],
    ['other workers', { nodes: [nodeAt(1, ALL_ROLES), nodeAt(3, ['worker'])] }],
  ])('may have %s', (_, fields) => {
    expect(causesOf(fields)).toBe('');
  });

  it('may not move a node to another internal address', () => {
    const next = specWith({ nodes: [nodeAt(1, ALL_ROLES, { internal_address: '192.0.2.50' })] });
    expect(addressFaults(specWith(), next)).toMatchObject([{ host: 'n1 (192.0.2.1)' }]);
  });
});

describe('removing nodes', () => {
  it.each([
    ['no confirmation', undefined, 'removes a, b,'],
    ['one name missing', { generation: 4, remove: ['a'] }, 'removes b,'],
    ['an older generation', { generation: 3, remove: ['a', 'b'] }, 'against generation 4'],
  ])('is refused with %s, and the flags to give', (_, confirm, cause) => {
    expect(confirmationFaults(['a', 'b'], 4, confirm)).toEqual([
      {
        cause: expect.stringContaining(cause),
        remedy: expect.stringContaining('--confirm a@4 --confirm b@4'),
      },
    ]);
  });

  it.each([
    [['cluster/edge'], "This restore replaces etcd's data, and that was not confirmed."],
    [['w1', 'cluster/edge'], "This restore replaces etcd's data and removes w1, and that was not confirmed."],
    [['etcd/c2'], 'This spec removes etcd/c2, which erases data, and that was not confirmed.'],
  ])('does not ask to put back in the spec what was never in it: %s', (names, cause) => {
    const [fault] = confirmationFaults(names, 4);
    expect(fault).toEqual({ cause, remedy: expect.stringContaining(`--confirm ${names.at(-1)}@4`) });
    expect(fault?.remedy).not.toContain('Put it back');
  });

  it('goes ahead when the plan is within what was confirmed', () => {
    expect(confirmationFaults(['a'], 4, { generation: 4, remove: ['a', 'b'] })).toEqual([]);
    expect(confirmationFaults([], 4)).toEqual([]);
  });
});

describe('the schedule', () => {
  const built: Cluster = { ...blankCluster('edge'), generation: 2, appliedGeneration: 2, nextCheckAt: 1000 };

  it('doubles the wait with each further troubled check, up to 16 intervals', () => {
    const waits = [0, 1, 2, 3, 4, 5, 6, 5000].map(
      (troubledChecks) => nextCheckAt({ ...built, checkSeconds: 100, troubledChecks }, 0) / 1000,
    );
    expect(waits).toEqual([90, 90, 190, 390, 790, 1590, 1590, 1590]);
  });

  it('finds a cluster due from its time on', () => {
    expect([isDue(built, 999), isDue(built, 1000)]).toEqual([false, true]);
  });

  it.each<[string, Partial<Cluster>]>([
    ['never built', { generation: 0, appliedGeneration: 0 }],
    ['partly changed', { generation: 3 }],
    ['being destroyed', { lifecycle: 'destroying' }],
    ['exported', { lifecycle: 'exported', exportedAt: 'earlier' }],
    ['locked', { lock: { runId: 'r', operation: 'converge', executionArn: 'arn' } }],
  ])('leaves alone a cluster that is %s', (_, fields) => {
    expect(isDue({ ...built, ...fields }, 2000)).toBe(false);
  });
});
