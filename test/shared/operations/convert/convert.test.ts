import fc from 'fast-check';
import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { convertSpec } from '../../../../shared/operations/convert/convert.ts';
import { DEFAULT_KUBERNETES_VERSION } from '../../../../shared/spec/version-table.ts';
import { parseSpec } from '../../../../shared/validate/parse.ts';
import { hostileLine, SEEDED } from '../../../support/fixtures.ts';
import { ONE_NODE } from '../../spec/fixtures.ts';

it("replaces what is retired, writes out RKE's defaults, and lists each change with its line", () => {
  const { ok, text, changes, spec } =
    convertSpec(`${ONE_NODE}kubernetes_version: v1.20.4-rancher1-1 # since 2021
network: {plugin: weave}
dns:
  provider: kube-dns
services:
  kubeApi:
    # asked for by audit
    podSecurityPolicy: true
    extra_args: {feature-gates: "TTLAfterFinished=true,InPlacePodVerticalScalingExclusiveCPUs=false", v: 1.10, cloud-provider: aws}
`);

  expect(ok).toBe(true);
  expect(changes.map(({ line, path }) => [line, path])).toEqual([
    [5, 'kubernetes_version'],
    [6, 'network.plugin'],
    [8, 'dns.provider'],
    [12, 'services.kube-api.pod_security_policy'],
    [13, 'services.kube-api.extra_args.feature-gates'],
    [13, 'services.kube-api.extra_args.cloud-provider'],
    [undefined, 'cluster_name'],
    [undefined, 'monitoring.provider'],
    [undefined, 'ingress.provider'],
  ]);
  expect(spec).toMatchObject({ network: { plugin: 'canal' }, ingress: { provider: 'traefik' } });
  expect(spec.services['kube-api'].extra_args).toEqual({
    'feature-gates': 'InPlacePodVerticalScalingExclusiveCPUs=false',
    v: '1.10',
  });
  expect(text).toContain(`${DEFAULT_KUBERNETES_VERSION} # since 2021`);
  expect(text).toContain('# asked for by audit');
});

const NGINX =
  'http_port: 81, options: {use-gzip: true}, extra_args: {enable-ssl-passthrough: ""}, default_backend: true';

it('chooses Traefik where RKE chose ingress-nginx, and says what is lost', () => {
  const { spec, changes, problems } = convertSpec(`${ONE_NODE}ingress: {${NGINX}}`);
  const said = changes.filter(({ path }) => path.startsWith('ingress'));

  expect([spec.ingress, problems]).toEqual([{ provider: 'traefik', http_port: 81 }, []]);
  expect(said.map(({ path }) => path)).toEqual([
    'ingress.options',
    'ingress.default_backend',
    'ingress.extra_args.enable-ssl-passthrough',
    'ingress.provider',
  ]);
  expect(said.at(-1).message).toMatch(/retired.*annotations.*Set "nginx".*"none"/);
});

it('keeps ingress-nginx and its settings where the file names it, with a warning', () => {
  const source = `${ONE_NODE}ingress: {provider: nginx, ${NGINX}}`;
  const { spec, problems } = convertSpec(source);

  expect(spec.ingress).toEqual(parseSpec(source).spec.ingress);
  expect(problems).toMatchObject([
    { severity: 'warning', message: expect.stringMatching(/retired.*traefik/) },
  ]);
});

it('keeps a choice, a supported version, and what an anchor in a removed field held', () => {
  const { spec, changes } = convertSpec(`${ONE_NODE}cluster_name: a
kubernetes_version: v1.30.5-rancher1-1
network: {plugin: none}
ingress: {provider: none}
monitoring: {provider: none}
services:
  kubelet: {win_extra_args: &flags {v: "2"}, extra_args: *flags}
`);

  expect(changes.map(({ path }) => path)).toEqual(['services.kubelet.win_extra_args']);
  expect([spec.kubernetes_version, spec.services.kubelet.extra_args]).toEqual(['v1.30.5', { v: '2' }]);
});

it('prints nothing for a file that it cannot read, or whose defaults it cannot know', () => {
  for (const source of ['nodes: [', '', `${ONE_NODE}clusterYaml: "network: {plugin: calico}"`]) {
    const { ok, text, problems } = convertSpec(source);
    expect([ok, text, problems.length]).toEqual([false, undefined, 1]);
  }
});

it('leaves every other value as it was, in YAML and in JSON', () => {
  const bare = fc.constantFrom('0755', '1.10', 'no', '1e3', '', 'null');
  fc.assert(
    fc.property(fc.oneof(hostileLine, bare), fc.constantFrom(stringify, JSON.stringify), (value, write) => {
      const nodes = [{ address: '192.0.2.1', user: 'ops', role: ['etcd', 'controlplane'] }];
      const source = write({
        nodes,
        ingress: null,
        services: { kubelet: { extra_args: { 'provider-id': value } } },
      });
      expect(convertSpec(source).spec.services).toEqual(parseSpec(source).spec.services);
    }),
    SEEDED,
  );
});
