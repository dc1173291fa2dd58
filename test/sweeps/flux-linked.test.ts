// Configurations on a linked cluster, with the real source- and kustomize-controller. Each test builds on the last.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: Flux substitutes these.

import { join } from 'node:path';
import { expect, it } from 'vitest';
import { KubeClient } from '../../shared/kube/client.ts';
import { holdFlux } from '../../shared/parts/flux/hold.ts';
import { MASK } from '../../shared/spec/access-values.ts';
import { browserUnavailableReason, examine, pageOf, panel, shows } from '../support/browser.ts';
import { everythingWritten, linesOfKeys, placesHolding } from '../support/cluster/secret-search.ts';
import {
  configMap,
  describeLinked,
  namespace,
  read,
  statusBecomes,
  upRemoving,
} from '../support/flux/cluster.ts';
import { connectionTo } from '../support/flux/processes.ts';
import { eventually, succeeded } from '../support/lab.ts';
import { HelmRepository } from '../support/servers/helm-repository.ts';

const TOKEN = 'protected-2f6c1d8e0b7a4953';
const WAITS = { wait_for_reconciliation: true, reconciliation_wait_duration: '2m' };

function kustomization(name: string, where: string, spec: object): object {
  const base = { interval: '10m', prune: true, sourceRef: { kind: 'GitRepository', name: where } };
  return {
    apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
    kind: 'Kustomization',
    metadata: { name, namespace: where },
    spec: { ...base, ...spec },
  };
}

