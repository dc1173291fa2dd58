import { afterAll, expect, it } from 'vitest';
import { powerOff, powerOn } from '../../infra/lab/index.ts';
import {
  CONTROL_PLANES,
  describeWithKubeVip,
  expectNothingRefused,
  expectWebAt,
  holdersOf,
  loadBalancer,
} from '../shared/parts/kube-vip/virtual-ip.ts';
import { everythingWritten, placesHolding } from '../support/cluster/secret-search.ts';
import { deployWeb } from '../support/cluster/workloads.ts';
import { eventually, on, succeeded } from '../support/lab.ts';
import { publishKubeVip } from '../support/upstream/supplied-programs.ts';
import { startBird } from './bird.ts';

const VIP = '198.51.100.10';
const SERVICE_IP = '198.51.100.20';
const PASSWORD = 'md5$$(address)/key';

describeWithKubeVip('the real kube-vip, by BGP', (world) => {
  let peer;
  afterAll(() => peer?.stop());
  const expectRoutesTo = (hosts) =>
    eventually(async () => expect(await peer.nextHops(VIP)).toEqual(hosts.map(world.addressOf)));

  it('fails with the cause while no peer answers', async () => {
    const { me, lab } = world;
    // Only a control plane that is no etcd member can be removed.
    for (const node of me.spec.nodes.slice(1)) node.role = ['controlplane', 'worker'];
    me.spec.kube_vip = {
      address: VIP,
      bgp_enable: true,
      cp_enable: true,
      svc_enable: true,
      bgp_peers: [`${lab.gateway}:65001:${PASSWORD}`],
      image: await publishKubeVip(),
    };
    const { code, stderr } = await me.tryUp((spec) => Object.assign(spec.kube_vip, { timeout: '20s' }));
    expect(stderr).toContain('kube-vip has no session with any BGP peer');
    expect(code).toBe(1);
  });

  it('gives the peer a route through each control plane', async () => {
    const { me, lab } = world;
    peer = await startBird(lab, { routerAs: 65001, hostAs: 65000, password: PASSWORD });
    await me.up();
    await expectRoutesTo(CONTROL_PLANES);
    expect(await me.kubectl('cluster-info')).toContain(VIP);
  });

  it("announces a LoadBalancer Service's address", async () => {
    const { me, lab } = world;
    await deployWeb(me, lab.images.busybox, 'c1', 'c2');
    await me.apply(loadBalancer(SERVICE_IP));
    await expectWebAt(me, SERVICE_IP);
    await expectNothingRefused();
  });

  it("loses a dead node's route", async ({ annotate }) => {
    const since = Date.now();
    await powerOff('c3');
    await expectRoutesTo(['c1', 'c2']);
    await annotate(`route withdrawn after ${(Date.now() - since) / 1000} s`);
    await world.me.kubectl('get', 'nodes');
    await powerOn('c3');
    await expectRoutesTo(CONTROL_PLANES);
  });

  it('leaves neither route nor address of a control plane that is removed', async () => {
    const { me } = world;
    expect(await holdersOf(VIP)).toEqual(CONTROL_PLANES);
    me.spec.nodes.pop();
    await me.up('--confirm', `c3@${(await me.json('status', 'lab')).generation}`);
    await expectRoutesTo(['c1', 'c2']);
    expect(await holdersOf(VIP)).toEqual(['c1', 'c2']);
  });

  it('announces from one control plane only, with an election', async () => {
    const { me } = world;
    Object.assign(me.spec.kube_vip, { vip_leader_election: true, svc_election: true, bgp_hold_time: 9 });
    await me.up();
    const holders = await holdersOf(VIP);
    expect(holders).toHaveLength(1);
    await expectRoutesTo(holders);
    await expectWebAt(me, SERVICE_IP);
    await expectNothingRefused(['c1', 'c2']);
  });

  it('has shown its password in no output, log or history', async () => {
    expect(await on('c1', 'cat /etc/keelson/manifests/kube-vip.yaml')).toContain('(address)/key');
    expect(placesHolding(await everythingWritten(world.me, []), ['(address)/key'])).toEqual([]);
  });

  it('leaves neither route nor address when it is removed', async () => {
    const { me } = world;
    delete me.spec.kube_vip;
    await me.up();
    await expectRoutesTo([]);
    expect([...(await holdersOf(VIP)), ...(await holdersOf(SERVICE_IP))]).toEqual([]);
    succeeded(await me.tryKubectl('get', 'nodes'));
  });
});
