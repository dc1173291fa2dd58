import { randomUUID } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { placesOf, recoveryKeySchema } from '../../../../shared/contract/snapshots.ts';
import { renderHost } from '../../../../shared/host/render.ts';
import { chooseSnapshot } from '../../../../shared/operations/backup/catalogue.ts';
import { generateClusterKeys } from '../../../../shared/pki/cluster-keys.ts';
import {
  clusterIdOf,
  generateRecoveryKey,
  openContents,
  sealContents,
  successorOf,
} from '../../../../shared/pki/recovery-key.ts';
import { mergeListings } from '../../../../shared/plan/backup-listings.ts';
import { restoreFaults } from '../../../../shared/plan/restore.ts';
import { backupSettingsOf, s3PrefixOf, s3UrlOf } from '../../../../shared/spec/backup-settings.ts';
import { fixedSettingsOf } from '../../../../shared/spec/fixed-settings.ts';
import { maskSecrets } from '../../../../shared/spec/secrets.ts';
import { resolveRelease } from '../../../../shared/spec/versions.ts';
import { parseSpec } from '../../../../shared/validate/parse.ts';
import { linesOfKeys, placesHolding } from '../../../support/cluster/secret-search.ts';
import { renderInput, specWith } from '../../../support/fixtures.ts';
import { ONE_NODE } from '../../spec/fixtures.ts';

const withEtcd = (etcd) => specWith({ services: { etcd } });
const recoveryKey = generateRecoveryKey(randomUUID());
const keys = { ...(await generateClusterKeys('cluster.local')), recoveryKey };
const spec = specWith({ cluster_name: 'edge', kubernetes_version: 'v1.32.3' });
const contents = { cluster: 'edge', keys, release: resolveRelease(spec), settings: fixedSettingsOf(spec) };

describe('the settings', () => {
  it.each([
    [{}, { isScheduled: true, intervalSeconds: 43_200, keep: 6, timeoutSeconds: 300 }],
    [{ snapshot: false }, { isScheduled: false }],
    [
      { snapshot: false, backup_config: { retention: 3 } },
      { isScheduled: true, keep: 3 },
    ],
    [
      { creation: '6h', retention: '24h' },
      { intervalSeconds: 21_600, keep: 4 },
    ],
    [
      { creation: '5m0s', retention: '1m' },
      { intervalSeconds: 300, keep: 1 },
    ],
    [
      { backupConfig: { intervalHours: 0, retention: 0, timeout: 0 } },
      { intervalSeconds: 43_200, keep: 6, timeoutSeconds: 300 },
    ],
    [
      { backupConfig: { intervalHours: '2', safeTimestamp: true, timeout: 9 } },
      { intervalSeconds: 7200, safeTimestamp: true, timeoutSeconds: 9 },
    ],
  ])('read %j', (etcd, expected) => {
    expect(backupSettingsOf(withEtcd(etcd))).toMatchObject(expected);
  });

  it("find a bucket in Pulumi's spelling, at its region's address, and mask its keys", () => {
    const s3BackupConfig = {
      bucketName: 'b1',
      region: 'eu-west-1',
      folder: '/a//b/',
      accessKey: 'ACCESS',
      secretKey: 'SECRET',
    };
    const given = withEtcd({ backupConfig: { s3BackupConfig } });
    const { s3 } = backupSettingsOf(given);
    expect([s3UrlOf(s3), s3PrefixOf(s3, 'edge')]).toEqual([
      'https://s3.eu-west-1.amazonaws.com',
      'a/b/edge/',
    ]);
    expect(JSON.stringify(maskSecrets(given))).not.toMatch(/ACCESS|SECRET/);
  });

  it.each([
    ['backup_config: {s3backupconfig: {bucket_name: a/b}}', 'error', 'A path goes in folder'],
    ['backup_config: {s3backupconfig: {bucket_name: b1, access_key: a}}', 'error', 'Give both'],
    ['backup_config: {s3backupconfig: {bucket_name: b1, folder: ../x}}', 'error', '".."'],
    ['creation: often', 'error', 'duration'],
    ['creation: 1h, backup_config: {interval_hours: 2}', 'warning', 'no effect'],
  ])('complain of %s', (text, severity, message) => {
    expect(parseSpec(`${ONE_NODE}services: {etcd: {${text}}}`).problems).toMatchObject([
      { severity, message: expect.stringContaining(message) },
    ]);
  });
});

