import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { sha256 } from '../../shared/base/digest.ts';
import { call } from '../../shared/base/shell.ts';
import { yaml } from '../../shared/base/yaml.ts';
import { createAuthority, DAY_MS, issueCertificate } from '../../shared/pki/certificates.ts';
import { confirming, readSecret, setSecret } from '../support/cluster/operations.ts';
import { addedSince, footprint, pod } from '../support/cluster/workloads.ts';
import { describeInLab, eventually, LocalOperator, on, succeeded } from '../support/lab.ts';

const SERVING = 'cat /etc/keelson/kube-scheduler/scheduler.crt';
const configMap = (name) => yaml({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } });

/** An RSA intermediate with a PKCS#1 key, under the names that RKE gives its CA. */
function writeCompanyCa(folder) {
  mkdirSync(folder);
  const openssl = (command) => execFileSync('openssl', command.split(' '), { cwd: folder, stdio: 'pipe' });
  openssl('req -x509 -newkey rsa:2048 -nodes -subj /CN=root -days 999 -keyout root.key -out root.pem');
  openssl('genrsa -traditional -out kube-ca-key.pem 2048');
  openssl(
    'req -x509 -key kube-ca-key.pem -subj /CN=company -days 999 -CA root.pem -CAkey root.key -out kube-ca.pem',
  );
}

