import { gunzipSync } from 'node:zlib';
import { PermanentError } from '../base/errors.ts';
import { assign, call } from '../base/shell.ts';
import { controlPlanesOf } from '../model/generation.ts';
import type { Spec } from '../spec/schema.ts';
import type { Connections } from '../ssh/connections.ts';
import type { Session } from '../ssh/session.ts';
import { type Artifact, findDigest, mirrored } from './artifacts.ts';
import { outputOf } from './jobs.ts';
import { proxyEnvironment } from './proxy.ts';
import curlScript from './scripts/curl.sh?raw';
import downloadScript from './scripts/download.sh?raw';
import fenceScript from './scripts/fence.sh?raw';

export const MAX_DOCUMENT_BYTES = 16 * 1024 * 1024;

export function downloader(spec: Spec): string {
  const variables = assign({
    proxy_environment: proxyEnvironment(spec, spec.artifacts.mirror),
    trusted_ca: spec.trusted_ca ?? '',
  });
  return [variables, curlScript, downloadScript].join('\n');
}

/** Reads the published checksums through a host, since the control plane may have no way to them. */
export async function fetchDigests(
  session: Session,
  spec: Spec,
  artifacts: Artifact[],
): Promise<Record<string, string>> {
  const urls = artifacts.map((artifact) => mirrored(artifact.checksumUrl, spec.artifacts.mirror));
  const script = [
    fenceScript,
    downloader(spec),
    'set -e',
    ...urls.map((url) => `echo ::next::\n${call('fetch', url, '-')}\necho`),
  ].join('\n');
  const result = await session.run(script, { timeoutMs: 180_000 });
  // The checksums that did arrive are no part of an error.
  const relevant =
    result.code === 0 ? result : { ...result, stdout: result.stdout.split('::next::\n').at(-1) ?? '' };
  const bodies = outputOf(session.label, relevant).split('::next::\n').slice(1);

  const entries = artifacts.map(({ url }, index) => {
    const digest = findDigest(bodies[index] ?? '', url);
    if (digest) return [url, digest];
    throw new PermanentError({
      host: session.label,
      cause: `${urls[index]} holds no SHA-256 checksum for ${url}.`,
      remedy: 'Copy the checksum file from upstream to the mirror, or give the digest in artifacts.sha256.',
    });
  });
  return Object.fromEntries(entries);
}

/** Reads a manifest or a list of checksums through a control plane. */
export async function downloadThrough(connections: Connections, spec: Spec, url: string): Promise<string> {
  const [node] = controlPlanesOf(spec);
  if (!node) throw new Error('The spec has no control plane to download through.');
  const session = await connections.to(node);
  const script = [
    fenceScript,
    downloader(spec),
    'set -euo pipefail',
    'file=$(mktemp -p /run)',
    `trap 'rm -f "$file"' EXIT`,
    `${call('fetch', mirrored(url, spec.artifacts.mirror))} "$file"`,
    'gzip <"$file" | base64 -w 0',
  ].join('\n');
  const packed = outputOf(session.label, await session.run(script, { timeoutMs: 180_000 }));
  return gunzipSync(Buffer.from(packed, 'base64'), { maxOutputLength: MAX_DOCUMENT_BYTES }).toString();
}
