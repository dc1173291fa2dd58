// Several people and a pipeline, with a token each and no home, around one cluster in a shared home.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { describeInLab, eventually, on, succeeded } from '../support/lab.ts';

const FORBIDDEN = { code: 1, stderr: expect.stringMatching(/forbidden/i) };
const refusal = (words) => ({ code: 1, stderr: expect.stringContaining(words) });

describeInLab('a shared home', { controlPlanes: 1, workers: 0 }, (world) => {
  const people = {};
  let serve;
  let lastAllowedAt;

  async function enrol(name, ...grant) {
    const { me, lab } = world;
    const person = world.newOperator({ ...me.spec, labels: { team: 'shop' } });
    const token = succeeded(await me.keelson('token', 'create', name));
    person.env = {
      KEELSON_URL: `https://${lab.gateway}:7444`,
      KEELSON_TOKEN: token,
      XDG_CACHE_HOME: person.directory,
    };
    succeeded(await me.keelson('grant', 'add', name, ...grant));
    people[name] = person;
  }
  const issue = (person, ...flags) =>
    person.keelson('kubeconfig', 'lab', '--output', person.kubeconfig, ...flags);
  const runPod = (person, name, ...flags) =>
    person.tryKubectl('run', name, `--image=${world.lab.images.busybox}`, ...flags, '--', 'sleep', '1d');

  beforeAll(async () => {
    serve = world.me.start('serve', '--listen', `${world.lab.gateway}:7444`, '--tick', '24h');
    await eventually(() => expect(serve.seen.stderr).toContain('Serving'));
    const shop = ['--selector', 'team=shop'];
    await Promise.all([
      enrol('ci', '--role', 'operator', ...shop),
      enrol('lead', '--role', 'operator', ...shop),
      enrol('reader', '--role', 'user', ...shop),
      enrol('dev', '--role', 'user', ...shop, '--max-role', 'edit', '--namespace', 'shop'),
      enrol('leaver', '--role', 'user', ...shop),
      enrol('rival', '--role', 'admin', '--selector', 'team=pay'),
    ]);
  });
  afterAll(() => {
    serve.child.kill();
    return serve.done;
  });

  it('lets one caller build a cluster and another change it, and names each in the trail', async () => {
    const { ci, lead } = people;
    await ci.up();
    lead.spec.addons = 'apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}';
    await lead.up();
    await lead.kubectl('create', 'secret', 'generic', 'card', '--namespace=shop', '--from-literal=number=1');

    const trail = (await world.me.json('audit', 'lab')).map(({ by, action }) => `${by} ${action}`);
    expect(trail).toEqual(expect.arrayContaining(['ci up', 'ci kubeconfig', 'lead up', 'lead kubeconfig']));
    expect(await lead.kubectl('auth', 'whoami', '-o=jsonpath={.status.userInfo.username}')).toBe('lead');
    expect([ci, lead].filter(({ home }) => existsSync(home.directory))).toEqual([]);
  });

  it('renews a kubeconfig that holds no key, from a cache, until its grant is removed', async () => {
    const { leaver } = people;
    succeeded(await issue(leaver, '--exec', '--ttl', '1m'));
    const certificates = async () =>
      (await world.me.json('audit', '--by', 'leaver')).filter(({ action }) => action === 'kubeconfig');
    expect(readFileSync(leaver.kubeconfig, 'utf8')).not.toMatch(/client-key|keelson-token/);

    const before = await certificates();
    await leaver.kubectl('get', 'pods');
    lastAllowedAt = Date.now();
    const [cached, again] = [
      await leaver.keelson('credential', 'lab'),
      await leaver.keelson('credential', 'lab'),
    ];

    expect(succeeded(again)).toBe(succeeded(cached));
    expect(await certificates()).toHaveLength(before.length + 2);
    succeeded(await world.me.keelson('grant', 'remove', 'leaver'));
  });

  it('lets a viewer read, but neither read a Secret nor write', async () => {
    const { reader } = people;
    succeeded(await issue(reader));

    expect(await reader.kubectl('get', 'pods', '--all-namespaces')).toContain('coredns');
    expect(await reader.tryKubectl('get', 'secret', 'card', '--namespace=shop')).toMatchObject(FORBIDDEN);
    expect(await reader.tryKubectl('create', 'configmap', 'mine')).toMatchObject(FORBIDDEN);
    expect(await issue(reader, '--role', 'edit')).toMatchObject(refusal('more than your grants allow'));
  });

  it('holds an editor to their namespace, and off its node', async () => {
    const { dev } = people;
    succeeded(await issue(dev));

    succeeded(await runPod(dev, 'plain'));
    expect(await dev.kubectl('get', 'secrets')).toContain('card');
    for (const elsewhere of ['--namespace=default', '--namespace=kube-system'])
      expect(await dev.tryKubectl('get', 'configmaps', elsewhere)).toMatchObject(FORBIDDEN);
    expect(await runPod(dev, 'root', '--privileged')).toMatchObject(refusal('violates PodSecurity'));
    expect(
      await dev.tryKubectl('label', 'namespace', 'shop', 'pod-security.kubernetes.io/enforce-'),
    ).toMatchObject(FORBIDDEN);
  });

  it('binds no editor where that would not hold, or would stop pods', async () => {
    const { lead } = people;
    await lead.kubectl('create', 'namespace', 'drivers');
    await eventually(async () =>
      succeeded(await runPod(lead, 'driver', '--namespace=drivers', '--privileged')),
    );
    const editIn = (namespace) =>
      lead.keelson('kubeconfig', 'lab', '--role', 'edit', '--namespace', namespace);

    expect(await editIn('drivers')).toMatchObject({ ...refusal('driver: privileged'), stdout: '' });
    expect(await editIn('kube-system')).toMatchObject(refusal('the whole cluster'));
    expect(await editIn('shpo')).toMatchObject(refusal('no namespace "shpo"'));
  });

  it('repairs the bindings, and leaves a deleted namespace alone until it is back', async () => {
    const { lead, dev, reader } = people;
    await lead.expectNoChanges();
    await lead.kubectl('create', 'namespace', 'brief');
    succeeded(await lead.keelson('kubeconfig', 'lab', '--role', 'admin', '--namespace', 'brief'));
    await lead.kubectl('delete', 'namespace', 'brief');
    await lead.kubectl('delete', 'rolebinding', 'keelson:edit', '--namespace=shop');
    await lead.kubectl('label', 'namespace', 'shop', 'pod-security.kubernetes.io/enforce-');
    const stranger = [{ op: 'add', path: '/subjects/-', value: { kind: 'User', name: 'dev' } }];
    await lead.kubectl(
      'patch',
      'clusterrolebinding',
      'keelson:view',
      '--type=json',
      `--patch=${JSON.stringify(stranger)}`,
    );

    succeeded(await lead.keelson('reconcile', 'lab'));

    expect(await runPod(dev, 'root', '--privileged')).toMatchObject(refusal('violates PodSecurity'));
    expect(await dev.tryKubectl('get', 'pods', '--namespace=default')).toMatchObject(FORBIDDEN);
    await reader.kubectl('get', 'pods');
    expect(await lead.kubectl('get', 'namespaces')).not.toContain('brief');
    await lead.expectNoChanges();
    await lead.kubectl('create', 'namespace', 'brief');
    expect((await lead.keelson('plan', ...lead.file())).stdout).toContain('RoleBinding brief/keelson:admin');
  });

  it("gives another team nothing of it, even with its hosts' SSH key", async () => {
    const { rival } = people;
    Object.assign(rival.spec, { cluster_name: 'pay', labels: { team: 'pay' } });
    const owner = await on('c1', 'cat /var/lib/keelson/owner');

    expect(await rival.json('list')).toEqual([]);
    expect(await issue(rival)).toMatchObject(refusal('There is no cluster named "lab"'));
    expect(await rival.tryUp()).toMatchObject(refusal('It already belongs to'));
    for (const command of [
      ['recover', '--yes'],
      ['node', 'reset', 'c1'],
    ])
      expect(await rival.keelson(...command, ...rival.file())).toMatchObject(refusal('on every cluster'));
    expect(await on('c1', 'cat /var/lib/keelson/owner')).toBe(owner);
  });

  it('serves the console to a token, with only what that may see', async () => {
    const listedFor = async (person) => {
      const console = person.start('console');
      await eventually(() => expect(console.seen.stdout).toContain('#token='));
      const [url, token] = console.seen.stdout.trim().split('#token=');
      const answer = await person.inLab([
        'curl',
        '-fsS',
        '-H',
        `authorization: Bearer ${token}`,
        `${url}v1/clusters`,
      ]).done;
      console.child.kill();
      return JSON.parse(succeeded(answer)).items.map(({ name }) => name);
    };

    expect(await Promise.all([people.reader, people.rival].map(listedFor))).toEqual([['lab'], ['pay']]);
  });

  it("has ended the removed grant's access once the last certificate has expired", async () => {
    const { leaver } = people;
    await eventually(() => expect(Date.now()).toBeGreaterThan(lastAllowedAt + 61_000));

    expect(await leaver.tryKubectl('get', 'pods')).toMatchObject(refusal('leaver has no grant'));
    // Nor does it help to keep the certificate.
    const kept = succeeded(
      await leaver.inLab([
        'sh',
        '-c',
        `cat $(ls -tr ${join(leaver.directory, 'keelson/credentials')}/* | head -n 1)`,
      ]).done,
    );
    const { clientCertificateData, clientKeyData } = JSON.parse(kept);
    const files = [
      `--client-certificate=${leaver.write('kept.crt', clientCertificateData)}`,
      `--client-key=${leaver.write('kept.key', clientKeyData)}`,
    ];
    await leaver.kubectl('config', 'set-credentials', 'kept', ...files);
    expect(await leaver.tryKubectl('--user=kept', 'get', 'pods')).toMatchObject(
      refusal('You must be logged in'),
    );
  });
});
