// What lands on hosts and in clusters, held by the files beside this one, which `npm run generate` rewrites.
// If one changes, clusters stop being repaired until someone runs `up`, which then restarts what differs.
// Such a change needs its upgrade step in CHANGELOG.md.
import program from 'keelson:agent';
import { X509Certificate } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { sha256 } from '../../shared/base/digest.ts';
import { nameOf } from '../../shared/base/kube-object.ts';
import { yamlDocuments } from '../../shared/base/yaml.ts';
import { directoryOf } from '../../shared/host/artifacts.ts';
import { needsRestart } from '../../shared/host/components/component.ts';
import { renderHost } from '../../shared/host/render.ts';
import { addonChanges, addonObjects } from '../../shared/parts/addons/addons.ts';
import { agentObjects } from '../../shared/parts/agent/objects.ts';
import { objectsToApply } from '../../shared/parts/kube-vip/objects.ts';
import { activeOf, generateClusterKeys, ringOf } from '../../shared/pki/cluster-keys.ts';
import { completeCertificates } from '../../shared/pki/node-certificates.ts';
import { hostDigest, renderingDigest } from '../../shared/plan/rendering-digest.ts';
import { resolveRelease } from '../../shared/spec/versions.ts';
import { ALL_ROLES, factsOf, nodeAt, nodeOf, specWith } from '../support/fixtures.ts';

const COMMON = {
  cluster_name: 'golden',
  kubernetes_version: 'v1.34.3',
  authentication: { sans: ['api.example.com'] },
  nodes: [
    nodeAt(1, ALL_ROLES),
    nodeAt(2, ['controlplane']),
    nodeAt(3, ['etcd']),
    nodeAt(4, ['etcd']),
    nodeAt(5, ['worker']),
  ],
};
const S3 = { bucket_name: 'backups', region: 'eu-west-1', access_key: 'ACCESS', secret_key: 'SECRET' };
const VIRTUAL_IP = { address: '192.0.2.100', cp_enable: true, vip_arp: true, vip_interface: 'eth0' };

const PLAIN = specWith(COMMON);
const WITH_VIP = specWith({ ...COMMON, kube_vip: VIRTUAL_IP });
const WITH_S3 = specWith({ ...COMMON, services: { etcd: { backup_config: { s3backupconfig: S3 } } } });
const WITH_CALICO = specWith({ ...COMMON, network: { plugin: 'calico' } });

const FIXED_AUTHORITY = `-----BEGIN CERTIFICATE-----
MIIBbjCCARWgAwIBAgIUP3LpOyUANYoINOdwqOHTXjPiwTQwCgYIKoZIzj0EAwIw
DTELMAkGA1UEAwwCY2EwHhcNMjYxMjI1MTgyOTE4WhcNMjYxMjI2MTgyOTE4WjAN
MQswCQYDVQQDDAJjYTBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABGJX0n5abCbB
uOOzWL2r+PpqL+qSho74lEBorlwabjNEevO0qNW61xZcO4hieWvlbZLkSADtMzFj
1u/683M2clOjUzBRMB0GA1UdDgQWBBTTXa9JHPwyu6TtU0FhsBNiJufaWTAfBgNV
HSMEGDAWgBTTXa9JHPwyu6TtU0FhsBNiJufaWTAPBgNVHRMBAf8EBTADAQH/MAoG
CCqGSM49BAMCA0cAMEQCIDmBfKZaElUxz1Np/3Zddxp+OXmz37+XGtTg0DzHU0eu
AiBk+SSMIfn5Ze9J2zLIfUm3Uj1uMMZ/9ACXgtTg7FeIKw==
-----END CERTIFICATE-----
`;

function blueprintOf(spec) {
  const sizes = Object.fromEntries(
    spec.nodes.map((node) => [node.hostname_override, { cpus: 4, mebibytes: 8192 }]),
  );
  return { spec, release: resolveRelease(spec), measures: { mtu: 1500, sizes } };
}

