import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { runningEngine, socketTransport, stopEngine } from '../../../../infra/embedded/launcher.ts';
import { KeelsonClient } from '../../../../shared/contract/client.ts';
import { desk, isInstalled } from '../../../cli/terminal.ts';
import { ALL_ROLES, nodeAt } from '../../../support/fixtures.ts';
import { eventually, SSH_KEY } from '../../../support/home.ts';
import { silentPort } from '../../../support/loopback.ts';
import { freePorts } from '../../../support/servers/daemon.ts';
import { receiver } from './receiver.ts';

const shows = ({ seen }, text) => eventually(() => expect(seen.stdout + seen.stderr).toContain(text));

/** A user whose `up` is held up by a host that says nothing, until `hangUp`. */
async function inMidRun() {
  const me = desk();
  onTestFinished(() => stopEngine(me.home, { force: true }));
  const { endpoint, dialled, hangUp } = await silentPort();
  const nodes = [nodeAt(1, ALL_ROLES, { ...endpoint, internal_address: '192.0.2.1' })];
  const up = (fields = {}) => {
    me.write('cluster.yml', JSON.stringify({ cluster_name: 'edge', ssh_key: SSH_KEY, nodes, ...fields }));
    return me.start(['keelson', 'up', '--yes']);
  };
  const first = up();
  await dialled;
  const client = new KeelsonClient(socketTransport(me.home));
  const [{ id }] = await client.executions('edge');
  await shows(first, id);
  const ids = async () => (await client.executions('edge')).map((execution) => execution.id);
  return { me, up, first, id, ids, hangUp };
}

it('takes over a running execution, under an open console and a following command', async () => {
  const { me, first, id, ids, hangUp } = await inMidRun();
  const web = me.start(['keelson', 'console']);
  await shows(web, '#token=');
  const [origin, token] = web.seen.stdout.trim().split('/#token=');
  const statuses = new Set();
  let isBrowsing = true;
  const browsing = (async () => {
    while (isBrowsing) {
      const response = await fetch(`${origin}/v1/clusters`, {
        headers: { authorization: `Bearer ${token}` },
      });
      statuses.add(response.status);
      await Promise.all([response.text(), new Promise((resolve) => setTimeout(resolve, 30))]);
    }
  })();

  const { url, requests } = await receiver();
  const metrics = `127.0.0.1:${await freePorts(1)}`;
  const server = me.start(['keelson', 'serve', '--metrics', metrics, '--webhook', url]);
  await shows(server, 'Serving');
  expect(await runningEngine(me.home)).toMatchObject({ pid: server.child.pid, permanent: true, dormant: 0 });
  hangUp();
  const { stderr } = await first.done;
  isBrowsing = false;
  await browsing;
  expect(stderr).toMatch(/The converge of edge failed at "Plan".*unreachable/s);
  expect([await ids(), [...statuses]]).toEqual([[id], [200]]);

  await eventually(() =>
    expect(requests.map(({ message }) => message)).toMatchObject([
      {
        type: 'execution',
        detail: { executionId: id, status: 'FAILED' },
        text: expect.stringMatching(/^edge: converge FAILED\. n1/),
      },
    ]),
  );
  expect(await (await fetch(`http://${metrics}/metrics`)).text()).toContain(
    'keelson_cluster_ready{cluster="edge"} 0',
  );
  const listed = readFileSync(`/proc/${server.child.pid}/cmdline`, 'utf8');
  expect(listed + server.seen.stdout + server.seen.stderr).not.toContain('s3cret');
  expect(await me.keelson('serve')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`as process ${server.child.pid}`),
  });
});

it('after a crash, follows the execution that it resumes, and shows it to a different change that has to wait', async () => {
  const { me, up, first, id, ids, hangUp } = await inMidRun();
  process.kill((await runningEngine(me.home)).pid, 'SIGKILL');
  expect((await first.done).stderr).toContain('engine stopped');

  const again = up();
  await shows(again, 'Execution ');
  expect(again.seen.stderr).toContain(`Resuming 1 interrupted execution of edge.\nExecution ${id} `);
  expect(await ids()).toEqual([id]);

  const other = up({ reconcile: { interval: '1h' } });
  await shows(other, `| Execution ${id} `);
  hangUp();
  expect((await again.done).stderr).toContain('unreachable');
  expect((await other.done).stderr).toMatch(
    /\| .*Inspect host n1.*\| The converge of edge failed.*\nThe converge of edge failed/s,
  );
  expect(await ids()).toEqual([expect.any(String), id]);
});

describe('before it touches the home', () => {
  it.each([
    ['--metrics 9464', 'an address and a port'],
    ['--webhook hooks.example/s3cret', 'must be one URL'],
    ['--webhook http://127.0.0.1/s3cret --webhook-file hook', 'not both'],
    ['--dry-run', 'goes with --install'],
  ])('refuses %s', async (options, words) => {
    const { keelson, home } = desk();
    const { code, stderr } = await keelson('serve', ...options.split(' '));
    expect([code, stderr, existsSync(home.directory)]).toEqual([1, expect.stringContaining(words), false]);
    expect(stderr).not.toContain('s3cret');
  });

  it('prints a unit that systemd accepts, without the secret of the webhook', async ({ skip }) => {
    skip(!isInstalled('systemd-analyze'), 'systemd-analyze is not installed');
    const { start, write, directory } = desk();
    const home = join(directory, 'a "b" %z $HOME');
    const options = [
      '--install',
      '--dry-run',
      '--metrics',
      '[::1]:9464',
      '--webhook',
      'http://127.0.0.1/s3cret',
    ];
    const { stdout } = await start(['keelson', 'serve', ...options], { KEELSON_HOME: home }).done;
    expect(stdout).toContain(
      `--metrics "[::1]:9464" --webhook-file "${directory}/a \\"b\\" %%z $$HOME/webhook"\n`,
    );
    expect([stdout.includes('s3cret'), existsSync(home)]).toEqual([false, false]);

    write('keelson.service', stdout);
    const { status, stderr } = spawnSync(
      'sh',
      ['-c', 'chmod 644 keelson.service && systemd-analyze verify ./keelson.service'],
      {
        cwd: directory,
        encoding: 'utf8',
      },
    );
    expect([status, stderr]).toEqual([0, expect.not.stringContaining('keelson.service')]);
  });
});
