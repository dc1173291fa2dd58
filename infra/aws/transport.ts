import { once } from 'node:events';
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { text } from 'node:stream/consumers';
import { Sha256 } from '@aws-crypto/sha256-js';
import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { loadConfig, NODE_REGION_CONFIG_FILE_OPTIONS, NODE_REGION_CONFIG_OPTIONS } from '@smithy/core/config';
import { SignatureV4, type SignatureV4Init } from '@smithy/signature-v4';
import { messageOf } from '../../shared/base/errors.ts';
import type { ApiRequest, Transport } from '../../shared/contract/client.ts';
import { ProxiedAgent } from '../proxy.ts';
import { NoAnswer, type RetryOptions, withRetries } from '../retries.ts';

export interface AwsTransportOptions extends RetryOptions {
  /** @default the region in the URL, or else that of the AWS configuration */
  region?: string;
  /** @default the AWS SDK's usual chain */
  credentials?: SignatureV4Init['credentials'];
}

/** A little more than API Gateway waits for a function. */
const TIMEOUT_MS = 35_000;

function baseOf(url: string): URL {
  const base = URL.canParse(url) ? new URL(url) : undefined;
  const isLoopback = ['127.0.0.1', '[::1]', 'localhost'].includes(base?.hostname ?? '');
  // A request holds SSH keys, and an answer may hold a kubeconfig.
  if (base?.protocol === 'https:' || (base?.protocol === 'http:' && isLoopback)) return base;
  throw new Error(`"${url}" is not an https URL. Use the Url output of Keelson's stack.`);
}

export function regionIn(hostname: string): string | undefined {
  return /\.execute-api\.([a-z0-9-]+)\.(vpce\.)?amazonaws\.com(\.cn)?$/.exec(hostname)?.[1];
}

function configuredRegion(): () => Promise<string> {
  const missing = (): never => {
    throw new Error(
      'The URL names no AWS region, and none is configured. Set AWS_REGION, or for a shared embedded home KEELSON_TOKEN.',
    );
  };
  return loadConfig({ ...NODE_REGION_CONFIG_OPTIONS, default: missing }, NODE_REGION_CONFIG_FILE_OPTIONS);
}

/** Carries requests to a deployment on AWS, signed with SigV4. It repeats those that are safe to repeat. */
export function awsTransport(url: string, options: AwsTransportOptions = {}): Transport {
  const base = baseOf(url);
  const agent = new ProxiedAgent({ keepAlive: true });
  const signer = new SignatureV4({
    service: 'execute-api',
    region: options.region ?? regionIn(base.hostname) ?? configuredRegion(),
    credentials:
      options.credentials ?? defaultProvider({ clientConfig: { requestHandler: { httpsAgent: agent } } }),
    sha256: Sha256,
  });

  const sign = async ({
    method,
    path,
    headers,
    body,
  }: ApiRequest): Promise<[URL, Record<string, string>]> => {
    const target = new URL(base.origin + base.pathname.replace(/\/+$/, '') + path);
    const { protocol, hostname, host, pathname, searchParams } = target;
    const query: Record<string, string> = {};
    searchParams.forEach((value, name) => {
      query[name] = value;
    });
    const signed = await signer
      .sign({ method, protocol, hostname, path: pathname, query, headers: { ...headers, host }, body })
      .catch((error: unknown) => {
        throw new Error(`The request to ${base.origin} could not be signed: ${messageOf(error)}`);
      });
    return [target, signed.headers];
  };

  const send: Transport = async (request) => {
    const [target, headers] = await sign(request);
    const common = { method: request.method, headers, signal: AbortSignal.timeout(TIMEOUT_MS) };
    try {
      const sent =
        base.protocol === 'https:' ? httpsRequest(target, { ...common, agent }) : httpRequest(target, common);
      // A refusal may come, and the connection end, while the body is still being sent.
      sent.end(request.body).on('error', () => {});
      const [response] = (await once(sent, 'response')) as [IncomingMessage];
      return { status: response.statusCode ?? 500, body: await text(response) };
    } catch (error) {
      throw new NoAnswer(messageOf(error instanceof Error ? (error.cause ?? error) : error));
    }
  };
  return withRetries(base.origin, send, options);
}
