// Which control plane a new kubeconfig names, in a cluster with no virtual IP.
import { once } from 'node:events';
import { createServer } from 'node:https';
import { afterAll, expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { withLiveServer } from '../../../cli/kubeconfig/live-server.ts';
import { DAY_MS, issueCertificate } from '../../../shared/pki/certificates.ts';
import { activeOf } from '../../../shared/pki/cluster-keys.ts';
import { ALL_ROLES, nodeAt, specWith } from '../../support/fixtures.ts';
import { recordOf, TestHome } from '../../support/home.ts';
import { closedPort } from '../../support/loopback.ts';

const home = await TestHome.open();
afterAll(() => home.close());
const spec = specWith({ nodes: [1, 2, 3].map((number) => nodeAt(number, ALL_ROLES)) });
const urls = spec.nodes.map(({ address }) => `https://${address}:6443`);
const state = home.store.stateOf(await home.seed('edge', spec));
const serverOf = ({ kubeconfig }) => parse(kubeconfig).clusters[0].cluster.server;

it.each([
  [
    ['Ready', 'Ready', 'Ready'],
    [0, 1, 2],
  ],
  [
    ['NotReady', 'Failed', 'Ready'],
    [2, 0, 1],
  ],
  [
    ['NotReady', 'NotReady', 'NotReady'],
    [0, 1, 2],
  ],
])('has the API prefer those that were last seen alive: %j', async (states, order) => {
  for (const [index, each] of states.entries())
    await state.putNode({ ...recordOf(`n${index + 1}`), state: each });
  const issued = await home.client.kubeconfig('edge');
  expect(issued.servers).toEqual(order.map((index) => urls[index]));
  expect([serverOf(issued), (await home.client.outputs('edge')).apiServerUrl]).toEqual(
    Array(2).fill(urls[order[0]]),
  );
  expect((await home.client.kubeconfig('edge', { server: 'other' })).servers).toEqual(['https://other:6443']);
});

it('has the CLI pass over those that are off or not ready now', async () => {
  const authority = activeOf((await state.keys()).authorities.kubernetes);
  const profile = { commonName: 'api', usages: ['server'], hosts: ['127.0.0.1'] };
  const { certificate: cert, key } = await issueCertificate(authority, profile, DAY_MS);
  async function answering(status) {
    const server = createServer({ cert, key }, (_, response) => response.writeHead(status).end());
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    return `https://127.0.0.1:${server.address().port}`;
  }
  const { address, port } = await closedPort();
  const [off, unready, ready] = [`https://${address}:${port}`, await answering(500), await answering(200)];
  const issued = await home.client.kubeconfig('edge', { server: off });

  const chosen = await withLiveServer({ ...issued, servers: [off, unready, ready] });
  expect(chosen.kubeconfig).toBe(issued.kubeconfig.replace(off, ready));
  expect(chosen.config).toEqual(parse(chosen.kubeconfig));
  expect(serverOf(await withLiveServer({ ...issued, servers: [off, unready] }))).toBe(off);
});
