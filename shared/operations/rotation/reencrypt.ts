import { posix } from 'node:path';
import pMap from 'p-map';
import { PendingError, PermanentError } from '../../base/errors.ts';
import { call } from '../../base/shell.ts';
import { outputOf, tagged } from '../../host/jobs.ts';
import etcdScript from '../../host/scripts/etcd.sh?raw';
import fenceScript from '../../host/scripts/fence.sh?raw';
import type { KubeClient } from '../../kube/client.ts';
import { activeFirst, type ClusterKeys } from '../../pki/cluster-keys.ts';
import type { Spec } from '../../spec/schema.ts';
import type { Session } from '../../ssh/session.ts';

const SECRETS_AT_A_TIME = 1000;
const WORK_MS = 240_000;
/** A pattern: what is not encrypted has a zero byte after the magic. */
const PLAIN_MARK = 'k8s[^:]';

/** Asks etcd itself, since the API server does not say which key a Secret is stored under. */
async function secretsUnderOldKeys(
  session: Session,
  spec: Spec,
  { encryption }: ClusterKeys,
): Promise<string[]> {
  const prefix = posix.join(
    '/',
    spec.services['kube-api'].extra_args['etcd-prefix'] ?? 'registry',
    'secrets/',
  );
  const marks = activeFirst(encryption)
    .slice(1)
    .map(({ provider, name }) => (provider === 'identity' ? PLAIN_MARK : `k8s:enc:${provider}:v1:${name}:`));
  const script = [
    fenceScript,
    etcdScript,
    call('report_values_with', prefix, SECRETS_AT_A_TIME, ...marks),
  ].join('\n');
  const output = outputOf(session.label, await session.run(script, { timeoutMs: WORK_MS }));
  return tagged(output, 'key').map((key) => key.slice(prefix.length));
}

/** Returns once etcd holds no Secret under any key but the active one. `member` is an etcd host. */
export async function reencryptSecrets(
  kube: KubeClient,
  member: Session,
  spec: Spec,
  keys: ClusterKeys,
): Promise<void> {
  const deadline = Date.now() + WORK_MS;
  for (let previous: string[] = []; Date.now() < deadline; ) {
    const stale = await secretsUnderOldKeys(member, spec, keys);
    if (stale.length === 0) return;
    const stuck = stale.find((name) => previous.includes(name));
    if (stuck) {
      throw new PermanentError({
        cause: `The Secret ${stuck} was written again, and is still under the old key, which is therefore kept.`,
        remedy: "Check that 'keelson plan' shows no changes, then run the same command again.",
      });
    }
    // An API server stores even an unchanged object again if its key is not the first.
    const rewrite = async (name: string): Promise<void> => {
      const path = `/api/v1/namespaces/${name.replace('/', '/secrets/')}`;
      await kube.patch(path, {}).catch(async (error: unknown) => {
        if ((await kube.text(path)) !== undefined) throw error;
      });
    };
    await pMap(stale, rewrite, { concurrency: 8 });
    previous = stale;
  }
  throw new PendingError('Secrets are still being encrypted with the new key.');
}
