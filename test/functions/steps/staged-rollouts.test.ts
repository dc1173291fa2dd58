import { describe, it } from 'vitest';
import { stateMachineArn } from '../../../infra/embedded/interpreter/arns.ts';
import { DAYS } from '../../../shared/spec/blocks/reconcile.ts';
import { eventually } from '../../support/lab.ts';
import { FROM, simulatedFleet } from '../../support/simulated-fleet.ts';

const TO = 'v1.36.1';
const fleet = simulatedFleet();

const buildAll = (names, fields) => Promise.all(names.map((name) => fleet.build(name, fields)));
const requestFor = (test, fields = {}, task = {}) => ({
  task: { kind: 'upgrade', to: TO, ...task },
  selector: `test=${test}`,
  soakSeconds: 0,
  ...fields,
});
const upgrade = async (...args) => (await fleet.client.rollouts.start(requestFor(...args))).id;
const steer = (id, action, fields) => fleet.client.rollouts.steer(id, { action, ...fields });
const tick = () => fleet.home.runtime.engine.start(stateMachineArn('reconcile'));
const versionsOf = (names) => Promise.all(names.map(fleet.versionOf));

describe.concurrent('a staged rollout', { timeout: 400_000 }, () => {
  it('steps through the minors, waits for its approval, and leaves the unchanged spec usable', async ({
    expect,
  }) => {
    await buildAll(['steps-a', 'steps-b']);
    const request = requestFor(
      'steps',
      { approveAfter: [1], soakSeconds: 1 },
      { to: '1.37', via: ['1.36.1'] },
    );
    expect((await fleet.client.rollouts.plan(request)).clusters).toEqual(
      ['steps-a', 'steps-b'].map((cluster, index) => ({
        cluster,
        version: FROM,
        steps: [TO, 'v1.37.4'],
        wave: index + 1,
      })),
    );

    const { id } = await fleet.client.rollouts.start(request);
    await fleet.reaches(id, 'AwaitingApproval');
    expect(await versionsOf(['steps-a', 'steps-b'])).toEqual(['v1.37.4', FROM]);
    await expect(fleet.client.rollouts.start(request)).rejects.toMatchObject({ code: 'NothingToDo' });
    await steer(id, 'approve');
    await fleet.reaches(id, 'Succeeded');

    const operations = (await fleet.client.executions('steps-b')).map(({ operation }) => operation);
    expect(operations).toEqual(['check', 'converge', 'converge', 'converge']);
    const { plan } = await fleet.up('steps-b');
    expect([plan.hasChanges, plan.kubernetesVersion]).toEqual([false, 'v1.37.4']);
    expect(plan.notes.join()).toContain(`Change kubernetes_version from ${FROM} to v1.37.4`);
    await expect(fleet.up('steps-b', { kubernetes_version: TO })).rejects.toThrow(/cannot be downgraded/);
    await expect(steer(id, 'pause')).rejects.toMatchObject({ code: 'WrongState' });
  });

  it('goes on without a site that is offline, suspended or outside its window, and the schedule catches each up', async ({
    expect,
  }) => {
    const days = [DAYS[(new Date().getUTCDay() + 2) % 7]];
    const window = { reconcile: { window: { from: '02:00', until: '04:00', days } } };
    await Promise.all([
      buildAll(['late-a', 'late-b', 'late-off', 'late-held']),
      fleet.build('late-shut', window),
    ]);
    await fleet.simulation.set('late-off', 'c1', 'refusing');
    await fleet.client.suspend('late-held');

    const id = await upgrade('late', { waves: ['1', '4'] });
    const { of } = await fleet.reaches(id, 'Waiting');

    expect(of).toMatchObject({
      'late-b': { state: 'Passed' },
      'late-off': { state: 'Waiting', message: expect.stringMatching(/not healthy: c1/) },
      'late-held': { state: 'Waiting', message: 'It is suspended.' },
      'late-shut': { state: 'Waiting', message: expect.stringMatching(/from 02:00 to 04:00/) },
    });
    expect(await versionsOf(['late-off', 'late-held', 'late-shut'])).toEqual([FROM, FROM, FROM]);

    await fleet.simulation.set('late-off', 'c1', 'up');
    await Promise.all([
      fleet.home.succeeded(fleet.client.check('late-off')),
      fleet.client.resume('late-held'),
      fleet.up('late-shut', { reconcile: {} }),
    ]);
    await eventually(async () => {
      tick();
      expect((await fleet.client.rollouts.get(id)).state).not.toBe('Waiting');
    });
    await fleet.reaches(id, 'Succeeded');
    expect(await versionsOf(['late-off', 'late-held', 'late-shut'])).toEqual([TO, TO, TO]);
  });

  it('halts at a failure, and can then be taken back', async ({ expect }) => {
    await buildAll(['back-a', 'back-b']);
    await fleet.simulation.set('back-a', 'c1', 'failing');

    const id = await upgrade('back', {}, { to: 'v1.35.3' });
    const { message, of } = await fleet.reaches(id, 'Halted');
    expect(message).toContain("'keelson fleet upgrade --only back-a --to'");
    expect(of).toMatchObject({
      'back-a': { message: expect.stringMatching(/keeps exiting/) },
      'back-b': { state: 'Pending' },
    });

    await fleet.simulation.set('back-a', 'c1', 'up');
    await steer(id, 'cancel');
    await fleet.reaches(await upgrade('back', { only: ['back-a'] }, { to: FROM }), 'Succeeded');
    expect(await fleet.client.status('back-a')).toMatchObject({
      kubernetesVersion: FROM,
      generation: 3,
      appliedGeneration: 3,
    });
    expect(await fleet.client.executions('back-b')).toHaveLength(1);
  });

  it('halts when a cluster turns unhealthy during its soak, and goes on without it on request', async ({
    expect,
  }) => {
    await buildAll(['sick-a', 'sick-b']);
    const id = await upgrade('sick', { soakSeconds: 3600 });
    await fleet.reaches(id, 'Waiting');

    await fleet.simulation.stopUnit('sick-a', 'c1', 'kube-proxy');
    await fleet.home.succeeded(fleet.client.check('sick-a'));
    await steer(id, 'pause');

    expect((await fleet.reaches(id, 'Halted')).of['sick-a'].message).toMatch(
      /during its soak.*kube-proxy is not running/,
    );
    expect(await fleet.versionOf('sick-b')).toBe(FROM);
    await steer(id, 'resume', { skip: ['sick-a'] });
    expect((await fleet.reaches(id, 'Waiting')).of).toMatchObject({
      'sick-a': { state: 'Skipped' },
      'sick-b': { state: 'Soaking' },
    });
  });

  it('lets a run end after a pause, and starts the next only once it is resumed', async ({ expect }) => {
    await buildAll(['pause-a', 'pause-b']);
    const id = await upgrade('pause', { approveAfter: [1] });
    await fleet.reaches(id, 'AwaitingApproval');

    await steer(id, 'pause');
    await expect(steer(id, 'approve')).rejects.toMatchObject({ code: 'WrongState' });
    await steer(id, 'resume');
    await fleet.reaches(id, 'AwaitingApproval');
    await steer(id, 'cancel');

    await eventually(async () =>
      expect((await fleet.stage.store.rollouts.live()).map((each) => each.id)).not.toContain(id),
    );
    expect(await versionsOf(['pause-a', 'pause-b'])).toEqual([TO, FROM]);
  });

  it('gives every cluster the checksums that the first one found', async ({ expect }) => {
    await Promise.all([
      fleet.build('sums-a'),
      fleet.build('sums-b', { artifacts: { mirror: 'http://127.0.0.1:9/other' } }),
    ]);

    await fleet.reaches(await upgrade('sums'), 'Succeeded');

    const { store } = fleet.stage;
    const url = `https://dl.k8s.io/release/${TO}/bin/linux/amd64/kubelet`;
    const digestsAt = async (name, generation) =>
      (await store.stateOf(await store.clusters.get(name)).generation(generation)).digests;
    // The simulation's checksums follow from the URL, so each mirror has its own.
    expect(await digestsAt('sums-b', 1)).not.toEqual(await digestsAt('sums-a', 1));
    expect((await digestsAt('sums-b', 2))[url]).toBe((await digestsAt('sums-a', 2))[url]);
  });

  it('is held back by an API in use that the next minor removes, which a plan names', async ({ expect }) => {
    await fleet.build('apis-a');
    const line = (resource, removal) =>
      `apiserver_requested_deprecated_apis{group="example.k8s.io",removed_release="${removal}",resource="${resource}",subresource="",version="v1beta1"} 1\n`;
    await fleet.simulation.pin(
      'apis-a',
      '/metrics',
      line('widgets', '1.36') + line('gadgets', '1.37') + line('trinkets', ''),
    );

    const { plan } = await fleet.home.succeeded(fleet.client.plan('apis-a', fleet.specs['apis-a']));
    expect(plan.warnings.find(({ kind }) => kind === 'RemovedApiInUse').message).toMatch(
      /1.36 removes .*: widgets in example.k8s.io\/v1beta1\.\n/,
    );
    const id = await upgrade('apis');
    expect((await fleet.reaches(id, 'Halted')).of['apis-a'].message).toContain('--ignore-removed-apis');
    await steer(id, 'cancel');
    await fleet.reaches(await upgrade('apis', {}, { ignoreRemovedApis: true }), 'Succeeded');
  });

  it('patches in the same pass as it upgrades, with one cordon for each node', async ({ expect }) => {
    await fleet.build('pass-a', {}, { nodes: 3, servers: 1 });
    await fleet.simulation.setUpkeep('pass-a', 'w1', { packages: 3, needsReboot: true });
    await fleet.simulation.takeCounts('pass-a');

    await fleet.reaches(await upgrade('pass', {}, { patch: true }), 'Succeeded');

    const { cordoned, hosts } = await fleet.simulation.takeCounts('pass-a');
    expect(cordoned).toEqual(['c1', 'w1', 'w2']);
    expect(Object.values(hosts).map(({ reboots }) => reboots)).toEqual([0, 1, 0]);
  });

  it('patches in a window of its own', async ({ expect }) => {
    const patch_window = { from: '02:00', until: '04:00', days: [DAYS[(new Date().getUTCDay() + 2) % 7]] };
    await fleet.build('own-a', { upgrade_strategy: { patch_window } });
    const request = { task: { kind: 'patch' }, only: ['own-a'], soakSeconds: 0 };

    const { id } = await fleet.client.rollouts.start(request);
    expect((await fleet.reaches(id, 'Waiting')).of['own-a'].message).toMatch(/Its window/);
    await fleet.reaches(await upgrade('own'), 'Succeeded');
    await steer(id, 'cancel');
    await fleet.reaches(
      (await fleet.client.rollouts.start({ ...request, ignoreWindows: true })).id,
      'Succeeded',
    );
  });

  it('is started by a policy, for the clusters that name a minor alone', async ({ expect }) => {
    await buildAll(['kept-minor', 'kept-pinned']);
    expect((await fleet.up('kept-minor', { kubernetes_version: '1.35' })).plan.hasChanges).toBe(false);

    await fleet.client.policies.put('kept', { selector: 'test=kept', soakSeconds: 0 });
    tick();
    const { id } = await eventually(async () => {
      const found = (await fleet.client.rollouts.list(100)).find(({ policy }) => policy === 'kept');
      expect(found).toBeDefined();
      return found;
    });

    await fleet.reaches(id, 'Succeeded');
    expect(await versionsOf(['kept-minor', 'kept-pinned'])).toEqual(['v1.35.12', FROM]);
    expect((await fleet.up('kept-minor', { kubernetes_version: '1.35' })).plan).toMatchObject({
      hasChanges: false,
      kubernetesVersion: 'v1.35.12',
    });
  });

  it.for([
    [{ task: { kind: 'upgrade', to: '1.99' } }, /not supported/],
    [{ task: { kind: 'upgrade', to: '1.36', via: ['1.36.1'] } }, /another minor before 1.36/],
    [{ task: { kind: 'patch' }, waves: ['0'] }, /The wave "0"/],
    [{ task: { kind: 'patch' }, only: ['nobody'] }, /no cluster named "nobody"/],
    [{ task: { kind: 'patch' }, selector: 'test=none' }, /No cluster matches/],
  ])('refuses %j', async ([request, message], { expect }) => {
    await expect(fleet.client.rollouts.plan(request)).rejects.toThrow(message);
  });
});
