// Registries are left to skopeo, which knows their logins, redirects and formats.

import { execFile } from 'node:child_process';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { registryHost } from '../../shared/host/components/containerd.ts';
import type { Spec } from '../../shared/spec/schema.ts';

export class CopyFailed extends Error {}

export async function skopeo(args: string[], env: NodeJS.ProcessEnv = {}): Promise<void> {
  try {
    await promisify(execFile)('skopeo', args, { env: { ...process.env, ...env } });
  } catch (error) {
    const { code, stderr = '' } = error as { code?: string; stderr?: string };
    if (code === 'ENOENT')
      throw new Error("This needs skopeo, which copies images. Install it, as with 'apt install skopeo'.");
    throw new CopyFailed(/msg="(.*)"\s*$/.exec(stderr)?.[1]?.replaceAll('\\"', '"') ?? stderr.trim());
  }
}

/** Copies one architecture's image into an OCI layout, with the spec's logins, proxy and CA. `work` is a private folder. */
export async function pullImage(
  { private_registries, trusted_ca, proxy }: Spec,
  { image, architecture, layout, work }: Record<'image' | 'architecture' | 'layout' | 'work', string>,
): Promise<void> {
  const host = image.split('/')[0];
  const own = private_registries.filter((registry) => registryHost(registry) === host);
  const logins = own
    .filter(({ user }) => user)
    .map(({ url, user, password }) => [
      url.replace(/^http:\/\//, ''),
      { auth: Buffer.from(`${user}:${password}`).toString('base64') },
    ]);
  const [authorities, loginFile] = [join(work, 'authorities'), join(work, 'logins.json')];
  await mkdir(authorities, { recursive: true });
  await writeFile(join(authorities, 'ca.crt'), trusted_ca ?? '');
  await writeFile(loginFile, JSON.stringify({ auths: Object.fromEntries(logins) }), { mode: 0o600 });
  const options = [
    ...(logins.length > 0 ? [`--src-authfile=${loginFile}`] : []),
    ...(trusted_ca ? [`--src-cert-dir=${authorities}`] : []),
    ...(own.some(({ url }) => url.startsWith('http://')) ? ['--src-tls-verify=false'] : []),
  ];
  const platform = ['--override-os=linux', `--override-arch=${architecture}`];
  const { http_proxy = '', https_proxy = '', no_proxy } = proxy;
  await skopeo(
    [
      ...platform,
      'copy',
      '--quiet',
      '--remove-signatures',
      '--retry-times=2',
      ...options,
      `docker://${image}`,
      `oci:${layout}`,
    ],
    http_proxy || https_proxy
      ? { HTTP_PROXY: http_proxy, HTTPS_PROXY: https_proxy, NO_PROXY: no_proxy.join(',') }
      : {},
  );
}
