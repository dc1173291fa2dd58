import { copyFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { stopEngine } from '../../infra/embedded/launcher.ts';
import { powerOff, powerOn, rebuildHost } from '../../infra/lab/index.ts';
import { createAuthority, DAY_MS, issueCertificate } from '../../shared/pki/certificates.ts';
import {
  confirming,
  etcdctl,
  readSecret,
  restore,
  rotate,
  setSecret,
  tryRestore,
} from '../support/cluster/operations.ts';
import { everythingWritten, placesHolding } from '../support/cluster/secret-search.ts';
import { deployWeb, expectWebAnswers, restartedDuring } from '../support/cluster/workloads.ts';
import { describeInLab, eventually, on, succeeded } from '../support/lab.ts';
import { LAB_NETWORK } from '../support/servers/daemon.ts';
import { startS3Server } from '../support/servers/s3-server.ts';

const FOLDER = '/var/lib/keelson/snapshots';
const ETCD_HOSTS = ['e1', 'e2', 'e3'];

describeInLab('backups', { controlPlanes: 1, etcd: 3, workers: 0 }, (world) => {
  let s3;
  let ca;
  let recoveryKey;
  const etcd = () => world.me.spec.services.etcd;
  const scheduledOn = async (host) =>
    (await on(host, `ls ${FOLDER}`)).split('\n').filter((name) => /^\d/.test(name));
  const inS3 = async () =>
    [...(await s3.request('GET', '/backups')).matchAll(/<Key>([^<]+)/g)].map((match) => match[1]);
  const revision = async () =>
    Number(
      await world.me
        .kubectl('get', '--raw=/api/v1/secrets')
        .then((list) => JSON.parse(list).metadata.resourceVersion),
    );

  beforeAll(async () => {
    ca = await createAuthority('storage');
    const pair = await issueCertificate(
      ca,
      { commonName: 's3', usages: ['server'], hosts: [LAB_NETWORK.address] },
      DAY_MS,
    );
    s3 = await startS3Server(LAB_NETWORK, { ca: ca.certificate, pair });
  });
  afterAll(() => s3?.stop());

  it('are saved by the hosts alone, and kept while S3 refuses them', async () => {
    const { me, lab } = world;
    const s3backupconfig = {
      endpoint: s3.url,
      bucket_name: 'backups',
      region: s3.region,
      folder: 'site é',
      access_key: s3.accessKey,
      secret_key: s3.secretKey,
      custom_ca: ca.certificate,
    };
    me.spec.services.etcd = { creation: '5s', backup_config: { retention: 2, s3backupconfig } };
    await me.up();
    await setSecret(me, 'first');
    await deployWeb(me, lab.images.busybox, 'c1', 'c1');
    await eventually(async () =>
      expect((await me.keelson('plan', ...me.file())).stdout).toMatch(
        /BackupStale.*reached S3.*404 NoSuchBucket/s,
      ),
    );

    await stopEngine(me.home, { force: true });
    await s3.createBucket('backups');
    const fromFirst = async () => (await inS3()).filter((key) => key.endsWith('_e1.backup'));
    await eventually(async () => expect(await fromFirst()).toHaveLength(2));
    const [oldest] = await fromFirst();
    expect(oldest).toMatch(/^site é\/lab\/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ_e1\.backup$/);
    await eventually(async () => expect(await fromFirst()).not.toContain(oldest));
  });

  it('keep the last good ones while no new one can be saved', async () => {
    await on('e3', 'systemctl stop etcd');
    await eventually(() => on('e3', `grep -q 'is down' ${FOLDER}/.error`));
    const kept = await scheduledOn('e3');
    await on('e3', '! systemctl start keelson-backup');
    expect(kept).toHaveLength(2);
    expect(await scheduledOn('e3')).toEqual(kept);
    await on('e3', 'systemctl start etcd');
  });

  it('change their settings with no restart, and are saved on demand under a name that is used once', async () => {
    const { me } = world;
    delete etcd().creation;
    expect(await restartedDuring(['c1', ...ETCD_HOSTS], () => me.up())).toEqual([]);
    const { snapshots } = await me.json('snapshot', 'save', 'lab', '--snapshot', 'good');
    expect(snapshots).toMatchObject([{ name: 'good', hosts: ETCD_HOSTS, inS3: true }]);
    expect((await me.keelson('snapshot', 'save', 'lab', '--snapshot', 'good')).stderr).toContain(
      'already is',
    );
    expect(succeeded(await me.keelson('snapshot', 'list', 'lab'))).toMatch(/^good .* e1, e2, e3, S3$/m);
    expect(succeeded(await me.keelson('status', 'lab'))).toContain('RecoveryKeyNotTaken');
    recoveryKey = succeeded(await me.keelson('snapshot', 'key', 'lab'));
    expect(succeeded(await me.keelson('status', 'lab'))).not.toContain('RecoveryKeyNotTaken');
  });

  it('stop nothing for a restore that is unconfirmed, unknown or damaged', async () => {
    const { me } = world;
    await on(
      'e1',
      `cd ${FOLDER}; cp good.backup bad.backup; printf damage | dd of=bad.backup bs=1 seek=30000 conv=notrunc`,
    );
    const confirmed = await confirming(me, 'cluster/lab');
    const restarted = await restartedDuring(['c1', ...ETCD_HOSTS], async () => {
      expect((await tryRestore(me, 'good')).stderr).toContain('--confirm cluster/lab@');
      expect((await tryRestore(me, 'nothing', ...confirmed)).stderr).toMatch(/The newest are: bad, good/);
      expect((await tryRestore(me, 'bad', ...confirmed)).stderr).toContain('is damaged');
    });
    expect(restarted).toEqual([]);
  });

  it('restore in place across a change of the encryption key, having saved the present data', async () => {
    const { me } = world;
    await me.up();
    await rotate(me, 'encryption-key');
    await setSecret(me, 'second');
    const before = await revision();
    expect(await restore(me, 'good')).toMatch(/its data is saved as before-restore-\S+_e2/);
    expect(await readSecret(me)).toBe('first');
    expect(await revision()).toBeGreaterThan(before);
    expect((await etcdctl('e2', 'member list')).match(/, false$/gm)).toHaveLength(3);
    await expectWebAnswers(me);
    await me.expectNoChanges();
    expect((await me.json('status', 'lab')).repair).toMatchObject({
      state: 'Suspended',
      suspension: { restored: 'good' },
    });
    expect((await me.json('resume', 'lab')).state).toBe('Active');
  });

  it('restore after lost quorum, here from the data that the last restore set aside', async () => {
    const { me } = world;
    const { name } = (await me.json('snapshot', 'list', 'lab')).find((each) =>
      /^before-restore.*e2$/.test(each.name),
    );
    await Promise.all(['e1', 'e3'].map((host) => powerOff(host)));
    me.spec.nodes = me.spec.nodes.filter((node) => ['c1', 'e2'].includes(node.hostname_override));
    const before = await confirming(me, 'e1', 'e3');
    await restore(me, name, ...me.file(), ...before);
    expect(await readSecret(me)).toBe('second');
    expect(await me.kubectl('get', 'nodes', '-o=name')).toBe('node/c1\nnode/e2');
    await me.expectNoChanges();
  });

  it('come back from S3 and the recovery key alone, onto wiped hosts', async () => {
    const { me } = world;
    succeeded(await me.keelson('snapshot', 'save', 'lab'));
    const secrets = [recoveryKey.split('.')[2], s3.secretKey];
    me.transcript = me.transcript.filter((output) => output.trim() !== recoveryKey);
    expect(placesHolding(await everythingWritten(me, ['e2']), secrets)).toEqual([]);

    const heir = world.newOperator(me.spec);
    copyFileSync(me.kubeconfig, heir.kubeconfig);
    await me.dispose();
    await Promise.all([rebuildHost('c1'), powerOff('e2'), rebuildHost('e3').then(() => powerOn('e3'))]);
    heir.spec.nodes = world.labSpec().nodes.filter((node) => ['c1', 'e3'].includes(node.hostname_override));

    heir.env.KEELSON_RECOVERY_KEY = recoveryKey.replace(/.{8}$/, 'mistyped');
    expect((await tryRestore(heir, 'latest', ...heir.file())).stderr).toContain('does not open');
    await on('c1', 'test ! -e /var/lib/keelson');
    const keyFile = heir.write('recovery-key', `${recoveryKey}\r\n`);
    expect(
      succeeded(await tryRestore(heir, 'latest', ...heir.file(), '--recovery-key-file', keyFile)),
    ).toContain('from manual-');
    expect(await readSecret(heir)).toBe('second');
    expect(await heir.readyNodes()).toEqual(['c1', 'e3']);
    await expectWebAnswers(heir);
    await heir.expectNoChanges();
    world.me = heir;
  });

  it('give a new home a cluster whose hosts still run', async () => {
    const { me } = world;
    const heir = world.newOperator(me.spec);
    heir.env.KEELSON_RECOVERY_KEY = recoveryKey;
    succeeded(await tryRestore(heir, 'latest', ...heir.file(), '--confirm', 'cluster/lab@0'));
    expect(await readSecret(me)).toBe('second');
    await heir.expectNoChanges();
    expect((await me.tryUp()).stderr).toMatch(/older than the host|Another home/);
  });
});
