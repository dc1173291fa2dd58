// If a digest here changes, clusters stop being repaired until someone runs `up`, which then restarts what differs.
// Such a change needs its upgrade step in CHANGELOG.md.
import { expect, it } from 'vitest';
import { sha256 } from '../../../shared/base/digest.ts';
import type { Facts } from '../../../shared/model/observation.ts';
import { generateClusterKeys } from '../../../shared/pki/cluster-keys.ts';
import { completeCertificates } from '../../../shared/pki/node-certificates.ts';
import { hostDigest, renderingDigest } from '../../../shared/plan/rendering-digest.ts';
import { resolveRelease } from '../../../shared/spec/versions.ts';
import { ALL_ROLES, factsOf, nodeAt, specWith } from '../../support/fixtures.ts';

const AUTHORITY = `-----BEGIN CERTIFICATE-----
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

const spec = specWith({
  kubernetes_version: 'v1.34.3',
  authentication: { sans: ['api.example.com'] },
  nodes: [
    nodeAt(1, ALL_ROLES),
    nodeAt(2, ['controlplane']),
    nodeAt(3, ['etcd']),
    nodeAt(4, ['etcd']),
    nodeAt(5, ['worker']),
  ],
});

it.for<[has: Facts['has'], digest: string]>([
  [['systemd', 'cgroup2'], '69acb0ffc14bc7ea4c38647542664879bcb070890b4f5a7eb6891dedcb595125'],
  [
    ['systemd', 'selinux', 'containerPolicy', 'firewalld', 'networkManager'],
    '3a32d69683aab13527a2df0495886c8c36bd89e49cea6b7b6fabb27cb6bc32bf',
  ],
])('renders a spec without kube_vip as it did, on hosts with %j', ([has, digest]) => {
  const hosts = spec.nodes.map((node) => ({ node, facts: factsOf(node, { has }) }));
  const blueprint = { spec, release: resolveRelease(spec) };
  expect(
    renderingDigest(
      blueprint,
      hosts.map((host) => hostDigest('id', blueprint, host)),
    ),
  ).toBe(digest);
});

it('wants the same certificates for it', async () => {
  const keys = await generateClusterKeys('cluster.local');
  // A profile's digest covers its CA's certificate, which therefore has to be the same in every run.
  for (const { entries } of Object.values(keys.authorities)) {
    for (const entry of entries) entry.certificate = AUTHORITY;
  }
  const issued = await Promise.all(spec.nodes.map((node) => completeCertificates(spec, node, keys, {})));
  const profiles = issued.map((each) =>
    Object.entries(each).map(([name, { profileDigest }]) => [name, profileDigest]),
  );
  expect(sha256(JSON.stringify(profiles))).toBe(
    'a4f5adcc45f2dcc417ec85ff5cb4051ac038e4047b0beb7baec86fadc748565b',
  );
});
