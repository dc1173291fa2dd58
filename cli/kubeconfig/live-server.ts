// The home knows which control planes were alive at its last look. This machine can see which answer it now.

import { get } from 'node:https';
import { z } from 'zod';
import { yaml } from '../../shared/base/yaml.ts';
import type { KeylessKubeconfig } from '../../shared/contract/kubeconfig.ts';
import { tell } from '../terminal/output.ts';

const PROBE_TIMEOUT_MS = 4_000;

const pem = z.base64().transform((text) => Buffer.from(text, 'base64'));
const configSchema = z.object({
  clusters: z.tuple([
    z.object({
      name: z.string(),
      cluster: z.object({ server: z.string(), 'certificate-authority-data': z.string() }),
    }),
  ]),
  users: z.tuple([
    z.object({ user: z.object({ 'client-certificate-data': pem, 'client-key-data': pem }).partial() }),
  ]),
});

function isReady(server: string, { clusters, users }: z.infer<typeof configSchema>, signal: AbortSignal) {
  const options = {
    ca: pem.parse(clusters[0].cluster['certificate-authority-data']),
    cert: users[0].user['client-certificate-data'],
    key: users[0].user['client-key-data'],
    // The user's own CA may be an intermediate.
    allowPartialTrustChain: true,
    agent: false,
    signal,
  };
  return new Promise<boolean>((resolve) => {
    // Without a certificate, a refusal is the only sign of life that a server gives.
    get(`${server}/readyz`, options, (response) =>
      resolve(response.resume().statusCode === (options.cert ? 200 : 401)),
    ).on('error', () => resolve(false));
  });
}

/** Names the first of its `servers` that is ready. */
export async function withLiveServer<Issued extends KeylessKubeconfig>(issued: Issued): Promise<Issued> {
  const { servers = [] } = issued;
  if (servers.length < 2) return issued;
  const access = configSchema.parse(issued.config);
  const probes = new AbortController();
  const timer = setTimeout(() => probes.abort(), PROBE_TIMEOUT_MS);
  const answers = servers.map((server) => ({ server, answer: isReady(server, access, probes.signal) }));
  try {
    for (const { server, answer } of answers) {
      if (!(await answer)) continue;
      if (server === servers[0]) return issued;
      tell(`${servers[0]} is not ready, so this names ${server}.`);
      const [entry] = access.clusters;
      const config = { ...issued.config, clusters: [{ ...entry, cluster: { ...entry.cluster, server } }] };
      return { ...issued, config, kubeconfig: yaml(config) };
    }
  } finally {
    clearTimeout(timer);
    probes.abort();
  }
  tell(`No control plane answers this machine as ready, so this names ${servers[0]}, the likeliest.`);
  return issued;
}
