import { gunzipSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { flagOf, unitFile } from '../../../../shared/host/systemd.ts';
import { withAccessOf } from '../../../../shared/operations/recovery/access.ts';
import { readCopy, unsealKeys, writeCopy } from '../../../../shared/operations/recovery/copy.ts';
import {
  withNewKeyActive,
  withNewKeyTrusted,
  withUsableSuccessors,
} from '../../../../shared/operations/rotation/stages.ts';
import { generateClusterKeys } from '../../../../shared/pki/cluster-keys.ts';
import { hasLostKeys, keysOfControlPlane, withKeysFrom } from '../../../../shared/pki/lost-keys.ts';
import {
  adoptCertificates,
  completeCertificates,
  usableCertificates,
} from '../../../../shared/pki/node-certificates.ts';
import { generateRecoveryKey, successorOf } from '../../../../shared/pki/recovery-key.ts';
import {
  ALL_ROLES,
  generationOf,
  hostileText,
  nodeAt,
  nodeOf,
  SEEDED,
  specWith,
} from '../../../support/fixtures.ts';
import { recordOf } from '../../../support/home.ts';
import { newSshKey } from '../../../support/loopback.ts';

const recoveryKey = generateRecoveryKey(crypto.randomUUID());
const keys = { ...(await generateClusterKeys('cluster.local')), recoveryKey };
const sshKeys = [newSshKey(), newSshKey(), newSshKey()];
const spec = specWith({
  ssh_key: sshKeys[0],
  bastion_host: { address: '192.0.2.9', user: 'ops', ssh_key: sshKeys[1] },
  nodes: [nodeAt(1, ALL_ROLES, { ssh_key: sshKeys[2] }), nodeAt(2, ['worker'])],
});
const text = writeCopy(
  {
    cluster: { generation: 1, appliedGeneration: 1, nodeCount: 2 },
    generations: { 1: generationOf(spec) },
    keys,
    secrets: {},
    nodes: [recordOf('n1')],
    certificates: {},
  },
  7,
);
const { copy, state } = readCopy(text);
const opened = gunzipSync(Buffer.from(copy.open, 'base64')).toString();

it("shows no SSH key, recovery key or other CA's key to whoever reads it", () => {
  const { etcd, frontProxy, kubernetes } = keys.authorities;
  const isShown = (secret) => opened.includes(JSON.stringify(secret).slice(1, -1));

  expect([...sshKeys, recoveryKey, etcd.entries[0].key, frontProxy.entries[0].key].filter(isShown)).toEqual(
    [],
  );
  expect(isShown(kubernetes.entries[0].key)).toBe(true);
  expect(hasLostKeys(state.keys)).toBe(true);
});

it('gives back the spec with the access that it is given', () => {
  expect(withAccessOf(spec, state.generations[1].spec)).toEqual(spec);
});

it('is unsealed by its key or a successor, and by none once its open part was changed', () => {
  const [successor, open] = [
    successorOf(recoveryKey),
    gzipSync(opened.replace('192.0.2.2', '192.0.2.3')).toString('base64'),
  ];

  expect(unsealKeys(copy, recoveryKey)).toEqual(keys);
  expect(unsealKeys(copy, successor)).toEqual({ ...keys, recoveryKey: successor });
  expect(unsealKeys(copy, generateRecoveryKey(recoveryKey.split('.')[1]))).toBeUndefined();
  expect(unsealKeys({ ...copy, open }, recoveryKey)).toBeUndefined();
});

it('is passed over if it was cut short, and refused if a newer Keelson wrote it', () => {
  fc.assert(
    fc.property(fc.nat(text.length - 1), (length) => readCopy(text.slice(0, length)) === undefined),
    SEEDED,
  );
  expect(() => readCopy(JSON.stringify({ ...copy, format: copy.format + 1 }))).toThrow('newer Keelson');
});

it("takes the CAs' keys from a home that is out of date, if those CAs are still the cluster's", async () => {
  expect(hasLostKeys(withKeysFrom(keys, state.keys))).toBe(false);
  expect(hasLostKeys(withKeysFrom(await generateClusterKeys('cluster.local'), state.keys))).toBe(true);
});

it.each(['ca', 'internal-ca'])(
  'lets a rotation of the %s that had not yet used its new keys go on without them',
  async (kind) => {
    const lost = keysOfControlPlane(await withNewKeyTrusted(keys, kind, spec));

    expect(hasLostKeys(withNewKeyActive(lost, kind))).toBe(true);
    expect(hasLostKeys(withNewKeyActive(await withUsableSuccessors(lost, spec), kind))).toBe(false);
  },
);

it("adopts a node's own certificates, and none that is another's, forged or without its key", async () => {
  const [server, worker] = [nodeOf(spec, 'n1'), nodeOf(spec, 'n2')];
  const own = await completeCertificates(spec, server, keys, {});
  const forged = await completeCertificates(spec, server, await generateClusterKeys('cluster.local'), {});
  const adopted = adoptCertificates(spec, server, keys, [...Object.values(forged), ...Object.values(own)]);
  const mismatched = Object.values(own).map(({ certificate }) => ({ certificate, key: forged.etcd.key }));

  expect(Object.values(usableCertificates(spec, server, keys, adopted, {})).map(({ key }) => key)).toEqual(
    Object.values(own).map(({ key }) => key),
  );
  expect(Object.keys(adoptCertificates(spec, worker, keys, Object.values(own)))).toEqual(['kube-proxy']);
  expect(adoptCertificates(spec, server, keys, [...mismatched, { certificate: 'x', key: 'y' }])).toEqual({});
});

it('reads any flag back from a unit', () => {
  const readBack = (value) =>
    flagOf(
      unitFile({
        description: 'x',
        environmentPath: '/x',
        command: ['x', '--a=first', `--a=${value}`, '--b=c'],
      }),
      'a',
    );

  fc.assert(
    fc.property(hostileText, (value) => readBack(value) === value),
    SEEDED,
  );
});
