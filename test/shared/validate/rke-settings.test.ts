import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { yaml } from '../../../shared/base/yaml.ts';
import { cloudSecret } from '../../../shared/parts/manifests/cloud-secret.ts';
import { parseManifest } from '../../../shared/parts/manifests/parse.ts';
import { encryptionFaults, encryptionPrunes } from '../../../shared/pki/encryption.ts';
import { pendingRestoreFaults } from '../../../shared/plan/restore.ts';
import { requestedRotations } from '../../../shared/plan/rotations.ts';
import { specSchema } from '../../../shared/spec/schema.ts';
import { maskSecrets } from '../../../shared/spec/secrets.ts';
import { parseSpec } from '../../../shared/validate/parse.ts';
import { parseResolvedSpec } from '../../../shared/validate/resolved.ts';
import { contentOf, hostileLine, hostileText, render, SEEDED, specWith } from '../../support/fixtures.ts';
import { ONE_NODE, onlyProblem, specOf } from '../spec/fixtures.ts';

const secret = (value) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 'a' },
  stringData: { key: value },
});
const encryptedWith = (...names) => {
  const providers = [{ aescbc: { keys: names.map((name) => ({ name, secret: btoa(name.repeat(32)) })) } }];
  const custom_config = { resources: [{ resources: ['secrets'], providers }] };
  return { 'kube-api': { secrets_encryption_config: { enabled: true, custom_config } } };
};

describe("Pulumi's additions", () => {
  it('lays the fields over cluster_yaml, whichever way each spells them', () => {
    const spec = specOf(`clusterYaml: |
${ONE_NODE.replace(/^/gm, '  ')}cluster_name: base
  services:
    kube-api: {service_node_port_range: 20000-21000, extra_args: {vmodule: base, oidc-client-id: base}}
clusterName: top
nodes: []
servicesKubeApi: {extraArgs: {oidc-client-id: top}}
`);

    expect(spec).toMatchObject({ cluster_name: 'top', nodes: [{ address: '192.0.2.1' }] });
    expect(spec.services['kube-api']).toMatchObject({
      service_node_port_range: '20000-21000',
      extra_args: { vmodule: 'base', 'oidc-client-id': 'top' },
    });
  });

  it("gives a problem in cluster_yaml the file's line", () => {
    expect(onlyProblem(`${ONE_NODE}cluster_yaml: |\n  network:\n    mtu: 5\n`)).toMatchObject({
      path: 'network.mtu',
      line: 7,
    });
  });

  it('reads nodesConfs, and lists where cluster.yml has maps', () => {
    const node = JSON.stringify({
      address: '192.0.2.1',
      user: 'ops',
      role: ['etcd', 'controlplane', 'worker'],
    });
    expect(specOf(JSON.stringify({ nodesConfs: [node] }))).toEqual(specOf(ONE_NODE));

    const fileOf = (cloud_provider) => cloudSecret(specWith({ cloud_provider }).cloud_provider);
    expect(
      fileOf({ vsphereCloudConfig: { virtualCenters: [{ name: 'vc.example.com', soapRoundtripCount: 2 }] } }),
    ).toEqual(
      fileOf({
        vsphereCloudProvider: { virtual_center: { 'vc.example.com': { 'soap-roundtrip-count': 2 } } },
      }),
    );
  });

  it('takes a structure as a block or as text, with the types that Kubernetes gives bare values', () => {
    const volumes = '[{name: a, secret: {defaultMode: 0644, optional: yes, secretName: "1"}}]';
    const [block, text] = [volumes, `'${volumes}'`].map(
      (value) =>
        parseSpec(`${ONE_NODE}ingress: {provider: nginx, extra_volumes: ${value}}`).spec.ingress
          .extra_volumes,
    );
    expect(block).toBe(text);
    expect(JSON.parse(block)).toEqual([
      { name: 'a', secret: { defaultMode: 420, optional: true, secretName: '1' } },
    ]);
  });
});