describe('a host', () => {
  const pairOf = (name) => ({ certificate: `<certificate of ${name}>\n`, key: `<key of ${name}>\n` });
  const keys = {
    id: '<id of the keys>',
    authorities: {
      // This one is parsed.
      kubernetes: ringOf({ ...pairOf('the Kubernetes CA'), certificate: FIXED_AUTHORITY }),
      etcd: ringOf(pairOf('the etcd CA')),
      frontProxy: ringOf(pairOf('the front proxy CA')),
    },
    serviceAccount: ringOf({ publicKey: '<public key for tokens>\n', privateKey: '<key for tokens>\n' }),
    issuers: ringOf('https://kubernetes.default.svc.cluster.local'),
    encryption: ringOf({ name: 'key1', provider: 'secretbox', secret: '<key for secrets>' }),
  };
  const certificates = new Proxy({}, { get: (_, name) => pairOf(name) });

  const SCRIPTS = 'shared/host/scripts';
  const scripts = readdirSync(SCRIPTS).map((name) => [name, readFileSync(`${SCRIPTS}/${name}`, 'utf8')]);

  /** A script's own diff shows how it changed, and its digest here shows that hosts get the change. */
  function withoutScripts(content) {
    return scripts.reduce(
      (rest, [name, text]) => rest.replace(text, `<the script ${name}, ${sha256(text).slice(0, 12)}>\n`),
      content,
    );
  }

  /** Each section's text by its heading. */
  function sectionsOf({ spec = PLAIN, name, facts: traits }) {
    const node = nodeOf(spec, name);
    const host = { node, facts: factsOf(node, traits) };
    const blueprint = blueprintOf(spec);
    const { artifacts, components } = renderHost({
      ...blueprint,
      ...host,
      clusterId: 'id',
      keys,
      certificates,
    });
    return new Map([
      ['the digest that a repair compares', hostDigest('id', blueprint, host)],
      ...artifacts.map((artifact) => [
        directoryOf(artifact),
        [artifact.url, artifact.checksumUrl, ...artifact.members].join('\n'),
      ]),
      ...components.flatMap((component) =>
        component.files.map((file) => [
          `${file.path} (${file.mode}, ${component.name}${needsRestart(component, file) ? '' : ', no restart'})`,
          withoutScripts(file.content).replaceAll(FIXED_AUTHORITY, pairOf('the Kubernetes CA').certificate),
        ]),
      ),
    ]);
  }

  const HOSTS = {
    server: { name: 'n1' },
    worker: { name: 'n5', base: 'server' },
    'control-plane-with-kube-vip': { name: 'n2', spec: WITH_VIP, base: 'server' },
    'etcd-with-s3': { name: 'n3', spec: WITH_S3, base: 'worker' },
    'server-with-selinux-and-firewalld': {
      name: 'n1',
      facts: { glibc: '2.34', has: ['systemd', 'selinux', 'containerPolicy', 'firewalld', 'networkManager'] },
      base: 'server',
    },
    'arm-worker-with-calico-and-ufw': {
      name: 'n5',
      spec: WITH_CALICO,
      facts: { machine: 'aarch64', has: ['systemd', 'cgroup2', 'ufw'] },
      base: 'worker',
    },
  };

  it.for(Object.keys(HOSTS))('holds what hosts/%s.txt shows', async (title) => {
    const { base } = HOSTS[title];
    const shown = base ? sectionsOf(HOSTS[base]) : new Map();
    const sections = [...sectionsOf(HOSTS[title])].map(([heading, text]) =>
      shown.get(heading) === text ? `=== ${heading}: as in ${base}.txt\n` : `=== ${heading}\n${text}\n`,
    );
    await expect(sections.join('')).toMatchFileSnapshot(`hosts/${title}.txt`);
  });
});

it('issues the certificates that certificates.txt shows', async () => {
  const USAGES = { '1.3.6.1.5.5.7.3.1': 'server', '1.3.6.1.5.5.7.3.2': 'client' };
  const keys = await generateClusterKeys('cluster.local');
  const signers = Object.entries(keys.authorities).map(([name, ring]) => ({
    name,
    publicKey: new X509Certificate(activeOf(ring).certificate).publicKey,
  }));
  // A profile's digest covers its CA's certificate, which therefore has to be the same in every run.
  for (const ring of Object.values(keys.authorities)) activeOf(ring).certificate = FIXED_AUTHORITY;

  const lines = [];
  for (const [spec, node] of [
    [PLAIN, 'n1'],
    [WITH_VIP, 'n2'],
    [PLAIN, 'n3'],
    [PLAIN, 'n5'],
  ]) {
    const host = nodeOf(spec, node);
    lines.push(`=== ${node} (${host.role.join(', ')})${spec.kube_vip ? ', with kube-vip' : ''}`);
    for (const [name, issued] of Object.entries(await completeCertificates(spec, host, keys, {}))) {
      const certificate = new X509Certificate(issued.certificate);
      const signer = signers.find(({ publicKey }) => certificate.verify(publicKey));
      lines.push(
        `${name}: ${certificate.subject.replace('\n', ', ')}`,
        `  ${certificate.keyUsage.map((usage) => USAGES[usage]).join(' and ')}, signed by ${signer.name}`,
        ...(certificate.subjectAltName ? [`  ${certificate.subjectAltName}`] : []),
        `  is issued again if this changes: ${issued.profileDigest.slice(0, 12)}`,
      );
    }
    lines.push('');
  }
  await expect(lines.join('\n')).toMatchFileSnapshot('certificates.txt');
});

describe('a cluster', () => {
  const expectObjects = (title, objects, heading = '') =>
    expect(heading + yamlDocuments(objects)).toMatchFileSnapshot(`cluster/${title}.yaml`);

  it('holds the built-in objects', async () => {
    const blueprint = blueprintOf(PLAIN);
    const changes = await addonChanges(undefined, { ...blueprint, departed: ['n6'] });
    const unwanted = addonObjects(blueprint).filter(({ action }) => action === 'remove');
    const heading = [
      `# The digest that a repair compares, without any host: ${renderingDigest(blueprint, [])}\n`,
      ...unwanted.map(({ object }) => `# Is removed if it is there: ${nameOf(object)}\n`),
    ];
    await expectObjects(
      'built-in',
      changes.map(({ object }) => object),
      heading.join(''),
    );
  });

  it("holds kube-vip's rights", async () => {
    const { kube_vip } = specWith({ ...COMMON, kube_vip: { ...VIRTUAL_IP, svc_enable: true } });
    await expectObjects('kube-vip', await objectsToApply(undefined, kube_vip));
  });

  it('holds the agent', async () => {
    const spec = specWith({ ...COMMON, agent: {} });
    const objects = JSON.parse(JSON.stringify(agentObjects(spec, spec.agent, 'id')), (_, value) =>
      value === program ? '<the bundle of agent/>' : value,
    );
    await expectObjects('agent', objects);
  });
});
