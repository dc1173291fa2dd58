import { type IncomingMessage, get as plainGet } from 'node:http';
import { get, type RequestOptions } from 'node:https';
import { rootCertificates } from 'node:tls';
import { messageOf, PermanentError, TransientError } from '../../base/errors.ts';
import { bypassesProxy } from '../../base/proxy/no-proxy.ts';
import { mirrored } from '../../host/artifacts.ts';
import { MAX_DOCUMENT_BYTES } from '../../host/download.ts';
import { requestOptionsOf } from '../../kube/direct.ts';
import type { Spec } from '../../spec/schema.ts';

const MAX_REDIRECTS = 5;
const TIMEOUT_MS = 120_000;

async function optionsFor({ proxy, trusted_ca }: Spec, url: URL): Promise<RequestOptions> {
  const isDirect = bypassesProxy(url, proxy.no_proxy.join(','));
  return requestOptionsOf({
    host: url.origin,
    proxy_url: isDirect ? undefined : url.protocol === 'https:' ? proxy.https_proxy : proxy.http_proxy,
    cluster_ca_certificate: trusted_ca && [...rootCertificates, trusted_ca].join('\n'),
  });
}

async function follow(spec: Spec, url: URL, signal: AbortSignal, redirects = 0): Promise<IncomingMessage> {
  const options = {
    ...(await optionsFor(spec, url)),
    path: url.pathname + url.search,
    signal,
  };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    (url.protocol === 'https:' ? get : plainGet)(options, resolve).on('error', reject);
  });
  const next = response.headers.location && new URL(response.headers.location, url);
  // A redirect may not give up TLS.
  if (!next || redirects === MAX_REDIRECTS || (url.protocol === 'https:' && next.protocol !== 'https:'))
    return response;
  response.resume();
  return follow(spec, next, signal, redirects + 1);
}

/** Through the spec's proxy, and with its trusted CA. */
export async function openDownload(spec: Spec, url: string, timeoutMs: number): Promise<IncomingMessage> {
  const remedy =
    'Give this machine or the control plane a way there, or set proxy, trusted_ca or artifacts.mirror.';
  const response = await follow(spec, new URL(url), AbortSignal.timeout(timeoutMs)).catch(
    (error: unknown) => {
      throw new TransientError({ cause: `Cannot download ${url} (${messageOf(error)}).`, remedy });
    },
  );
  if (response.statusCode !== 200) {
    response.destroy();
    throw new PermanentError({
      cause: `Cannot download ${url} (HTTP ${response.statusCode}).`,
      remedy: 'Check the version, and that the mirror has this file.',
    });
  }
  return response;
}

/** A linked cluster has no host to download through, so the control plane does it itself. */
export async function downloadDirectly(spec: Spec, upstream: string): Promise<string> {
  const url = mirrored(upstream, spec.artifacts.mirror);
  const response = await openDownload(spec, url, TIMEOUT_MS);
  let content = '';
  for await (const chunk of response.setEncoding('utf8')) {
    content += chunk;
    if (content.length > MAX_DOCUMENT_BYTES)
      throw new PermanentError({
        cause: `${url} is larger than the limit of 16 MiB.`,
        remedy: 'Check the file on the mirror.',
      });
  }
  return content;
}