it.each([
  ['network: {options: {canal_iface: eth1}}', 'warning', 'network.options.canal_iface', 'is "builtin"'],
  ['network: {plugin: aci}', 'error', 'network.plugin', 'acc-provision'],
  ['monitoring: {replicas: 2}', 'warning', 'monitoring.replicas', 'is not "metrics-server"'],
  ['ingress: {provider: nginx}', 'warning', 'ingress.provider', 'retired'],
  ['ingress: {provider: haproxy}', 'warning', 'ingress.provider', 'Only "traefik" and "nginx"'],
  ['ingress: {http_port: 81}', 'warning', 'ingress.http_port', 'is not "traefik" or "nginx"'],
  ['ingress: {provider: traefik, options: {use-gzip: true}}', 'warning', 'ingress.options', 'no effect'],
  ['ingress: {provider: traefik, default_backend: true}', 'warning', 'ingress.default_backend', 'no effect'],
  ['ingress: {provider: traefik, extra_args: {v: 2}}', 'warning', 'ingress.extra_args.v', 'no such flag'],
  ['ingress: {provider: traefik, https_port: 80}', 'error', 'ingress.https_port', 'must differ'],
  ['storage: {path: /data}', 'warning', 'storage.path', 'is not "local-path"'],
  ['storage: {provider: local-path, path: /var/lib/kubelet/a}', 'error', 'storage.path', 'of their own'],
  ['storage: {provider: local-path, path: /}', 'error', 'storage.path', 'of their own'],
  ['system_images: {traefik: a/b}', 'warning', 'system_images.traefik', 'does not install'],
  ['dns: {update_strategy: {strategy: OnDelete}}', 'error', 'dns.update_strategy.strategy', 'no OnDelete'],
  ['dns: {nodelocal: {ip_address: 10.43.0.11}}', 'error', 'dns.nodelocal.ip_address', 'link-local'],
  ['system_images: {calico_node: a/b}', 'warning', 'system_images.calico_node', 'does not install'],
  ['authentication: {strategy: x509|webhook}', 'error', 'authentication.webhook.config_file', 'kubeconfig'],
  ['authorization: {mode: none}', 'warning', 'authorization.mode', 'full control'],
  ['addons: "# nothing"', 'error', 'addons', 'holds no object'],
  [
    'addons: "---\\nkind: Secret\\napiVersion: v1"',
    'error',
    'addons',
    'line 2 starts an object whose metadata',
  ],
  ['addons_include: [ftp://example.com/a]', 'error', 'addons_include[0]', 'https://'],
  ['prefix_path: /opt/../etc', 'error', 'prefix_path', 'absolute path'],
  ['restore: {restore: true}', 'error', 'restore.snapshot_name', 'name'],
  ['services: {etcd: {path: /x}}', 'warning', 'services.etcd.path', 'external_urls'],
  [
    'services: {kubelet: {extra_args_array: {root-dir: [/x]}}}',
    'error',
    'services.kubelet.extra_args_array.root-dir',
    'itself',
  ],
  [
    'services: {kube-api: {audit_log: {configuration: {policy: {a: b}}}}}',
    'error',
    'services.kube-api.audit_log.configuration.policy',
    '"rules"',
  ],
  [
    'services: {kube-controller: {cluster_cidr: "10.42.0.0/16,fd00::/56"}}',
    'error',
    'services.kube-api.service_cluster_ip_range',
    'each need',
  ],
])('answers %s', (text, severity, path, message) => {
  expect(onlyProblem(ONE_NODE + text)).toEqual({
    severity,
    path,
    line: 5,
    message: expect.stringContaining(message),
  });
});

describe('a spec with many of the settings', () => {
  const spec = specWith({
    ssh_agent_auth: true,
    network: { plugin: 'calico', tolerations: [{ operator: 'Exists' }] },
    dns: { stubdomains: { 'corp.example': ['192.0.2.53'] }, nodelocal: { ip_address: '169.254.20.10' } },
    monitoring: { provider: 'metrics-server' },
    addons: yaml(secret('hidden-inline')),
    addons_include: [
      'https://example.com/a.yaml',
      'https://example.com/b.yaml?token=hidden',
      yaml(secret('hidden-file')),
    ],
    cloud_provider: { name: 'openstack', openstackCloudProvider: { global: { password: 'hidden-cloud' } } },
    services: {
      ...encryptedWith('hidden'),
      'kube-controller': {
        cluster_cidr: '10.42.0.0/16, fd00:42::/56',
        service_cluster_ip_range: '10.43.0.0/16,fd00:43::/112',
      },
      kubelet: {
        extra_args_array: { 'manifest-url': ['https://a:hidden,flag@b', 'https://a:hidden-too@b'] },
      },
    },
  });

  it('is the same when the server has read it, and when it has been stored', () => {
    expect(parseResolvedSpec(spec).spec).toEqual(spec);
    expect(specSchema.parse(JSON.parse(JSON.stringify(spec)))).toEqual(spec);
  });

  it('shows none of its secrets', () => {
    expect(JSON.stringify(maskSecrets(spec))).not.toContain('hidden');
    expect(maskSecrets(spec).addons_include[0]).toBe('https://example.com/a.yaml');
  });

  it('sets the kubelets up for it', () => {
    const host = render(spec);
    const unit = contentOf(host, '/etc/systemd/system/kubelet.service');
    expect(unit).toMatch(
      /--cloud-provider=external[\s\S]*--manifest-url=\S*hidden,flag[\s\S]*--manifest-url=\S*hidden-too/,
    );
    expect(contentOf(host, '/etc/keelson/kubelet/config.yaml')).toContain('- 169.254.20.10\n  - 10.43.0.10');
    expect(contentOf(host, '/etc/systemd/system/kube-proxy.service')).toContain('10.42.0.0/16,fd00:42::/56');
  });

  it('is refused by the server where it names a file', () => {
    const { problems } = parseResolvedSpec({ ...spec, addons_include: ['/etc/shadow'], custom_certs: true });
    expect(problems.filter(({ message }) => message.includes('reads no files'))).toHaveLength(2);
  });
});