describeInLab("RKE's settings", { controlPlanes: 1, workers: 1 }, (world) => {
  let before;

  it('builds with a company CA, a prefix, add-ons and DNS options, and logs in with a certificate alone', async () => {
    const { me, lab } = world;
    const keygen = (...args) => execFileSync('ssh-keygen', ['-q', ...args], { cwd: me.directory });
    keygen('-t', 'ed25519', '-N', '', '-f', 'ca');
    for (const [index, type] of ['rsa', 'ed25519'].entries()) {
      const node = me.spec.nodes[index];
      keygen('-t', type, '-N', '', '-f', type);
      keygen('-s', 'ca', '-I', 'test', '-n', node.user, `${type}.pub`);
      const trusted = `cert-authority ${readFileSync(join(me.directory, 'ca.pub'), 'utf8')}`;
      await on(node.hostname_override, `${call('echo', trusted)} >>~${node.user}/.ssh/authorized_keys`);
      Object.assign(node, { ssh_key_path: type, ssh_cert_path: `${type}-cert.pub` });
    }
    const uncertified = await me.tryUp((spec) => delete spec.nodes[1].ssh_cert_path);
    expect(uncertified.stderr).toMatch(/w1 .*refused the SSH key/);

    before = await footprint('c1');
    writeCompanyCa(join(me.directory, 'cluster_certs'));
    me.write('included.yaml', configMap('included'));
    writeFileSync(join(lab.mirrorDirectory, 'fetched.yaml'), configMap('fetched'));
    Object.assign(me.spec, {
      custom_certs: true,
      prefix_path: '/srv/rke',
      addons: configMap('inline'),
      addons_include: ['included.yaml', `${lab.mirror}/fetched.yaml`],
      dns: {
        stubdomains: { 'corp.example': ['10.43.0.10'] },
        reversecidrs: ['10.42.0.0/16', '10.43.0.0/16'],
      },
    });
    me.spec.services.etcd = { uid: 52_034, gid: 52_034 };
    await me.up();
    expect(await on('c1', 'ps -o uid=,gid= -C etcd')).toMatch(/^52034 +52034$/);

    expect(await me.kubectl('get', '-n', 'kube-system', 'configmaps')).toMatch(
      /fetched[\s\S]*included[\s\S]*inline/,
    );
    expect(
      await on('c1', 'openssl x509 -noout -issuer -in /etc/keelson/kube-apiserver/apiserver.crt'),
    ).toContain('company');
    await on('c1', 'test -d /srv/rke/var/lib/etcd/member -a -d /srv/rke/var/lib/kubelet/pods');
    await me.apply(pod('lookup', 'w1', lab.images.busybox, 'sleep 1000'));
    await eventually(async () =>
      expect(await me.kubectl('exec', 'lookup', '--', 'nslookup', '10.43.0.1')).toContain(
        'kubernetes.default',
      ),
    );
    await me.expectNoChanges();

    const outputs = await me.json('outputs', 'lab');
    expect(outputs).toMatchObject({ inactiveHosts: [], rkeClusterYaml: expect.stringContaining('/srv/rke') });
    expect(JSON.stringify([outputs.certificates, outputs.rkeState, outputs.rkeClusterYaml])).not.toContain(
      'PRIVATE KEY',
    );
  });

  it('repairs an add-on, and prunes only what is confirmed', async () => {
    const { me } = world;
    await me.kubectl('delete', '-n', 'kube-system', 'configmap/fetched');
    succeeded(await me.keelson('reconcile', 'lab'));
    await me.kubectl('get', '-n', 'kube-system', 'configmap/fetched');

    me.write('included.yaml', '\n');
    expect((await me.tryUp()).stderr).toContain('it is empty');
    me.write('included.yaml', configMap('included'));
    me.spec.addons = '';
    expect((await me.tryUp()).stderr).toContain('--confirm spec/addons@');
    await me.up(...(await confirming(me, 'spec/addons')));
    expect(await me.kubectl('get', '-n', 'kube-system', 'configmaps')).not.toContain('inline');
  });

  it('copies what the spec needs into a mirror', async () => {
    const { me, lab } = world;
    const output = join(me.directory, 'mirror');
    const { files, images } = await me.json('artifacts', ...me.file(), '--from', lab.mirror, '-o', output);
    const mirrored = files.filter(({ path }) => path);
    expect(mirrored.map(({ path }) => path.split('/').at(-1))).toEqual(
      expect.arrayContaining(['kube-apiserver', 'kubelet.sha256', 'SHA256SUMS']),
    );
    for (const file of mirrored) {
      expect(sha256(readFileSync(join(output, file.path)))).toBe(file.sha256);
      expect(existsSync(join(lab.mirrorDirectory, file.path))).toBe(true);
    }
    expect(images).toContainEqual({
      source: expect.stringContaining('/coredns/coredns:v'),
      target: lab.images.coredns,
    });
  });

  it('rotates and restores once, as the spec asks', async () => {
    const { me } = world;
    const first = await on('c1', SERVING);
    me.spec.rotate_certificates = { services: ['kube-scheduler'] };
    await me.up();
    const second = await on('c1', SERVING);
    expect(second).not.toBe(first);

    await setSecret(me, 'kept');
    succeeded(await me.keelson('snapshot', 'save', 'lab', '--snapshot', 'good'));
    await setSecret(me, 'spoilt');
    me.spec.restore = { restore: true, snapshot_name: 'good' };
    expect((await me.tryUp()).stderr).toContain('--confirm cluster/lab@');
    await me.up(...(await confirming(me, 'cluster/lab')));
    expect(await readSecret(me)).toBe('kept');

    await setSecret(me, 'later');
    await me.up();
    expect([await readSecret(me), await on('c1', SERVING)]).toEqual(['later', second]);
  });

  it('leaves nothing under the prefix but empty folders', async () => {
    succeeded(await world.me.keelson('destroy', 'lab', '--yes'));
    expect(
      (await addedSince('c1', before)).filter((entry) => !/\/srv\/rke(\/var(\/lib)?)?$/.test(entry)),
    ).toEqual([]);
  });

  it('builds on an external etcd, and says that it does not back that up', async () => {
    const address = world.addressOf('w1');
    const authority = await createAuthority('theirs');
    const pair = await issueCertificate(
      authority,
      { commonName: 'etcd', usages: ['server', 'client'], hosts: [address] },
      DAY_MS,
    );
    const { mirror, versions } = world.lab;
    const url = `https://${address}:2379`;
    await on(
      'w1',
      `mkdir /srv/etcd && cd /srv/etcd
      curl -fsS ${mirror}/github.com/etcd-io/etcd/releases/download/v${versions.etcd}/etcd-v${versions.etcd}-linux-$(dpkg --print-architecture).tar.gz | tar -xz --strip-components 1
      ${call('echo', authority.certificate)} >ca; ${call('echo', pair.certificate)} >cert; ${call('echo', pair.key)} >key
      systemd-run --same-dir ./etcd --listen-client-urls ${url} --advertise-client-urls ${url} --client-cert-auth --trusted-ca-file ca --cert-file cert --key-file key`,
    );
    const me = world.newOperator();
    me.spec.nodes = [{ ...me.spec.nodes[0], role: ['controlplane', 'worker'] }];
    me.spec.services.etcd = {
      external_urls: [url],
      path: '/edge',
      ca_cert: authority.certificate,
      cert: pair.certificate,
      key: pair.key,
    };
    await me.up();

    expect(
      await on(
        'w1',
        `cd /srv/etcd && ./etcdctl --endpoints ${url} --cacert ca --cert cert --key key get --keys-only --prefix /edge/minions`,
      ),
    ).toContain('/edge/minions/c1');
    await me.expectNoChanges();
    expect((await me.keelson('snapshot', 'save', 'lab')).stderr).toContain(
      'does not back up or restore an external etcd',
    );
  });
});

describeInLab('a spec with dind', { controlPlanes: 1, workers: 0 }, () => {
  it('is built in the lab, under its own names', async () => {
    const outside = new LocalOperator({
      cluster_name: 'local',
      dind: true,
      nodes: [{ address: 'one', user: 'docker', role: ['etcd', 'controlplane', 'worker'] }],
    });
    // Without a home of its own, it uses the lab's, which goes with the lab.
    outside.env.KEELSON_HOME = '';
    onTestFinished(async () => {
      await outside.keelson('lab', 'down');
      await outside.dispose();
    });
    expect(succeeded(await outside.tryUp())).toContain('local is up: 1 of 1 node is Ready');
    expect(succeeded(await outside.keelson('lab', 'exec', '--', 'keelson', 'status', 'local'))).toMatch(
      /one .*Ready/,
    );
  });
});
