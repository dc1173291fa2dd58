import { X509Certificate } from 'node:crypto';
import { afterAll, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { ARP, BGP, NODES, VIP, variablesOf } from '../../shared/parts/kube-vip/fixtures.ts';
import { generationOf, specWith } from '../../support/fixtures.ts';
import { TestHome } from '../../support/home.ts';

const home = await TestHome.open();
const { client } = home;
afterAll(() => home.close());

const serverOf = async (name: string, request = {}): Promise<string> =>
  (await client.kubeconfig(name, request)).config.clusters[0].cluster.server;

describe('rendering kube-vip', () => {
  it('gives the Pod as an object and as YAML', async () => {
    const { node, pod, yaml, rbac } = await client.kubeVip.render({
      spec: { nodes: NODES, kubeVip: ARP },
      node: 'n2',
    });
    expect([node, variablesOf(pod).address]).toEqual(['n2', VIP]);
    expect(parse(yaml)).toEqual(pod);
    expect(rbac.map(({ kind }) => kind)).toEqual(['Role', 'RoleBinding']);
  });

  it.for([{ file: import.meta.filename }, { env: 'PATH' }])(
    'resolves no reference: %j',
    async (reference) => {
      const spec = {
        ...BGP,
        bgp_router_id: '10.0.0.1',
        bgp_peer_address: '192.0.2.253',
        bgp_peer_pass: reference,
      };
      await expect(client.kubeVip.render({ spec })).rejects.toThrow('resolves no references');
    },
  );
});

describe('a kubeconfig', async () => {
  await home.seed('plain', specWith());

  it("is valid for as long as was asked, and is on record under the caller's name whatever its type", async () => {
    await home.seed('audited', specWith());
    const issued = await client.kubeconfig('audited', { type: 'worker', nodeName: 'n2', ttlSeconds: 600 });
    expect(parse(issued.kubeconfig)).toEqual(issued.config);
    const certificate = new X509Certificate(atob(issued.config.users[0].user['client-certificate-data']));
    expect(certificate.subject).toBe('O=system:nodes\nCN=system:node:n2');
    // A certificate starts an hour early.
    expect(Math.round((Date.parse(certificate.validTo) - Date.parse(certificate.validFrom)) / 60_000)).toBe(
      70,
    );
    expect(
      await home.services.table.all({ pk: 'AUDIT#audited' }, { name: 'item', shape: z.unknown() }),
    ).toMatchObject([
      { action: 'kubeconfig', by: 'alice', detail: expect.stringContaining('as system:node:n2') },
    ]);
  });

  it('points at the virtual IP once a run has applied it', async () => {
    await home.seed('applied', specWith({ kube_vip: ARP }));
    expect(await serverOf('applied')).toBe(`https://${VIP}:6443`);
    const pending = await home.seed('pending', specWith(), { generation: 2 });
    await home.store.stateOf(pending).putGeneration(2, generationOf(specWith({ kube_vip: ARP })));
    expect(await serverOf('pending')).toBe('https://192.0.2.1:6443');
  });

  it.for([
    ['https://api.example.com', 'https://api.example.com'],
    ['api.example.com', 'https://api.example.com:6443'],
    ['2001:db8::1', 'https://[2001:db8::1]:6443'],
  ])('takes %s for the server', async ([server, url]) => {
    expect(await serverOf('plain', { server })).toBe(url);
  });

  it.for([
    [{ type: 'worker' }, 400],
    [{ nodeName: 'n1' }, 400],
    [{ type: 'root' }, 400],
    [{ server: 'http://api.example.com' }, 400],
    [{ type: 'worker', nodeName: 'n9' }, 404],
  ])('is refused for %j', async ([request, status]) => {
    await expect(client.kubeconfig('plain', request)).rejects.toMatchObject({ status });
  });

  it('is refused for a cluster that Keelson did not build', async () => {
    const linked = await home.seed('linked', specWith(), { generation: 2 });
    const spec = specWith({ nodes: [], agent: { externally_managed: true } });
    await home.store.stateOf(linked).putGeneration(2, generationOf(spec));
    await expect(client.kubeconfig('linked')).rejects.toMatchObject({ status: 409, code: 'Linked' });
  });
});