it('lets a custom encryption key go only once it no longer writes, and by name', () => {
  const [a, ab, ba, b] = [['a'], ['a', 'b'], ['b', 'a'], ['b']].map((names) =>
    specWith({ services: encryptedWith(...names) }),
  );
  for (const [from, to] of [
    [specWith(), a],
    [a, ab],
    [ab, ba],
  ])
    expect([encryptionFaults(from, to), encryptionPrunes(from, to)]).toEqual([[], []]);
  expect([encryptionFaults(ba, b), encryptionPrunes(ba, b)]).toEqual([[], ['encryption-key/a']]);
  for (const to of [b, specWith()]) expect(encryptionFaults(a, to)[0].cause).toContain('"a"');
});

it('asks for a rotation or a restore once, when the field appears or changes', () => {
  const asking = specWith({
    rotate_certificates: { services: ['etcd'] },
    restore: { restore: true, snapshot_name: 'a' },
  });
  expect(requestedRotations(specWith(), asking)).toEqual([{ kind: 'certificates', services: ['etcd'] }]);
  expect(requestedRotations(asking, specWith({ rotateCertificates: { caCertificates: true } }))).toEqual([
    { kind: 'ca' },
  ]);
  expect([requestedRotations(asking, asking), requestedRotations(undefined, asking)]).toEqual([[], []]);
  expect([
    pendingRestoreFaults(specWith(), asking).length,
    pendingRestoreFaults(asking, asking).length,
  ]).toEqual([1, 0]);
});

it("writes each cloud's file in its own dialect", () => {
  const fileOf = (cloud_provider) => {
    const { metadata, data } = cloudSecret(specWith({ cloud_provider }).cloud_provider);
    return [metadata.name, ...Object.entries(data).flatMap(([key, value]) => [key, atob(value)])];
  };
  expect(
    fileOf({
      awsCloudProvider: {
        global: { roleArn: 'r' },
        serviceOverrides: [{ service: 'ec2', signingName: 'n' }],
      },
    }),
  ).toEqual([
    'cloud-config',
    'cloud.conf',
    '[Global]\nrolearn = "r"\n\n[ServiceOverride "ec2"]\nservice = "ec2"\nsigningname = "n"\n',
  ]);
  expect(
    JSON.parse(
      fileOf({ azureCloudProvider: { cloudProviderRateLimitQps: '3', useInstanceMetadata: 'yes' } })[2],
    ),
  ).toEqual({
    cloudProviderRateLimitQPS: 3,
    useInstanceMetadata: true,
  });
  fc.assert(
    fc.property(hostileLine, (text) => {
      const password = `x${text}`;
      const [, quoted] = /^\[Global\]\npassword = (.*)\n$/.exec(
        Buffer.from(fileOf({ openstackCloudProvider: { global: { password } } })[2], 'latin1').toString(),
      );
      expect(JSON.parse(quoted)).toBe(password);
    }),
    SEEDED,
  );
});

describe('a manifest', () => {
  it('keeps any text in a Secret', () => {
    fc.assert(
      fc.property(hostileText, (text) => {
        expect(Buffer.from(parseManifest(yaml(secret(text)))[0].data.key, 'base64').toString()).toBe(text);
      }),
      SEEDED,
    );
  });

  it('may be a List that was exported from a cluster', () => {
    const item =
      '{apiVersion: v1, kind: Pod, metadata: {name: a, uid: x, labels: null}, spec: {at: 2020-01-01, dir: .}, status: {}}';
    expect(parseManifest(`---\n---\nkind: List\nitems: [${item}]`)).toEqual([
      { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'a' }, spec: { at: '2020-01-01', dir: '.' } },
    ]);
  });

  it.each([
    '',
    '<html>Not found</html>',
    'a: [',
    'a: &a [*a]',
    yaml(secret(12_345)),
    yaml({ ...secret(''), apiVersion: '../v1' }),
  ])('is refused without being quoted: %j', (text) =>
    expect(() => parseManifest(text)).toThrow(
      /^(starts|is not) [a-zA-Z ]+(\. Quote it, as in "true" or "1")?$/,
    ),
  );
});
