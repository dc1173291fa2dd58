import fc from 'fast-check';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { hostChanges } from '../../../../shared/host/drift.ts';
import { RKE_CONTAINERS } from '../../../../shared/host/rke/containers.ts';
import { planWaves } from '../../../../shared/plan/waves.ts';
import { anyNodes, digestsOf, factsOf, render, SEEDED, specWith } from '../../../support/fixtures.ts';
import { SSH_KEY, specAt, TestHome } from '../../../support/home.ts';
import { closedPort } from '../../../support/loopback.ts';
import { stateWith, successorWith } from './fixtures.ts';

let home;
let spec;
const failureOf = async (started) => (await home.ended(started)).failure?.message;

beforeAll(async () => {
  home = await TestHome.open();
  spec = specAt(await closedPort());
});
afterAll(() => home.close());

it('moves one member and one control plane at a time, and every host once', () => {
  const containers = Object.fromEntries(RKE_CONTAINERS.map((name) => [name, true]));
  fc.assert(
    fc.property(anyNodes, (nodes) => {
      const cluster = specWith({ nodes, network: { plugin: 'none' } });
      const hosts = cluster.nodes.map((node) => {
        const rendering = render(cluster, node.hostname_override);
        const changes = hostChanges(rendering, digestsOf(rendering), factsOf(node, { rke: { containers } }));
        return { name: node.hostname_override, roles: node.role, changes };
      });
      const waves = planWaves(hosts, cluster, false);
      const singly = (role) =>
        hosts.filter(({ roles }) => !role || roles.includes(role)).map(({ name }) => [name]);
      expect(waves.etcd).toEqual(singly('etcd'));
      expect(waves.controlplane).toEqual(singly('controlplane'));
      expect(waves.node.toSorted()).toEqual(singly());
    }),
    SEEDED,
  );
});

it('allows no change that RKE could not go on from, and says so in the status', async () => {
  const { client } = home;
  await home.seed('trial', spec, { takeover: 'trial' });
  const changes = [
    () => client.apply('trial', { spec }),
    () => client.destroy('trial'),
    () => client.rotate('trial', { kind: 'ca' }),
    () => client.snapshots.restore('trial', { snapshot: 'latest', spec }),
  ];
  for (const change of changes) expect(await failureOf(change())).toContain('kept for a way back');
  expect(await client.status('trial')).toMatchObject({
    takeover: 'trial',
    warnings: expect.arrayContaining([expect.objectContaining({ kind: 'TakeoverUnfinished' })]),
  });
});

it('ends a takeover only with every host in reach, and only one way', async () => {
  const { takeover } = home.client;
  await home.seed('off', spec, { takeover: 'trial' });
  expect(await failureOf(takeover.end('off', 'undo'))).toContain('--force');
  expect(await home.cluster('off')).toMatchObject({ takeover: 'trial' });

  await home.seed('finishing', spec, { takeover: 'finishing' });
  expect(await failureOf(takeover.end('finishing', 'undo'))).toContain('partly removed');
  await home.seed('undoing', spec, { takeover: 'undoing' });
  expect(await failureOf(takeover.end('undoing', 'finish'))).toContain('partly handed back');
  await expect(home.client.reconcile('undoing')).rejects.toThrow('handed back');
  await home.seed('built', spec);
  await expect(takeover.end('built', 'undo')).rejects.toMatchObject({ code: 'NoTakeover' });
});

it('never puts other keys under a cluster that the home has, and logs none', async () => {
  const { inheritance } = stateWith();
  const draft = successorWith((each) => {
    Object.assign(each, {
      cluster_name: 'mine',
      ssh_key: SSH_KEY,
      ssh_key_path: undefined,
      nodes: spec.nodes,
    });
  });
  await home.seed('mine', spec);
  const request = { spec: draft, inheritance, snapshot: '/srv/last.zip' };
  expect(await failureOf(home.client.takeover.start('mine', request))).toContain('already has a cluster');
  await expect(home.client.takeover.start('mine', { ...request, snapshot: undefined })).rejects.toThrow(
    'has the node n2',
  );
  expect(home.log.join()).not.toContain('PRIVATE KEY');
});