describe("a backup's keys", () => {
  it('are sealed the same way each time, and open with their recovery key alone', () => {
    const sealed = sealContents(recoveryKey, contents);
    expect(sealContents(recoveryKeySchema.parse(` ${recoveryKey}\r\n`), structuredClone(contents))).toBe(
      sealed,
    );
    expect(openContents(recoveryKey, sealed)).toEqual(contents);
    expect(() => openContents(generateRecoveryKey(recoveryKey.split('.')[1]), sealed)).toThrow(
      'does not open',
    );
    expect(() => openContents(recoveryKey, sealed.slice(0, -8))).toThrow('does not open');
  });

  it('open with any later recovery key, and with no earlier one', () => {
    const second = successorOf(recoveryKey);
    const third = recoveryKeySchema.parse(successorOf(second));
    const lineage = [recoveryKey, second, third];
    expect(clusterIdOf(third)).toBe(clusterIdOf(recoveryKey));
    for (const [savedUnder, key] of lineage.entries()) {
      const sealed = sealContents(key, contents);
      for (const later of lineage.slice(savedUnder)) expect(openContents(later, sealed)).toEqual(contents);
      for (const earlier of lineage.slice(0, savedUnder))
        expect(() => openContents(earlier, sealed)).toThrow('the newest if it was rotated');
    }
  });

  it('render the same once a rotation has ended as in its last round', () => {
    const timer = (rotation) =>
      renderHost({ ...renderInput(spec), keys: { ...keys, rotation } }).components[1];
    const active = { kind: 'ca', stage: 'active' };
    expect(timer({ kind: 'ca', stage: 'retired' })).toEqual(timer(undefined));
    expect(timer({ ...active, activeSince: 'now' })).toEqual(timer(active));
    expect(timer(active)).not.toEqual(timer(undefined));
  });

  it('reach a host sealed, and the recovery key does not reach it', () => {
    const { components } = renderHost({ ...renderInput(spec), keys });
    const timer = JSON.stringify(components.find(({ name }) => name === 'keelson-backup').files);
    const secrets = [recoveryKey.split('.')[2], ...linesOfKeys(keys.authorities.kubernetes.entries[0].key)];
    expect(timer).toContain(sealContents(recoveryKey, contents));
    expect(placesHolding({ timer }, secrets)).toEqual([]);
  });

  it.each([
    [{ kubernetes_version: 'v1.33.4' }, undefined],
    [{}, undefined],
    [{ kubernetes_version: 'v1.31.4' }, 'downgraded'],
    [{ kubernetes_version: 'v1.34.3' }, 'skip a minor'],
    [{ services: { kubelet: { cluster_domain: 'other' } } }, 'cluster_domain'],
    [{ cluster_name: 'other' }, 'of the cluster "edge"'],
  ])('decide whether %j can run its data', (fields, cause) => {
    const [fault] = restoreFaults(contents, specWith({ cluster_name: 'edge', ...fields }));
    expect(fault?.cause).toEqual(cause && expect.stringContaining(cause));
  });
});

describe('the catalogue', () => {
  const found = (hour, file) => `2030-01-01T0${hour}:00:00.1230000000Z 10 ${file}`;
  const listings = [
    {
      host: 'n1',
      lines: [found(1, 'a.backup'), found(3, 'before-restore-1.backup'), found(4, 'x y.backup')],
    },
    { host: 'n2', lines: [found(1, 'a.backup')] },
    { lines: [found(1, 'a.backup'), found(2, 'b.backup'), found(5, 'notes.txt')] },
  ];
  const snapshots = mergeListings(listings);

  it("adds the home's copies, and tells one of a file that was written over from that file", () => {
    const copy = (hour, name) => ({ name, host: 'n1', savedAt: `2030-01-01T0${hour}:00:00.123Z`, bytes: 10 });
    const places = (...copies) =>
      mergeListings(listings.slice(0, 2), copies)
        .slice(1)
        .map((snapshot) => `${snapshot.name}: ${placesOf(snapshot)}`);
    expect(places(copy(1, 'a'), copy(2, 'lost'))).toEqual(['lost: this home', 'a: n1, n2, this home']);
    expect(places(copy(0, 'a'))).toEqual(['a: n1, n2', 'a: this home']);
  });

  it('joins the copies of a snapshot, and leaves out what is no backup', () => {
    expect(snapshots.map(({ name, hosts, inS3 }) => [name, hosts, inS3])).toEqual([
      ['before-restore-1', ['n1'], false],
      ['b', [], true],
      ['a', ['n1', 'n2'], true],
    ]);
  });

  it('takes as the latest neither what a restore set aside, nor anything while a place is unsearched', () => {
    const faults = [{ cause: 'S3 is down.' }];
    expect(chooseSnapshot({ snapshots, faults: [] }, 'latest').name).toBe('b');
    expect(() => chooseSnapshot({ snapshots, faults }, 'latest')).toThrow('S3 is down.');
    expect(chooseSnapshot({ snapshots, faults }, 'a').name).toBe('a');
  });
});
