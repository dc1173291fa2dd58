// The built-in network's list of nodes, kept by its own script from a real API server.
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { eventually, launch } from '../../support/lab.ts';
import { apiServerSkipReason, startApiServer } from '../../support/servers/api-server.ts';

const skipReason = apiServerSkipReason();
const SCRIPT = `set -euo pipefail
source shared/host/scripts/pod-network-nodes.sh
NEWS_SECONDS=1
watch_nodes`;

describe.skipIf(skipReason)(`the list of nodes${skipReason ? ` (skipped: ${skipReason})` : ''}`, () => {
  let api;
  let kube;
  let watcher;
  let file;

  const addressed = (...addresses) => ({
    status: {
      addresses: [
        { type: 'Hostname', address: 'x' },
        ...addresses.map((address) => ({ type: 'InternalIP', address })),
      ],
    },
  });
  const add = (name, podCIDR, address, metadata = {}) =>
    kube.create('/api/v1/nodes', {
      metadata: { name, ...metadata },
      spec: { podCIDR },
      ...addressed(address),
    });
  const expectListed = (...lines) =>
    eventually(() => expect(readFileSync(file, 'utf8').trim().split('\n').sort()).toEqual(lines), 20_000);
  /** The watch of rows is the one that lasts for minutes. */
  const requests = async () =>
    (await launch('pgrep', ['-a', '-s', String(watcher.child.pid), '-x', 'curl']).done).stdout
      .trim()
      .split('\n');
  const untilQuiet = () =>
    eventually(async () => {
      const open = await requests();
      expect(open).toEqual([expect.stringContaining('as=Table')]);
      return open;
    }, 20_000);

  const FIRST = 'first 10.42.1.0/24 192.0.2.1';
  const OWN = 'own 10.42.0.0/24 192.0.2.100';

  beforeAll(async () => {
    api = await startApiServer();
    kube = await api.client();
    const folder = dirname(api.kubeconfig);
    file = join(folder, 'nodes');
    writeFileSync(join(folder, 'network.crt'), api.admin.certificate);
    writeFileSync(join(folder, 'network.key'), api.admin.key);
    await add('first', '10.42.1.0/24', '192.0.2.1');
    await add('own', '10.42.0.0/24', '198.51.100.1');
    const settings = {
      API: api.server,
      KEYS: folder,
      NODES: file,
      NODE_NAME: 'own',
      NODE_ADDRESS: '192.0.2.100',
    };
    watcher = launch('setsid', ['bash', '-c', SCRIPT], {
      env: { PATH: process.env.PATH, LC_ALL: 'C', ...settings },
    });
  });

  afterAll(async () => {
    if (watcher) process.kill(-watcher.child.pid);
    await api?.stop();
  });

  it('starts from the nodes that there are, and goes by its own address', () => expectListed(FIRST, OWN));

  it('reads no whole Node while kubelets only report', async () => {
    const before = await untilQuiet();
    for (const name of ['first', 'own', 'first'])
      await kube.patch(`/api/v1/nodes/${name}/status`, {
        status: { nodeInfo: { bootID: crypto.randomUUID() } },
      });
    await new Promise((resolve) => setTimeout(resolve, 500));
    expect(await requests()).toEqual(before);
  });

  it('hears of a node that gets its range later, of a new address, and of a removal', async () => {
    await add('late', undefined, '192.0.2.2');
    await untilQuiet();
    await kube.patch('/api/v1/nodes/late', { spec: { podCIDR: '10.42.2.0/24' } });
    await expectListed(FIRST, 'late 10.42.2.0/24 192.0.2.2', OWN);

    await untilQuiet();
    await kube.patch('/api/v1/nodes/late/status', addressed('192.0.2.22', '192.0.2.2'));
    await expectListed(FIRST, 'late 10.42.2.0/24 192.0.2.22', OWN);

    await untilQuiet();
    await kube.delete('/api/v1/nodes/late');
    await expectListed(FIRST, OWN);
  });

  it('takes no text in a Node for one of its fields', async () => {
    const forged =
      '"},"metadata":{"name":"first","resourceVersion":"9999999"},"spec":{"podCIDR":"10.42.9.0/24"},"daemonEndpoints":{';
    const annotations = { name: 'first', podCIDR: '10.42.9.0/24', resourceVersion: '9999999', spec: forged };
    await add('odd', '10.42.3.0/24', '192.0.2.3', { annotations });
    await expectListed(FIRST, 'odd 10.42.3.0/24 192.0.2.3', OWN);

    await untilQuiet();
    const { status } = addressed('192.0.2.33');
    await kube.patch('/api/v1/nodes/odd/status', {
      status: { ...status, nodeInfo: { kubeletVersion: `v","192.0.2.3${forged}` } },
    });
    await expectListed(FIRST, 'odd 10.42.3.0/24 192.0.2.33', OWN);

    await add('unaddressed', '10.42.4.0/24', '$(reboot)');
    await kube.delete('/api/v1/nodes/odd');
    await expectListed(FIRST, OWN);
  });

  it('lists again after a broken watch, and so learns what it missed', async () => {
    const [request] = await untilQuiet();
    const pid = Number.parseInt(request, 10);
    process.kill(pid, 'SIGSTOP');
    await kube.delete('/api/v1/nodes/first');
    process.kill(pid, 'SIGKILL');
    await expectListed(OWN);
  });
});
