import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { labCommand, publishDebianPackages } from '../../infra/lab/index.ts';
import type { Execution } from '../../shared/contract/execution.ts';
import { Deployment, USED_AFTER_TAKEOVER, USED_WITHOUT_HOSTS } from '../support/aws/deployment.ts';
import { callerArn } from '../support/aws/gateway.ts';
import { deniedCalls, unnoticedRemovals } from '../support/aws/iam.ts';
import { motoSkipReason } from '../support/aws/moto.ts';
import { recover } from '../support/cluster/operations.ts';
import { linesOfKeys, placesHolding, secretsOnHosts } from '../support/cluster/secret-search.ts';
import { describeInLab, eventually, launch, on, succeeded } from '../support/lab.ts';

const skipReason = motoSkipReason();

describe.skipIf(skipReason)(`the stack on moto${skipReason ? ` (skipped: ${skipReason})` : ''}`, () => {
  describeInLab('with hosts in the lab', { controlPlanes: 1, workers: 1 }, (world) => {
    const aws = new Deployment();
    const operator = async (...args: string[]): Promise<string> =>
      succeeded(await aws.keelson('Operator', ...args));
    const executions = (): Promise<Execution[]> => aws.client('Viewer').executions('lab');
    const kubeProxyState = (): Promise<string> => on('w1', 'systemctl is-active kube-proxy || true');

    // The lab's network stands for the VPC, so a step that the template leaves outside it reaches no host.
    beforeAll(() => aws.start(labCommand));
    afterAll(() => aws.stop());

    it('builds a Ready cluster from a signed request', async () => {
      world.me.spec.addons = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: added}';
      const run = JSON.parse(await operator('up', ...world.me.file(), '--yes', '--json'));

      expect(run).toMatchObject({ status: 'SUCCEEDED', requestedBy: callerArn('Operator') });
      expect((await aws.ended(run.executionArn)).status).toBe('SUCCEEDED');
      expect((await aws.client('Viewer').status('lab')).conditions).toContainEqual(
        expect.objectContaining({ type: 'Ready', status: 'True' }),
      );
    });

    it('issues a kubeconfig that kubectl can use', async () => {
      succeeded(await aws.keelson('KubeconfigReader', 'kubeconfig', 'lab', '--output', world.me.kubeconfig));

      expect(await world.me.readyNodes()).toEqual(['c1', 'w1']);
      await world.me.kubectl('get', '--namespace=kube-system', 'configmap/added');
      expect((await aws.client('KubeconfigReader').outputs('lab')).inactiveHosts).toEqual([]);
    });

    it('binds the narrower role of a grantee, and holds them to it', async () => {
      const grant = ['grant', 'add', callerArn('Grantee'), '--role', 'user', '--all-clusters'];
      succeeded(await aws.keelson('Administrator', ...grant));
      const viewer = world.newOperator();

      succeeded(await aws.keelson('Grantee', 'kubeconfig', 'lab', '--output', viewer.kubeconfig));

      await viewer.kubectl('get', '--namespace=kube-system', 'configmap/added');
      expect((await viewer.tryKubectl('get', 'secrets')).stderr).toContain('Forbidden');
    });

    it("gives a viewer an execution's history, and an operator the journals", async () => {
      const { history } = aws.client('Viewer');
      const { id } = (await executions()).at(-1);
      expect(await history.definition('lab', id)).toMatchObject({ StartAt: 'Converge' });
      expect(await history.events('lab', id)).toContainEqual(
        expect.objectContaining({ type: 'TaskStateExited', name: 'Verify' }),
      );
      expect(await history.audit('lab')).toContainEqual(expect.objectContaining({ action: 'kubeconfig' }));
      await expect(history.spec('lab', 1)).rejects.toMatchObject({ status: 403 });
      expect((await aws.client('KubeconfigReader').history.spec('lab', 1)).yaml).toContain(
        'cluster_name: lab',
      );

      const [host, ...others] = JSON.parse(await operator('diagnose', 'lab', '--node', 'w1', '--json'));
      expect(others).toEqual([]);
      expect(host.units).toContainEqual({
        name: 'kubelet',
        state: 'active',
        status: expect.stringContaining('Kubernetes kubelet'),
        journal: expect.stringContaining('kubelet['),
      });
    });

    it('checks its health on request, and writes an archive for a bug report', async () => {
      const archive = join(world.me.directory, 'report.tar.gz');

      expect(await operator('status', 'lab', '--check')).toMatch(/Network +Healthy/);
      await operator('diagnose', 'lab', '--archive', archive);

      expect(succeeded(await launch('tar', ['-xzOf', archive]).done)).toContain('keelson-probe-w1');
    });

    it('plans no changes', async () => {
      expect(await operator('plan', ...world.me.file())).toContain('No changes');
    });

    it('starts nothing at a tick that finds no drift', async () => {
      const before = await executions();
      await aws.makeDue('lab');

      const { status, executionArn = '' } = await aws.tick();

      expect(status).toBe('SUCCEEDED');
      expect(await aws.history(executionArn)).toContain('1 healthy');
      expect(await executions()).toEqual(before);
    });

    it('repairs drift at a tick', async () => {
      await on('w1', 'systemctl stop kube-proxy');
      await aws.makeDue('lab');

      await aws.tick();

      const [repair] = await executions();
      expect(repair).toMatchObject({ repair: true, requestedBy: 'schedule' });
      expect(await aws.ended(repair?.executionArn ?? '')).toMatchObject({ status: 'SUCCEEDED' });
      expect(await kubeProxyState()).toBe('active');
    });

    it('frees the lock of an execution that is stopped, so that the next one can repair', async () => {
      await on('w1', 'systemctl stop kube-proxy');
      const client = aws.client('Operator');
      const inspection = aws.hold('inspect');
      const { id, executionArn } = await client.reconcile('lab');
      await inspection.reached;
      expect((await client.status('lab')).activeExecution).toBe(id);

      await inspection.stop(executionArn);
      await aws.announce(executionArn);

      expect((await client.execution('lab', id)).status).toBe('ABORTED');
      expect((await client.status('lab')).activeExecution).toBeUndefined();
      await operator('reconcile', 'lab');
      expect(await kubeProxyState()).toBe('active');
    });

    // No plan would call these steps here, since kube-vip is a program that has to be supplied.
    it('takes the steps of kube-vip through SSH, when they are called with nothing to do', async () => {
      aws.intercept = async (name, _event, invoke) => {
        const output = (await invoke()) as { parts: object };
        if (name === 'check') return { ...output, isWell: false };
        return name === 'plan' ? { ...output, parts: { ...output.parts, KubeVip: true } } : output;
      };
      onTestFinished(() => {
        aws.intercept = undefined;
      });

      const { id, executionArn } = await aws.client('Operator').reconcile('lab');

      expect((await aws.ended(executionArn)).status).toBe('SUCCEEDED');
      expect(await aws.client('Viewer').progress('lab', id)).toContainEqual(
        expect.objectContaining({ step: 'Apply kube-vip', state: 'done', message: 'removed' }),
      );
    });

    it('saves and restores a snapshot, and rotates a certificate', async () => {
      await operator('snapshot', 'save', 'lab', '--snapshot', 'good');
      // So that it has to come from the stack's bucket.
      await on('c1', 'rm /var/lib/keelson/snapshots/good.backup');
      await operator(
        'snapshot',
        'restore',
        'lab',
        '--snapshot',
        'good',
        '--yes',
        '--confirm',
        'cluster/lab@1',
      );
      await operator('resume', 'lab');
      await operator('rotate', 'certificates', 'lab', '--service', 'kube-proxy', '--yes');

      expect(await world.me.readyNodes()).toEqual(['c1', 'w1']);
      expect((await aws.keelson('Operator', 'snapshot', 'key', 'lab')).code).toBe(1);
      expect(succeeded(await aws.keelson('Administrator', 'snapshot', 'key', 'lab'))).toMatch(/^keelson1\./);
    });

    it('adds an etcd member and removes it, with a snapshot first', async () => {
      await operator('up', ...world.me.file((spec) => spec.nodes[1].role.push('etcd')), '--yes');
      await operator('up', ...world.me.file(), '--yes', '--confirm', 'etcd/w1@3');

      await on('w1', 'test ! -e /var/lib/etcd/member');
      await on('c1', 'test -s /var/lib/keelson/snapshots/generation-3.backup');
    });

    it('exports the cluster and imports it back', async () => {
      const file = join(aws.directory, 'lab.export');

      succeeded(await aws.keelson('Administrator', 'export', 'lab', '--output', file, '--yes'));

      expect(succeeded(await aws.keelson('Administrator', 'import', '-f', file))).toContain('imported');
    });

    it('loses the cluster to an embedded home, and recovers it from that', async () => {
      const { me } = world;
      const key = me.write('key', succeeded(await aws.keelson('Administrator', 'snapshot', 'key', 'lab')));
      await recover(me, '--recovery-key-file', key);
      me.spec.nodes[1].labels = { changed: 'elsewhere' };
      await me.up();
      expect((await aws.keelson('Operator', 'plan', ...me.file())).stderr).toContain('older than the host');

      expect(await operator('recover', ...me.file(), '--yes')).toContain('lab is recovered:');

      expect(await operator('plan', ...me.file())).toContain('No changes');
    });

    it('patches its hosts in a rollout that a tick takes on', async () => {
      await publishDebianPackages();
      await operator('suspend', 'lab');
      const { code, stdout } = await aws.keelson(
        'Operator',
        'fleet',
        'patch',
        '--soak',
        '1s',
        '--yes',
        '--json',
      );
      const { id, state } = JSON.parse(stdout);
      expect([code, state]).toEqual([2, 'Waiting']);
      await operator('resume', 'lab');

      await aws.tick();

      await eventually(async () =>
        expect((await aws.client('Viewer').rollouts.get(id)).state).toBe('Succeeded'),
      );
      expect(
        (await executions()).filter(({ requestedBy }) => requestedBy !== 'schedule').slice(0, 2),
      ).toMatchObject([{ operation: 'check' }, { operation: 'maintain' }]);
    });

    it('takes a gate from a folder of specs, whose Job then halts an upgrade', async () => {
      const { me, lab } = world;
      const job = {
        image: lab.images.busybox,
        command: ['sh', '-c', 'echo "not now, $KEELSON_NODE"; exit 1'],
      };
      const spec = { ...me.spec, upgrade_strategy: { gates: [{ name: 'veto', job, timeout: '15s' }] } };
      mkdirSync(join(me.directory, 'sites'));
      me.write('sites/lab.yml', JSON.stringify(spec));
      await operator('fleet', 'apply', '-f', join(me.directory, 'sites'), '--yes');
      // Only its checksums are read.
      symlinkSync(me.spec.kubernetes_version, join(lab.mirrorDirectory, 'dl.k8s.io/release/v1.34.99'));

      const { code, stderr } = await aws.keelson('Operator', 'fleet', 'upgrade', '--to', '1.34.99', '--yes');

      expect([code, stderr]).toEqual([
        1,
        expect.stringMatching(/The gate "veto" did not pass.*\n +not now, c1/),
      ]);
      await operator('fleet', 'cancel', /^Rollout (\S+):/m.exec(stderr)?.[1] ?? '');
    });

    it('shows no secret to a viewer, or in a history, a log or an event', async () => {
      const viewer = aws.client('Viewer');
      const secrets = [
        ...linesOfKeys(readFileSync(world.lab.sshKeyPath, 'utf8')),
        ...(await secretsOnHosts(['c1', 'w1'])),
      ];
      const places: Record<string, string> = {
        log: aws.lambdas.log,
        events: JSON.stringify(aws.recorder.events),
        status: JSON.stringify([await viewer.list(), await viewer.status('lab')]),
      };
      for (const { id, executionArn } of await executions()) {
        places[id] = JSON.stringify([await viewer.execution('lab', id), await viewer.progress('lab', id)]);
        places[`history of ${id}`] = await aws.history(executionArn);
      }

      expect(secrets.length).toBeGreaterThan(10);
      expect(placesHolding(places, secrets)).toEqual([]);
    });

    it('destroys the cluster', async () => {
      await operator('destroy', 'lab', '--yes');

      expect(await aws.client('Viewer').list()).toEqual([]);
      expect(await on('c1', 'systemctl is-active kubelet || true')).not.toBe('active');
    });

    it('resets a host of a cluster that it does not know', async () => {
      await on('w1', 'mkdir /var/lib/keelson && echo "id w1 keys lost" >/var/lib/keelson/owner');
      const reset = ['node', 'reset', ...world.me.file(), 'w1'];
      const { holdings } = JSON.parse((await aws.keelson('Operator', ...reset, '--json')).stdout);

      await operator(...reset, '--confirm', `w1@${holdings.mark}`);

      await on('w1', 'test ! -e /var/lib/keelson');
      expect(await aws.client('Viewer').history.audit('lab')).toContainEqual(
        expect.objectContaining({ action: 'node-reset', by: callerArn('Operator') }),
      );
    });

    it('used every function, and made only calls that their roles allow', async () => {
      const { calls } = aws.recorder;

      expect(await deniedCalls(aws.template, calls)).toEqual([]);
      expect(new Set([...calls.map(({ by }) => by), ...USED_WITHOUT_HOSTS, ...USED_AFTER_TAKEOVER])).toEqual(
        new Set(aws.template.functions().keys()),
      );
    });

    it('would fail that check without any one of the permissions that were used', async () => {
      expect(await unnoticedRemovals(aws.template, aws.recorder.calls)).toEqual([]);
    });
  });
});
