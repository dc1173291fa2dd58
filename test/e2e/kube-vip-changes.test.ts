import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import {
  CONTROL_PLANES,
  describeWithKubeVip,
  holdersOf,
  longestGap,
} from '../shared/parts/kube-vip/virtual-ip.ts';
import { on } from '../support/lab.ts';
import { publishKubeVip } from '../support/upstream/supplied-programs.ts';

const VIP = '10.77.0.200';
const NEXT_VIP = '10.77.0.201';
const NAME = 'api.lab.test';

const onEach = (script) => Promise.all(CONTROL_PLANES.map((host) => on(host, script)));
const countKubeVips = async () => (await onEach('pgrep -cx kube-vip || true')).map(Number).sort();

describeWithKubeVip('the real kube-vip, on a running cluster', (world) => {
  it('is added', async () => {
    const { me } = world;
    await me.up();
    me.spec.kube_vip = { address: VIP, vip_arp: true, cp_enable: true, image: await publishKubeVip() };
    await me.up();
    expect(await me.kubectl('cluster-info')).toContain(`https://${VIP}:6443`);
    expect(await holdersOf(VIP)).toHaveLength(1);
  });

  it('is on another node whenever an API server stops for a change', async ({ annotate }) => {
    const { me } = world;
    const hook = `[Service]\nExecStopPost=/bin/sh -c 'ip address >/run/addresses-at-stop'`;
    const folder = '/run/systemd/system/kube-apiserver.service.d';
    await onEach(`mkdir ${folder}; cat >${folder}/note.conf <<'END'\n${hook}\nEND`);
    me.spec.services['kube-api'] = { extra_args: { 'event-ttl': '2h' } };
    await annotate(`gap while every API server restarts: ${await longestGap(me, () => me.up())} s`);
    for (const addresses of await onEach('cat /run/addresses-at-stop')) expect(addresses).not.toContain(VIP);
  });

  it('stops a change that cannot start at the first control plane, and keeps the address up', async () => {
    const { me, lab } = world;
    // Long enough for the kubelet to clear the old pod away, and try the new one.
    const broken = { image: `${lab.registry}/absent:v1.2.3`, timeout: '40s' };
    const { code, stderr } = await me.tryUp((spec) => Object.assign(spec.kube_vip, broken));
    expect(stderr).toMatch(/kube-vip is not running after 40 s.*(ErrImagePull|ImagePullBackOff)/s);
    expect(code).toBe(1);
    expect(await countKubeVips()).toEqual([0, 1, 1]);
    await me.kubectl('get', 'nodes');
  });

  it('moves to another address, given by name, and leaves the old one on no host', async () => {
    const { me } = world;
    await onEach(`echo '${NEXT_VIP} ${NAME}' >>/etc/hosts`);
    me.spec.kube_vip.address = NAME;
    await me.up();
    expect(readFileSync(me.kubeconfig, 'utf8')).toContain(`https://${NAME}:6443`);
    // Only the hosts know the name.
    const server = [`--server=https://${NEXT_VIP}:6443`, `--tls-server-name=${NAME}`];
    expect(await me.readyNodes(...server)).toEqual(CONTROL_PLANES);
    expect(await holdersOf(VIP)).toEqual([]);
  });

  it('is removed', async () => {
    const { me } = world;
    delete me.spec.kube_vip;
    await me.up();
    expect(await countKubeVips()).toEqual([0, 0, 0]);
    expect(await holdersOf(NEXT_VIP)).toEqual([]);
    expect(await me.readyNodes()).toEqual(CONTROL_PLANES);
    await me.expectNoChanges();
  });
});
