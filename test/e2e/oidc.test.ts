// People sign in at a real provider through kubelogin, with the kubeconfig that Keelson wrote.
import { copyFileSync, existsSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { stopEngine } from '../../infra/embedded/launcher.ts';
import { buildGoPrograms } from '../../infra/lab/go-build.ts';
import { labCommand } from '../../infra/lab/index.ts';
import { createAuthority, DAY_MS, issueCertificate } from '../../shared/pki/certificates.ts';
import { describeInLab, eventually, succeeded } from '../support/lab.ts';

const KUBELOGIN = {
  label: 'kubelogin',
  version: '1.36.4',
  programs: { 'kubectl-oidc_login': 'github.com/int128/kubelogin' },
};
const FORBIDDEN = { code: 1, stderr: expect.stringMatching(/forbidden/i) };

/** What kubelogin opens in place of a browser. It fills in the provider's two forms. */
const BROWSER = `#!/bin/sh
visit() { curl -fsSL --cacert "$HOME/ca" -b "$HOME/cookies" -c "$HOME/cookies" -o /dev/null -w '%{url_effective}' "$@"; }
form=$(visit -d prompt=login --data-urlencode "login=$LOGIN" -d password=any "$(visit "$1")")
visit -d prompt=consent "$form" >/dev/null 2>&1 &
`;

describeInLab('signing in through OIDC', { controlPlanes: 1, workers: 0, current: true }, (world) => {
  let provider;
  let programs;
  let shared;

  function person(login) {
    const operator = world.newOperator();
    operator.write('ca', world.me.spec.authentication.oidc.ca);
    operator.write('xdg-open', BROWSER, 0o700);
    symlinkSync(join(programs, 'kubectl-oidc_login'), join(operator.directory, 'kubectl-oidc_login'));
    copyFileSync(shared, operator.kubeconfig);
    operator.env = { LOGIN: login, PATH: `${operator.directory}:${labCommand(['true']).env.PATH}` };
    return operator;
  }

  beforeAll(async () => {
    const { me, lab } = world;
    programs = await buildGoPrograms(KUBELOGIN, console.error);
    const issuer = `https://${lab.gateway}:7445`;
    const authority = await createAuthority('company');
    const { certificate, key } = await issueCertificate(
      authority,
      { commonName: 'provider', usages: ['server'], hosts: [lab.gateway] },
      DAY_MS,
    );
    provider = me.inLab([
      process.execPath,
      resolve('test/e2e/oidc-provider.mjs'),
      issuer,
      me.write('crt', certificate),
      me.write('key', key),
    ]);
    await eventually(() => expect(provider.seen.stdout, provider.seen.stderr).toContain('Listening'), 60_000);
    const bindings = [
      { group: 'shop', role: 'edit', namespaces: ['shop'] },
      { group: 'platform', role: 'admin', cluster_wide: true },
      { group: 'support', role: 'view', cluster_wide: true },
    ];
    const oidc = {
      issuer_url: issuer,
      client_id: 'kubernetes',
      ca: authority.certificate,
      username_claim: 'email',
      scopes: ['email', 'groups'],
      bindings,
    };
    me.spec.authentication = { ...me.spec.authentication, oidc };
    me.spec.addons = 'apiVersion: v1\nkind: Namespace\nmetadata: {name: shop, labels: {owner: shop}}';
  });
  afterAll(() => void provider?.child.kill());

  it('is built with its bindings, and has nothing more to do', async () => {
    const { me } = world;
    await me.up();
    shared = join(me.directory, 'oidc.kubeconfig');
    succeeded(await me.keelson('kubeconfig', 'lab', '--oidc', '--output', shared));

    await me.expectNoChanges();
    expect(await me.kubectl('get', 'namespace', 'shop', '--show-labels')).toMatch(
      /owner=shop.*enforce=baseline/,
    );
  });

  it('lets a group decide what kubectl may do, while the home is down', async () => {
    await stopEngine(world.me.home, { force: true });
    const [dev, admin, support] = ['dev@shop', 'sre@platform', 'desk@support'].map(person);

    await eventually(
      () => dev.kubectl('create', 'secret', 'generic', 'card', '--namespace=shop', '--from-literal=a=b'),
      60_000,
    );
    expect(await dev.kubectl('auth', 'whoami')).toMatch(/oidc:dev@shop.example.com[\s\S]*oidc:shop/);
    expect(await dev.tryKubectl('get', 'pods', '--namespace=default')).toMatchObject(FORBIDDEN);
    expect(await admin.readyNodes()).toEqual(['c1']);
    await support.kubectl('get', 'pods', '--all-namespaces');
    expect(await support.tryKubectl('get', 'secrets', '--namespace=shop')).toMatchObject(FORBIDDEN);
    expect(existsSync(world.me.home.apiSocket)).toBe(false);
  });

  it("gives nothing to another group, though it bear the name of the system's or Keelson's", async () => {
    for (const group of ['sales', 'system:masters', 'keelson:admins'])
      expect(await person(`eve@${group}`).tryKubectl('get', 'pods')).toMatchObject(FORBIDDEN);
  });

  it('takes away a binding that leaves the spec, and all of them with the provider, but no namespace', async () => {
    const { me } = world;
    const dev = person('dev@shop');
    await dev.kubectl('get', 'secrets', '--namespace=shop');
    me.spec.authentication.oidc.bindings.shift();
    await me.up();
    expect(await dev.tryKubectl('get', 'secrets', '--namespace=shop')).toMatchObject(FORBIDDEN);

    delete me.spec.authentication.oidc;
    await me.up();

    expect(await me.kubectl('get', 'clusterrolebindings,rolebindings', '--all-namespaces')).not.toContain(
      'keelson:oidc',
    );
    await me.kubectl('get', 'secret', 'card', '--namespace=shop');
    expect(await dev.tryKubectl('get', 'pods')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('logged in'),
    });
  });
});
