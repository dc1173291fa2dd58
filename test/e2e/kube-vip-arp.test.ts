import { expect, it } from 'vitest';
import { powerOff, powerOn } from '../../infra/lab/index.ts';
import {
  CONTROL_PLANES,
  describeWithKubeVip,
  expectNothingRefused,
  expectWebAt,
  holdersOf,
  loadBalancer,
  longestGap,
} from '../shared/parts/kube-vip/virtual-ip.ts';
import { deployWeb } from '../support/cluster/workloads.ts';
import { eventually, on, succeeded } from '../support/lab.ts';
import { publishKubeVip } from '../support/upstream/supplied-programs.ts';

const VIP = '10.77.0.200';
const SERVICE_IP = '10.77.0.210';

describeWithKubeVip('the real kube-vip, by ARP', (world) => {
  it('holds the address of a new cluster on one control plane', async () => {
    const { me } = world;
    const image = await publishKubeVip();
    me.spec.kube_vip = { address: VIP, vip_arp: true, cp_enable: true, svc_enable: true, image };
    await me.up();
    expect(await me.kubectl('cluster-info')).toContain(`https://${VIP}:6443`);
    expect(await me.readyNodes()).toEqual(CONTROL_PLANES);
    expect(await holdersOf(VIP)).toHaveLength(1);
    await me.expectNoChanges();
  });

  it("announces a LoadBalancer Service's address, and is refused nothing", async () => {
    const { me, lab } = world;
    await deployWeb(me, lab.images.busybox, 'c1', 'c2');
    await me.apply(loadBalancer(SERVICE_IP));
    await expectWebAt(me, SERVICE_IP);
    await expectNothingRefused();
  });

  it.for([1, 2, 3])('answers kubectl again after its holder is powered off (%i)', async (_, { annotate }) => {
    const { me } = world;
    const [holder] = await holdersOf(VIP);
    await annotate(`gap without ${holder}: ${await longestGap(me, () => powerOff(holder))} s`);
    const others = CONTROL_PLANES.filter((host) => host !== holder);
    expect(await holdersOf(VIP, others)).toHaveLength(1);

    await powerOn(holder);
    const server = `https://${world.addressOf(holder)}:6443`;
    await eventually(() => me.kubectl('--server', server, 'get', '--raw', '/readyz'));
    await eventually(() => on(holder, 'pgrep -x kube-vip'));
  });

  it("puts back its holder's deleted manifest at the next reconcile", async () => {
    const [holder] = await holdersOf(VIP);
    await on(holder, 'rm /etc/keelson/manifests/kube-vip.yaml');
    await eventually(() => on(holder, '! pgrep -x kube-vip'));
    succeeded(await world.me.keelson('reconcile', 'lab'));
    await on(holder, 'pgrep -x kube-vip');
    expect(await holdersOf(VIP)).toHaveLength(1);
  });

  it('leaves no address behind when the cluster is destroyed', async () => {
    await eventually(async () => expect(await holdersOf(SERVICE_IP)).toHaveLength(1));
    succeeded(await world.me.keelson('destroy', 'lab', '--yes'));
    expect([...(await holdersOf(VIP)), ...(await holdersOf(SERVICE_IP))]).toEqual([]);
  });
});