describeLinked('Flux on a linked cluster', (world) => {
  const get = (kind: string, path: string) => read(world.me, kind, path);
  const dataOf = async (path: string) => (await get('configmap', path))?.data;
  const apps = () => world.me.spec.flux.apps;
  let deployKey: string;

  it('is installed by the run that links it, and applies in the order of depends_on', async () => {
    const { me, git } = world;
    await git.commit('apps', {
      'web/settings.yaml': configMap('settings', 'web', { token: '${token}', page: 'one' }),
    });
    const post_build = { substitute_from: [{ kind: 'Secret', name: 'apps-protected-parameters' }] };
    me.spec.flux = {
      apps: {
        namespace: 'apps',
        git_repository: {
          url: git.urlOf('apps', 'https'),
          https_user: git.user,
          https_key: git.password,
          https_ca_cert: git.ca,
          sync_interval_in_seconds: 1,
        },
        kustomizations: {
          web: { path: 'web', depends_on: ['infra'], prune: true, post_build },
          infra: { path: 'infra', prune: true },
        },
        configuration_protected_settings: { token: btoa(TOKEN) },
      },
    };
    await me.kubectl('create', 'namespace', 'web');
    await me.up();
    await statusBecomes(me, 'flux linked apps', {
      complianceState: 'Non-Compliant',
      statuses: [
        { complianceState: 'Compliant' },
        { name: 'apps-web', complianceState: 'Pending', reason: 'DependencyNotReady' },
        { message: expect.stringContaining('path not found') },
      ],
    });
    expect(await dataOf('web/settings')).toBeUndefined();

    const commit = await git.commit('apps', { 'infra/base.yaml': configMap('base', 'web') });
    Object.assign(apps(), WAITS);
    await me.up();
    expect(await dataOf('web/settings')).toEqual({ token: TOKEN, page: 'one' });
    expect(await me.json('flux', 'linked')).toMatchObject([
      { complianceState: 'Compliant', sourceSyncedCommitId: `master@sha1:${commit}` },
    ]);
    await me.expectNoChanges();
  });

  it.skipIf(browserUnavailableReason())('is shown in the console, which needs Chromium', async () => {
    const { sourceSyncedCommitId } = await world.me.json('flux', 'linked', 'apps');
    const page = await pageOf(world.me.start('console'), '/clusters/linked');
    const row = panel(page, 'Flux configurations').getByRole('row', { name: /^apps Compliant/ });
    await shows(row, sourceSyncedCommitId);
    await examine(page, 'flux');
  });

  it("fails a run that waits, with Flux's message and without the secret that it quotes", async () => {
    const { me, git } = world;
    await git.commit('apps', { 'web/bad.yaml': configMap(`BAD-${git.password}`, 'web') });
    await statusBecomes(me, 'flux linked apps', {
      complianceState: 'Non-Compliant',
      message: expect.stringContaining(`BAD-${MASK}`),
    });
    expect(JSON.stringify((await get('kustomization', 'apps/apps-web')).status)).toContain(git.password);
    const { code, stderr } = await me.tryUp((spec) =>
      Object.assign(spec.flux.apps, { reconciliation_wait_duration: '3s' }),
    );
    expect(stderr).toMatch(/After 3 seconds: flux\/apps is/);
    expect(code).toBe(1);
    await git.commit('apps', { 'web/bad.yaml': null });
  });

  it('takes no commit while suspended, and takes it when resumed', async () => {
    const { me, git } = world;
    apps().suspend = true;
    await me.up();
    const commit = await git.commit('apps', {
      'web/settings.yaml': configMap('settings', 'web', { page: 'two' }),
    });
    const status = await statusBecomes(me, 'flux linked apps', { complianceState: 'Suspended' });
    expect(status.sourceSyncedCommitId).not.toContain(commit);
    expect((await dataOf('web/settings')).page).toBe('one');

    apps().suspend = false;
    await me.up();
    expect(await dataOf('web/settings')).toEqual({ page: 'two' });
  });

  it('reads a repository over SSH once it accepts the generated deploy key', async () => {
    const { me, git } = world;
    const grant = { roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'view' } };
    await git.commit('shop', {
      'own/a.yaml': configMap('own', 'shop'),
      'neighbour/a.yaml': configMap('stray', 'web'),
      'namespace/a.yaml': namespace('stray'),
      'cluster/a.yaml': {
        apiVersion: 'rbac.authorization.k8s.io/v1',
        kind: 'ClusterRoleBinding',
        metadata: { name: 'stray' },
        ...grant,
      },
      'nested/no-account.yaml': kustomization('no-account', 'shop', { path: 'neighbour' }),
      'nested/other-source.yaml': kustomization('other-source', 'shop', {
        sourceRef: { kind: 'GitRepository', name: 'apps', namespace: 'apps' },
      }),
    });
    me.spec.flux.shop = {
      scope: 'namespace',
      namespace: 'shop',
      git_repository: { url: git.urlOf('shop', 'ssh'), ssh_known_hosts: git.knownHosts },
      kustomizations: Object.fromEntries(
        ['own', 'neighbour', 'namespace', 'cluster', 'nested'].map((path) => [
          path,
          { path, prune: true, wait: false },
        ]),
      ),
    };
    await me.up();
    const { repositoryPublicKey } = await statusBecomes(me, 'flux linked shop', {
      message: expect.stringContaining('unable to authenticate'),
    });
    await git.authorize(repositoryPublicKey);
    await eventually(async () => expect(await get('configmap', 'shop/own')).toBeDefined());
    deployKey = atob((await get('secret', 'shop/shop-auth')).data.identity);
  });

  it('lets a configuration with namespace scope create nothing outside its namespace', async () => {
    const { me } = world;
    const refused = (name: string, why = 'forbidden') =>
      expect.objectContaining({
        name,
        complianceState: 'Non-Compliant',
        message: expect.stringContaining(why),
      });
    await statusBecomes(me, 'flux linked shop', {
      statuses: expect.arrayContaining([
        ...['shop-neighbour', 'shop-namespace', 'shop-cluster', 'no-account'].map((name) => refused(name)),
        refused('other-source', 'cross-namespace references have been blocked'),
      ]),
    });
    const strays = await Promise.all(
      ['configmap', 'namespace', 'clusterrolebinding'].map((kind) => get(kind, 'web/stray')),
    );
    expect(strays).toEqual([undefined, undefined, undefined]);
  });

  it("repairs Keelson's objects that were edited or deleted, and leaves others' alone", async () => {
    const { me, api } = world;
    await api.apply(kustomization('theirs', 'apps', { path: 'absent', suspend: true }));
    const theirs = await get('kustomization', 'apps/theirs');
    const ours = [
      ['gitrepository', 'apps/apps'],
      ['kustomization', 'apps/apps-web'],
      ['kustomization', 'apps/apps-infra'],
      ['secret', 'shop/shop-auth'],
      ['rolebinding', 'shop/keelson:flux-applier'],
      ['deployment', 'flux-system/kustomize-controller'],
    ];
    const contents = () =>
      Promise.all(
        ours.map(async ([kind, path]) => {
          const { spec, data, subjects } = (await get(kind, path)) ?? {};
          return { spec, data, subjects };
        }),
      );
    const before = await contents();
    const edit = (kind: string, name: string, spec: object) =>
      me.kubectl('patch', kind, name, '-n', 'apps', '--type=merge', '-p', JSON.stringify({ spec }));
    await edit('gitrepository', 'apps', { ref: { tag: 'absent' }, ignore: '/*' });
    await edit('kustomization', 'apps-web', { suspend: true, serviceAccountName: null });
    await me.kubectl('delete', '-n', 'apps', 'kustomization/apps-infra');
    await me.kubectl('delete', '-n', 'shop', 'secret/shop-auth', 'rolebinding/keelson:flux-applier');
    await me.kubectl('delete', '-n', 'flux-system', 'deployment/kustomize-controller');

    await me.json('reconcile', 'linked');
    expect(await contents()).toEqual(before);
    await statusBecomes(me, 'flux linked apps', { complianceState: 'Compliant' });
    const { spec, metadata } = await get('kustomization', 'apps/theirs');
    expect([spec, metadata.uid, metadata.labels]).toEqual([theirs.spec, theirs.metadata.uid, undefined]);
  });

  it("refuses a name that someone else's object has", async () => {
    const { me, api, git } = world;
    const url = git.urlOf('shop');
    const metadata = { name: 'theirs', namespace: 'apps' };
    await api.apply({
      apiVersion: 'source.toolkit.fluxcd.io/v1',
      kind: 'GitRepository',
      metadata,
      spec: { url, interval: '10m' },
    });
    const { stderr } = await me.tryUp(({ flux }) =>
      Object.assign(flux, { theirs: { namespace: 'apps', git_repository: { url } } }),
    );
    expect(stderr).toContain("GitRepository apps/theirs exists, and is not Keelson's.");
  });

  it('fetches a tag, a range of versions and a commit, with a given key or a Secret of its own', async () => {
    const { me, git } = world;
    const commits = [];
    for (const tag of ['v1.0.0', 'v1.1.0', 'v2.0.0']) {
      commits.push(await git.commit('tagged', { 'a.yaml': configMap('${name}', 'web', { tag }) }));
      await git.git('tagged', 'tag', tag);
    }
    const login = { username: git.user, password: git.password, 'ca.crt': git.ca };
    await world.api.apply({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'mine', namespace: 'apps' },
      stringData: login,
    });
    const sources = {
      tag: { url: git.urlOf('tagged'), repository_ref: { tag: 'v1.0.0' } },
      range: { url: git.urlOf('tagged', 'https'), repository_ref: { semver: '1.x' }, local_auth_ref: 'mine' },
      commit: {
        url: git.urlOf('tagged', 'ssh'),
        repository_ref: { commit: commits[0] },
        ssh_known_hosts: git.knownHosts,
        ssh_private_key: deployKey,
      },
    };
    for (const [name, source] of Object.entries(sources)) {
      const kustomizations = { all: { post_build: { substitute: { name } } } };
      me.spec.flux[name] = { namespace: 'apps', git_repository: source, kustomizations, ...WAITS };
    }
    await me.up();
    const tags = await Promise.all(
      Object.keys(sources).map(async (name) => (await dataOf(`web/${name}`)).tag),
    );
    expect(tags).toEqual(['v1.0.0', 'v1.1.0', 'v1.0.0']);
  });

  it('lifts its own hold, and leaves suspended what someone else had suspended', async () => {
    const { me, api } = world;
    await holdFlux(await KubeClient.direct(connectionTo(api)), 'a test');
    const suspended = () =>
      Promise.all(
        ['apps/apps-web', 'shop/no-account', 'apps/theirs'].map(
          async (path) => (await get('kustomization', path)).spec.suspend ?? false,
        ),
      );
    expect(await suspended()).toEqual([true, true, true]);
    await me.json('reconcile', 'linked');
    expect(await suspended()).toEqual([false, false, true]);
  });

  it("has source-controller build an extension's chart, from a private repository", async () => {
    const { me, git, api } = world;
    const repository = new HelmRepository(join(git.webRoot, 'charts'));
    for (const version of ['1.0.0', '1.1.0', '1.2.0-rc.1', '2.0.0'])
      await repository.publish('site', version, { 'a.yaml': configMap('site', 'site') });
    const chart = {
      repository: `${git.https}/charts`,
      name: 'site',
      username: git.user,
      password: git.password,
      ca_cert: git.ca,
    };
    const extensions = {
      pinned: { chart, version: '1.0.0' },
      stable: { chart, major_version: 1 },
      preview: { chart, major_version: 1, release_train: 'Preview' },
    };
    const file = me.file((spec) => Object.assign(spec, { flux: undefined, extensions }));
    // Not through the transcript, which has to stay free of secrets.
    const objects = JSON.parse(
      succeeded(
        await me.inLab([
          process.execPath,
          'dist/keelson.js',
          'render',
          'flux',
          '--json',
          '--show-secrets',
          ...file,
        ]).done,
      ),
    );
    await api.apply(...objects.filter(({ kind }) => kind !== 'HelmRelease'));
    const built = () =>
      Promise.all(
        Object.keys(extensions).map(
          async (name) => (await get('helmchart', `keelson-extensions/${name}`)).status.artifact?.revision,
        ),
      );
    await eventually(async () => expect(await built()).toEqual(['1.0.0', '1.1.0', '1.2.0-rc.1']));
  });

  it('removes a configuration only once that is confirmed, dependants first and its rights last', async () => {
    const { me, git } = world;
    await git.commit('old', { 'site/a.yaml': configMap('old', 'web') });
    me.spec.source_control_configurations = {
      old: {
        repository_url: git.urlOf('old'),
        operator_namespace: 'old',
        operator_params: '--git-path=site --sync-garbage-collection',
      },
    };
    Object.assign(apps(), { suspend: true });
    await me.up();
    await eventually(async () => expect(await get('configmap', 'web/old')).toBeDefined());

    me.spec.flux = undefined;
    me.spec.source_control_configurations = undefined;
    const { code, stderr } = await me.tryUp();
    expect(stderr).toMatch(/removes flux\/apps, flux\/shop, .*not confirmed/);
    expect(code).toBe(1);

    const finalizer = (op: string) =>
      me.kubectl(
        'patch',
        'kustomization',
        'apps-web',
        '-n',
        'apps',
        '--type=json',
        '-p',
        JSON.stringify([{ op, path: '/metadata/finalizers/0', value: 'example.com/hold' }]),
      );
    await finalizer('add');
    const removal = upRemoving(me, 'flux/apps', 'flux/shop');
    await eventually(async () => expect(await get('configmap', 'web/settings')).toBeUndefined());
    const support = () =>
      Promise.all([
        get('configmap', 'web/base'),
        get('gitrepository', 'apps/apps'),
        get('secret', 'apps/apps-auth'),
        get('serviceaccount', 'apps/flux-applier'),
        get('clusterrolebinding', 'keelson:flux-applier:apps'),
      ]);
    expect(await support()).not.toContain(undefined);
    await finalizer('remove');
    await removal;

    expect((await support()).filter(Boolean)).toEqual([]);
    expect(await get('configmap', 'shop/own')).toBeUndefined();
    expect(await me.kubectl('get', 'kustomizations,gitrepositories', '-A', '-o', 'name')).toMatch(
      /^\S+\/theirs\n\S+\/theirs$/,
    );
    const kept = [get('configmap', 'web/old'), get('configmap', 'web/tag'), get('secret', 'apps/mine')];
    expect(await Promise.all(kept)).not.toContain(undefined);
    expect(await me.json('flux', 'linked')).toEqual([]);
    await me.expectNoChanges();
  });

  it('puts back a controller without which a deleted CRD could not go, and then the CRD', async () => {
    const { me } = world;
    const name = 'gitrepositories.source.toolkit.fluxcd.io';
    const { uid } = (await get('crd', name)).metadata;
    await me.kubectl('delete', '-n', 'flux-system', 'deployment/source-controller', '--cascade=foreground');
    await me.kubectl('delete', 'crd', name, '--wait=false');
    await me.json('reconcile', 'linked');
    expect((await get('crd', name)).metadata.uid).not.toBe(uid);
  });

  it('has written and shown no credential, protected setting or deploy key', async () => {
    const secrets = [TOKEN, world.git.password, ...linesOfKeys(deployKey)];
    expect(placesHolding(await everythingWritten(world.me, []), secrets)).toEqual([]);
  });
});
