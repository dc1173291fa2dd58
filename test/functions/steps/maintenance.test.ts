import { describe, it } from 'vitest';
import { eventually } from '../../support/lab.ts';
import { simulatedFleet } from '../../support/simulated-fleet.ts';

const fleet = simulatedFleet();
const WEB = '/apis/apps/v1/namespaces/default/deployments/web';
const GATED = { upgrade_strategy: { gates: [{ name: 'web', ready: 'deployment/web', timeout: '1s' }] } };

const maintain = (name, action, nodes) => fleet.home.ended(fleet.client.maintain(name, { action, nodes }));
const setWeb = (name, readyReplicas) =>
  fleet.simulation.pin(name, WEB, { metadata: {}, spec: { replicas: 2 }, status: { readyReplicas } });
const isCordoned = async (name, node) =>
  (await fleet.simulation.object(name, `/api/v1/nodes/${node}`)).spec?.unschedulable === true;

async function rebootsOf(name) {
  const { hosts } = await fleet.simulation.takeCounts(name);
  return Object.keys(hosts).flatMap((host) => Array(hosts[host].reboots).fill(host));
}

describe.concurrent('work on nodes', { timeout: 400_000 }, () => {
  it('shows a pending reboot, and patches every host and reboots only those that need it', async ({
    expect,
  }) => {
    await fleet.build('patch', {}, { nodes: 4 });
    await fleet.simulation.setUpkeep('patch', 'c2', { packages: 2, needsReboot: true });
    await fleet.simulation.setUpkeep('patch', 'w1', { packages: 1 });
    await fleet.home.succeeded(fleet.client.check('patch'));
    const pending = async () =>
      (await fleet.client.status('patch')).warnings.filter(({ kind }) => kind === 'RebootPending');
    expect(await pending()).toMatchObject([{ message: expect.stringMatching(/^c2: It has to reboot/) }]);

    const { status, id } = await maintain('patch', 'patch', 'all');

    const said = (await fleet.client.progress('patch', id)).filter(
      ({ host, state }) => host && state === 'done',
    );
    expect([status, await rebootsOf('patch'), await pending()]).toEqual(['SUCCEEDED', ['c2'], []]);
    expect(said.map(({ host, message }) => `${host}: ${message}`)).toEqual([
      'c1: upgraded 0 packages; needs no reboot',
      'c2: upgraded 2 packages; drained; rebooted',
      'c3: upgraded 0 packages; needs no reboot',
      'w1: upgraded 1 package; needs no reboot',
    ]);
  });

  it('halts at a host that does not come back, and no longer calls the cluster Ready', async ({ expect }) => {
    await fleet.build('halt', { upgrade_strategy: { reboot_timeout: '1s' } }, { nodes: 3, servers: 1 });
    await fleet.simulation.setUpkeep('halt', 'w1', { staysDown: true });

    const { failure } = await maintain('halt', 'reboot', ['w1', 'w2']);

    expect(failure.message).toMatch(/^w1 .*not back in service within 1s.*kubelet is not running/);
    expect(await rebootsOf('halt')).toEqual(['w1']);
    expect((await fleet.client.status('halt')).conditions[0]).toMatchObject({
      type: 'Ready',
      status: 'Unknown',
    });
    expect((await maintain('halt', 'reboot', ['w2'])).failure.message).toMatch(
      /At most 1 worker node.*w1, w2/,
    );
  });

  it('leaves a drained node cordoned through a repair and a reboot, until it is uncordoned', async ({
    expect,
  }) => {
    await fleet.build('drain', {}, { nodes: 3, servers: 1 });

    expect((await maintain('drain', 'drain', ['w1'])).status).toBe('SUCCEEDED');
    await fleet.home.succeeded(fleet.client.reconcile('drain'));
    expect((await maintain('drain', 'reboot', ['w1'])).status).toBe('SUCCEEDED');
    expect(await isCordoned('drain', 'w1')).toBe(true);
    expect((await maintain('drain', 'drain', ['w2'])).failure.message).toMatch(/At most 1 worker node/);

    await maintain('drain', 'uncordon', 'all');
    expect([await isCordoned('drain', 'w1'), await isCordoned('drain', 'w2')]).toEqual([false, false]);
  });

  it('does not take a change that failed for applied', async ({ expect }) => {
    await fleet.build('half', {}, { nodes: 2, servers: 1 });
    await fleet.simulation.set('half', 'c1', 'failing');
    await expect(fleet.up('half', { kubernetes_version: 'v1.35.3' })).rejects.toThrow(/keeps exiting/);

    expect((await maintain('half', 'uncordon', 'all')).status).toBe('SUCCEEDED');

    expect(await fleet.client.status('half')).toMatchObject({ generation: 2, appliedGeneration: 1 });
  });

  it('is held by a gate, as are an upgrade, a rotation and a removal', async ({ expect }) => {
    await fleet.build('gated', GATED, { nodes: 3, servers: 1 });
    await setWeb('gated', 1);
    await fleet.simulation.takeCounts('gated');
    const spec = fleet.specs.gated;
    const attempts = [
      () => fleet.client.maintain('gated', { action: 'reboot', nodes: ['w1'] }),
      () => fleet.client.maintain('gated', { action: 'drain', nodes: ['w1'] }),
      () => fleet.client.apply('gated', { spec: { ...spec, kubernetes_version: 'v1.35.3' } }),
      () =>
        fleet.client.apply('gated', {
          spec: { ...spec, nodes: spec.nodes.slice(0, 2) },
          confirm: { generation: 1, remove: ['w2'] },
        }),
      () => fleet.client.rotate('gated', { kind: 'certificates' }),
    ];

    for (const attempt of attempts)
      expect((await fleet.home.ended(attempt())).failure?.message).toMatch(
        /The gate "web" did not pass.*not interrupted.*1 of 2 pods ready/,
      );

    const { hosts, cordoned } = await fleet.simulation.takeCounts('gated');
    expect([
      cordoned,
      Object.values(hosts).flatMap(({ reboots, kubeletStarts }) => reboots + kubeletStarts),
    ]).toEqual([[], [0, 0, 0]]);
    expect((await fleet.client.status('gated')).generation).toBe(1);
    await setWeb('gated', 2);
    for (const attempt of attempts.slice(3).reverse()) await fleet.home.succeeded(attempt());
  });

  it('reboots nothing after it is cancelled at a gate', async ({ expect }) => {
    await fleet.build('cancel', { upgrade_strategy: { gates: [{ name: 'web', ready: 'deployment/web' }] } });
    await setWeb('cancel', 1);
    const { id } = await fleet.client.maintain('cancel', { action: 'reboot', nodes: ['c1'] });
    const says = (text) =>
      eventually(async () =>
        expect(JSON.stringify(await fleet.client.progress('cancel', id))).toContain(text),
      );
    await says('1 of 2 pods ready');

    await fleet.client.cancel('cancel', id);
    await setWeb('cancel', 2);

    await says('no longer holds the lock');
    expect(await rebootsOf('cancel')).toEqual([]);
  });

  it('is not held by a gate from mending a node that is down', async ({ expect }) => {
    await fleet.build('mend', GATED, { nodes: 2, servers: 1 });
    await setWeb('mend', 0);
    await fleet.simulation.stopUnit('mend', 'w1', 'kubelet');

    const { plan } = await fleet.home.succeeded(fleet.client.reconcile('mend'));

    expect([plan.hosts.map(({ name }) => name), plan.gated]).toEqual([['w1'], undefined]);
  });
});
