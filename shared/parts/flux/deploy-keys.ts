// The SSH key of a repository for which the spec gives none. Flux's controllers generate no keys.
import { generateKeyPair } from 'node:crypto';
import { promisify } from 'node:util';
import ssh2 from 'ssh2';
import { z } from 'zod';
import type { KubeObject } from '../../base/kube-object.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { Unit } from '../../model/flux.ts';
import type { ClusterState } from '../../store/cluster-state.ts';
import { LABELS } from './kinds.ts';
import { dataOf, decoded } from './secrets.ts';

export function deployKeyName(configuration: string): string {
  return `flux/deploy-key/${configuration}`;
}

function withIdentity(unit: Unit, key: string): Unit {
  const complete = (object: KubeObject): KubeObject =>
    object.kind === 'Secret' && object.metadata.name === unit.deployKeySecret
      ? { ...object, data: { ...dataOf(object), identity: Buffer.from(key).toString('base64') } }
      : object;
  return { ...unit, objects: unit.objects.map(complete) };
}

/** The units as they are applied. A key that is yet to be made is empty, and so differs from any in the cluster. */
export function withDeployKeys(units: Unit[], state: ClusterState): Promise<Unit[]> {
  return Promise.all(
    units.map(async (unit) =>
      unit.deployKeySecret ? withIdentity(unit, (await state.secret(deployKeyName(unit.name))) ?? '') : unit,
    ),
  );
}

/** Whether it made any. They are RSA, the one type that every Git host takes. */
export async function createDeployKeys(units: Unit[], state: ClusterState): Promise<boolean> {
  let hasCreated = false;
  for (const { name } of units.filter((unit) => unit.deployKeySecret)) {
    if (await state.secret(deployKeyName(name))) continue;
    const { privateKey } = await promisify(generateKeyPair)('rsa', { modulusLength: 3072 });
    await state.putSecret(
      deployKeyName(name),
      privateKey.export({ type: 'pkcs1', format: 'pem' }).toString(),
    );
    hasCreated = true;
  }
  return hasCreated;
}

const liveSecretSchema = z.object({
  metadata: z.object({ name: z.string(), labels: z.record(z.string(), z.string()) }),
  data: z.record(z.string(), z.string()).nullish(),
});

/** By their stored names, those that a lost home made: the repositories know no others. `given` are the spec's own keys. */
export async function deployKeysIn(
  kube: KubeClient,
  clusterId: string,
  given: string[],
): Promise<Record<string, string>> {
  const secrets = await kube.list('/api/v1/secrets', liveSecretSchema, {
    labelSelector: `${LABELS.cluster}=${clusterId}`,
  });
  const entries = secrets.flatMap(({ metadata, data }) => {
    const [name, key] = [metadata.labels[LABELS.name], decoded(data?.identity ?? '')];
    return name && key && metadata.name.endsWith('-auth') && !given.includes(key)
      ? [[deployKeyName(name), key]]
      : [];
  });
  return Object.fromEntries(entries);
}

/** The line for `authorized_keys`, whether the key was generated or given. */
export function publicKeyOf({ objects }: Unit): string | undefined {
  const secret = objects.find((object) => object.kind === 'Secret' && object.metadata.name.endsWith('-auth'));
  const identity = secret && dataOf(secret).identity;
  const key = identity ? ssh2.utils.parseKey(decoded(identity)) : undefined;
  return key && !(key instanceof Error) ? `${key.type} ${key.getPublicSSH().toString('base64')}` : undefined;
}
