import { createPrivateKey, X509Certificate } from 'node:crypto';
import { expect, it, onTestFinished, vi } from 'vitest';
import { secondsOf } from '../../../shared/base/duration.ts';
import { DAY_MS, issueCertificate } from '../../../shared/pki/certificates.ts';
import { activeOf, generateClusterKeys } from '../../../shared/pki/cluster-keys.ts';
import { completeCertificates, usableCertificates } from '../../../shared/pki/node-certificates.ts';
import { ALL_ROLES, nodeAt, nodeOf, specWith } from '../../support/fixtures.ts';

const nodes = [
  nodeAt(1, ALL_ROLES, { address: '2001:db8::1', internal_address: '192.0.2.1' }),
  nodeAt(2, ['worker']),
];
const spec = specWith({
  nodes,
  certificates: { lifetime: '365d' },
  authentication: { sans: ['api.example.com', '203.0.113.10'] },
});
const node = nodeOf(spec);
const keys = await generateClusterKeys('cluster.local');
const issued = await completeCertificates(spec, node, keys, {});
const read = (name: string): X509Certificate => new X509Certificate(issued[name]?.certificate ?? '');

function namesToIssue(wanted = spec, withKeys = keys, isRepair = false): string[] {
  const usable = usableCertificates(wanted, node, withKeys, issued, { isRepair });
  return Object.keys(issued).filter((name) => !usable[name]);
}

it('has each certificate signed by its own authority alone', () => {
  const special: Record<string, string> = {
    etcd: 'etcd',
    'apiserver-etcd-client': 'etcd',
    'front-proxy-client': 'frontProxy',
  };
  expect(Object.keys(issued)).toHaveLength(11);
  for (const [name, { key }] of Object.entries(issued)) {
    const signers = Object.entries(keys.authorities).flatMap(([authority, ring]) => {
      const ca = new X509Certificate(activeOf(ring).certificate);
      return ca.ca && read(name).checkIssued(ca) && read(name).verify(ca.publicKey) ? authority : [];
    });
    expect(signers, name).toEqual([special[name] ?? 'kubernetes']);
    expect(read(name).ca).toBe(false);
    expect(read(name).checkPrivateKey(createPrivateKey(key))).toBe(true);
  }
});

it('names the API server by every address that its clients use', () => {
  const certificate = read('apiserver');
  for (const ip of ['2001:db8::1', '192.0.2.1', '127.0.0.1', '10.43.0.1', '203.0.113.10']) {
    expect(certificate.checkIP(ip)).toBe(ip);
  }
  for (const name of ['n1', 'localhost', 'kubernetes.default.svc.cluster.local', 'api.example.com']) {
    expect(certificate.checkHost(name)).toBe(name);
  }
  expect(certificate.checkIP('192.0.2.2')).toBeUndefined();
});

it('gives a kubelet its node identity, and serving certificates no use as a client', () => {
  const [server, client] = ['1.3.6.1.5.5.7.3.1', '1.3.6.1.5.5.7.3.2'];
  expect(read('kubelet-client').subject).toBe('O=system:nodes\nCN=system:node:n1');
  expect(read('kubelet-client').keyUsage).toEqual([client]);
  expect(read('kubelet-server').keyUsage).toEqual([server]);
  expect(read('etcd').keyUsage).toEqual([server, client]);
});

it("gives a worker none of a server's certificates", async () => {
  const certificates = await completeCertificates(spec, nodeOf(spec, 'n2'), keys, {});
  expect(Object.keys(certificates).sort()).toEqual([
    'health-check',
    'kube-proxy',
    'kubelet-client',
    'kubelet-server',
    'network',
  ]);
});

it.each([
  'eve,O=system:masters',
  'eve+O=system:masters',
  '#0c0141',
  '"a" \\ b',
  'Zoë 李',
  'arn:aws:sts::1:assumed-role/a/b@c',
])('keeps the name %s as one common name', async (commonName) => {
  const profile = { commonName, group: 'admins', usages: ['client' as const] };
  const { certificate } = await issueCertificate(activeOf(keys.authorities.kubernetes), profile, DAY_MS);
  expect({ ...new X509Certificate(certificate).toLegacyObject().subject }).toEqual({
    O: 'admins',
    CN: commonName,
  });
});

it('backdates certificates for hosts whose clocks are behind', () => {
  expect(Date.parse(read('etcd').validFrom)).toBeLessThan(Date.now() - 30 * 60 * 1000);
});

it('outlives any home by default, so that a cluster needs no Keelson to keep running', async () => {
  const wanted = specWith();
  const own = await generateClusterKeys('cluster.local', secondsOf(wanted.certificates.ca_lifetime) * 1000);
  const certificates = Object.values(await completeCertificates(wanted, nodeOf(wanted), own, {}));
  const authorities = Object.values(own.authorities).map(activeOf);
  for (const { certificate } of [...certificates, ...authorities])
    expect(Date.parse(new X509Certificate(certificate).validTo)).toBeGreaterThan(
      Date.now() + 99 * 365 * DAY_MS,
    );
});

it('renews in the last quarter of a life, and in a repair in the last sixth', () => {
  onTestFinished(() => void vi.useRealTimers());
  const expiry = Date.parse(read('etcd').validTo);
  vi.setSystemTime(expiry - 92 * DAY_MS);
  expect(namesToIssue()).toEqual([]);
  vi.setSystemTime(expiry - 89 * DAY_MS);
  expect(namesToIssue()).toEqual(Object.keys(issued));
  expect(namesToIssue(spec, keys, true)).toEqual([]);
  vi.setSystemTime(expiry - 60 * DAY_MS);
  expect(namesToIssue(spec, keys, true)).toEqual(Object.keys(issued));
});

it('issues again only what a new name or a new authority affects', async () => {
  expect(namesToIssue(specWith({ nodes, certificates: spec.certificates }))).toEqual(['apiserver']);
  const { etcd } = (await generateClusterKeys('cluster.local')).authorities;
  expect(namesToIssue(spec, { ...keys, authorities: { ...keys.authorities, etcd } })).toEqual([
    'apiserver-etcd-client',
    'etcd',
  ]);
  expect(await completeCertificates(spec, node, keys, issued)).toEqual(issued);
});
