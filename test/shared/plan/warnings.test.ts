import { expect, it } from 'vitest';
import { blankCluster } from '../../../shared/model/cluster.ts';
import { DAY_MS } from '../../../shared/pki/certificates.ts';
import { generateClusterKeys } from '../../../shared/pki/cluster-keys.ts';
import { inspectionWarnings, warningsOf } from '../../../shared/plan/warnings.ts';
import { factsOf, nodeOf, specWith } from '../../support/fixtures.ts';

const NOW = Date.now();
const HOUR = 3600;
const S3 = { backup_config: { s3backupconfig: { bucket_name: 'backups' } } };

function warnings(upkeep, etcd = {}) {
  const spec = specWith({ services: { etcd } });
  const node = nodeOf(spec);
  return inspectionWarnings(
    spec,
    [{ node, facts: factsOf(node, { upkeep: { disks: [], ...upkeep } }) }],
    undefined,
    NOW,
  );
}

it.each([
  [
    'BackupStale',
    { backupAge: 24 * HOUR },
    { backupAge: 25 * HOUR, backupError: 'No room.' },
    'been saved since .* No room.',
  ],
  ['BackupStale', { uploadAge: 24 * HOUR }, { uploadAge: 25 * HOUR }, 'reached S3', S3],
  ['EtcdNearQuota', { etcdBytes: 1.5 * 2 ** 30 }, { etcdBytes: 1.7 * 2 ** 30 }, '85% of its quota'],
  [
    'EtcdNearQuota',
    { etcdBytes: 700 },
    { etcdBytes: 900 },
    '90%',
    { extra_args: { 'quota-backend-bytes': 1000 } },
  ],
  [
    'DiskLow',
    { disks: [{ mount: '/', percentUsed: 84 }] },
    { disks: [{ mount: '/var', percentUsed: 85 }] },
    '/var is 85%',
  ],
  [
    'CertificatesExpiring',
    { certificatesExpireAt: NOW + 31 * DAY_MS },
    { certificatesExpireAt: NOW + 30 * DAY_MS },
    'valid only until',
  ],
])('gives %s past its threshold, and not before', (kind, fine, troubled, message, etcd = {}) => {
  expect(warnings(fine, etcd)).toEqual([]);
  expect(warnings(troubled, etcd)).toEqual([{ kind, message: expect.stringMatching(`^n1: .*${message}`) }]);
});

it('expects no upload without S3, and no backup that is turned off', () => {
  expect(warnings({ uploadAge: 99 * HOUR })).toEqual([]);
  expect(warnings({ backupAge: 99 * HOUR }, { snapshot: false })).toEqual([]);
});

it('warns of the CA half a year ahead', async () => {
  const keys = await generateClusterKeys('cluster.local');
  const after = (days) => inspectionWarnings(specWith(), [], keys, NOW + days * DAY_MS);
  expect(after(3650 - 181)).toEqual([]);
  expect(after(3650 - 179)).toMatchObject([{ kind: 'AuthorityExpiring' }]);
});

it('tells a schedule that is silent from one that is suspended or merely late', () => {
  const kinds = (fields) =>
    warningsOf(
      { ...blankCluster('a'), generation: 1, appliedGeneration: 1, recoveryKeyReadAt: 'once', ...fields },
      NOW,
    ).map(({ kind }) => kind);
  const overdue = { nextCheckAt: NOW - HOUR * 1000 };
  expect(kinds(overdue)).toEqual(['ScheduleSilent']);
  expect(kinds({ ...overdue, repairPolicy: 'suspended' })).toEqual([]);
  expect(kinds({ nextCheckAt: NOW - 600_000 })).toEqual([]);
});
