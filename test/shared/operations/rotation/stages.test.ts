import { once } from 'node:events';
import { connect, createServer } from 'node:tls';
import { expect, it } from 'vitest';
import { renderHost } from '../../../../shared/host/render.ts';
import {
  withNewKeyActive,
  withNewKeyTrusted,
  withOldKeysRetired,
  withoutCertificatesOf,
} from '../../../../shared/operations/rotation/stages.ts';
import { activeOf, generateClusterKeys, trustBundle } from '../../../../shared/pki/cluster-keys.ts';
import { completeCertificates } from '../../../../shared/pki/node-certificates.ts';
import { withKeysToRead } from '../../../../shared/plan/restore.ts';
import { contentOf, nodeOf, renderInput, specWith } from '../../../support/fixtures.ts';

const spec = specWith();
const original = await generateClusterKeys('cluster.local');

const RINGS = {
  ca: (keys) => Object.values(keys.authorities),
  'service-account-key': (keys) => [keys.serviceAccount],
  'encryption-key': (keys) => [keys.encryption],
};

async function stagesOf(kind, keys = original) {
  const trusted = await withNewKeyTrusted(keys, kind, spec);
  const active = withNewKeyActive(trusted, kind);
  return [keys, trusted, active, withOldKeysRetired(active, kind)];
}

it.each(Object.keys(RINGS))(
  'lets hosts at neighbouring stages of a %s rotation accept each other',
  async (kind) => {
    const stages = (await stagesOf(kind)).map(RINGS[kind]);
    for (const [index, next] of stages.slice(1).entries()) {
      for (const [at, ring] of stages[index].entries()) {
        expect(next[at].entries).toContainEqual(activeOf(ring));
        expect(ring.entries).toContainEqual(activeOf(next[at]));
      }
    }
    for (const [at, { entries }] of stages[3].entries())
      expect(entries).not.toContainEqual(activeOf(stages[0][at]));
  },
);

it('changes no key of another kind', async () => {
  const { authorities, encryption } = (await stagesOf('service-account-key'))[3];
  expect({ authorities, encryption }).toEqual({
    authorities: original.authorities,
    encryption: original.encryption,
  });
});

it.each(['ca', 'internal-ca', 'service-account-key', 'encryption-key'])(
  'starts the controllers and kube-proxy afresh at each stage of a %s rotation, so that their watches do not back off',
  async (kind) => {
    const certificates = await completeCertificates(spec, nodeOf(spec), original, {});
    const stages = (await stagesOf(kind)).map((keys) =>
      renderHost({ ...renderInput(spec), keys, certificates }),
    );
    for (const controller of ['kube-controller-manager', 'kube-scheduler', 'kube-proxy']) {
      const files = stages.map(({ components }) => components.find(({ name }) => name === controller).files);
      expect(new Set(files.map((each) => JSON.stringify(each))).size, controller).toBe(4);
    }
  },
);

async function isTrusted(keys, ca) {
  const certificates = await completeCertificates(spec, nodeOf(spec), keys, {});
  const host = renderHost({ ...renderInput(spec), keys, certificates });
  const [cert, key] = ['crt', 'key'].map((suffix) =>
    contentOf(host, `/etc/keelson/kube-apiserver/apiserver.${suffix}`),
  );
  const server = createServer({ cert, key }, (socket) => socket.end()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const client = connect({ host: '127.0.0.1', port: server.address().port, ca, rejectUnauthorized: false });
  await once(client, 'secureConnect');
  client.destroy();
  server.close();
  return client.authorized;
}

it('keeps the API server trusted by clients of the old CA until it is retired, and by those of the new', async () => {
  const stages = await stagesOf('ca');
  const trustedBy = (keys) =>
    Promise.all(stages.map((stage) => isTrusted(stage, trustBundle(keys, 'kubernetes'))));
  expect(await trustedBy(stages[0])).toEqual([true, true, true, false]);
  expect(await trustedBy(stages[3])).toEqual([false, false, true, true]);
});

it("reads a backup's Secrets without disturbing a rotation that is under way", async () => {
  const [, , , later] = await stagesOf('encryption-key');
  const [, trusted] = await stagesOf('encryption-key', later);
  const merged = withKeysToRead(trusted, original);
  expect(merged.encryption.entries).toContainEqual(activeOf(original.encryption));
  expect(activeOf(merged.encryption)).toEqual(activeOf(later.encryption));
  expect(activeOf(withNewKeyActive(merged, 'encryption-key').encryption)).toEqual(
    trusted.encryption.entries[1],
  );
  expect(withKeysToRead(merged, original)).toEqual(merged);
});

it('forgets the certificates of the named services, or all', async () => {
  const all = await completeCertificates(spec, nodeOf(spec), original, {});
  const kept = withoutCertificatesOf(all, ['kubelet', 'etcd']);
  expect(Object.keys(all).filter((name) => !kept[name])).toEqual([
    'kubelet-client',
    'kubelet-server',
    'etcd',
  ]);
  expect(withoutCertificatesOf(all)).toEqual({});
});
