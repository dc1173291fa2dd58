import { request as plainRequest } from 'node:http';
import { type RequestOptions, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { z } from 'zod';
import { type Fault, faultsOf, messageOf, PermanentError, TransientError } from '../base/errors.ts';
import { issueCertificate } from '../pki/certificates.ts';
import { activeOf, type ClusterKeys, trustBundle } from '../pki/cluster-keys.ts';
import type { SiteDialer } from '../site/dialer.ts';
import type { ConnectionSpec } from '../spec/blocks/agent.ts';
import { API_PORT } from '../spec/ports.ts';
import type { NodeSpec } from '../spec/schema.ts';
import type { Connections } from '../ssh/connections.ts';
import { LoginRefused } from '../ssh/failures.ts';
import { requestOptionsOf } from './direct.ts';
import { firstToSucceed } from './first-to-succeed.ts';
import { type KubeconfigOptions, renderKubeconfig } from './kubeconfig.ts';
import { TunnelAgent } from './tunnel-agent.ts';

export const FIELD_MANAGER = 'keelson';

const APPLY_QUERY = `fieldManager=${FIELD_MANAGER}&force=true&fieldValidation=Strict`;
const APPLY_TYPE = 'application/apply-patch+yaml';
const REQUEST_TIMEOUT_MS = 20_000;
const HEAD_START_MS = 4_000;
const BUSY_RETRIES = 5;
const BUSY_PAUSE_MS = 1000;
/** Longer than any step. */
const IDENTITY_LIFETIME_MS = 30 * 60 * 1000;

const statusSchema = z.object({
  message: z.string(),
  details: z.object({ causes: z.array(z.object({ message: z.string().optional() })).default([]) }).optional(),
});

export class RefusedError extends PermanentError {
  constructor(
    fault: Fault,
    readonly status: number,
  ) {
    super(fault);
  }
}

export type Access = Pick<KubeconfigOptions, 'ca' | 'credentials'>;

/** A step's own identity. It needs no RBAC, since it is what installs the RBAC. */
export async function stepAccess(keys: ClusterKeys): Promise<Access> {
  const credentials = await issueCertificate(
    activeOf(keys.authorities.kubernetes),
    { commonName: 'keelson', group: 'system:masters', usages: ['client'] },
    IDENTITY_LIFETIME_MS,
  );
  return { ca: trustBundle(keys, 'kubernetes'), credentials };
}

interface Body {
  type: string;
  value: unknown;
}

interface Answer {
  status: number;
  content: string;
  warnings?: string[];
}

/** Sends JSON as it is given: the library's typed methods drop the fields that they do not know. */
export class KubeClient {
  private constructor(
    private readonly host: string,
    private readonly options: RequestOptions,
    private readonly remedy: string,
  ) {}

  /** Uses the first of these control planes whose API server says that it is ready. */
  static async connect(
    connections: Connections,
    candidates: NodeSpec[],
    { ca, credentials }: Access,
  ): Promise<KubeClient> {
    const server = `https://localhost:${API_PORT}`;
    const config = new KubeConfig();
    config.loadFromString(
      JSON.stringify(renderKubeconfig({ cluster: 'local', server, ca, user: 'keelson', credentials })),
    );
    // The user's own CA may be an intermediate, whose root must not be trusted.
    const options: RequestOptions = { host: 'localhost', port: API_PORT, allowPartialTrustChain: true };
    await config.applyToHTTPSOptions(options);

    const tryNode = async (node: NodeSpec): Promise<KubeClient> => {
      const session = await connections.to(node);
      const client = new KubeClient(
        session.label,
        { ...options, agent: new TunnelAgent(() => session.tunnel(API_PORT)) },
        "Read 'journalctl -u kube-apiserver' on the host.",
      );
      await client.send('GET', '/readyz');
      return client;
    };
    const attempts = candidates.map((node) => () => tryNode(node));
    return firstToSucceed(attempts, HEAD_START_MS).catch(({ errors }: AggregateError) => {
      const faults = errors.flatMap(faultsOf);
      // A step that was retried would dial them again.
      if (errors.length > 0 && errors.every((error) => error instanceof LoginRefused)) throw errors[0];
      throw new TransientError(
        faults.at(-1) ?? { cause: 'No control plane is running.', remedy: 'Run `keelson up`.' },
      );
    });
  }

  /** For a cluster that Keelson did not build. The connection holds no path and no command. */
  static async direct(connection: ConnectionSpec, site?: SiteDialer): Promise<KubeClient> {
    const options = await requestOptionsOf(connection);
    const destination = { address: options.hostname ?? '', port: Number(options.port || 443) };
    if (site) options.agent = new TunnelAgent(() => site.open(destination));
    return new KubeClient(
      connection.host ?? '',
      options,
      "Check the spec's connection, and that its user is a cluster administrator.",
    );
  }

  async get<Value>(path: string, schema: z.ZodType<Value>): Promise<Value | undefined> {
    const body = await this.send('GET', path, undefined, 404);
    return body === undefined ? undefined : schema.parse(JSON.parse(body));
  }

  async list<Item>(
    path: string,
    schema: z.ZodType<Item>,
    query: Record<string, string> = {},
  ): Promise<Item[]> {
    const pageSchema = z.object({
      metadata: z.object({ continue: z.string().default('') }),
      items: z.array(schema),
    });
    const items: Item[] = [];
    let next = '';
    do {
      const page = await this.get(
        `${path}?${new URLSearchParams({ ...query, limit: '200', continue: next })}`,
        pageSchema,
      );
      items.push(...(page?.items ?? []));
      next = page?.metadata.continue ?? '';
    } while (next);
    return items;
  }

  text(path: string): Promise<string | undefined> {
    return this.send('GET', path, undefined, 404);
  }

  /** For the reviews, which store nothing and answer with their result. */
  async ask<Value>(path: string, value: object, schema: z.ZodType<Value>): Promise<Value> {
    return schema.parse(
      JSON.parse((await this.send('POST', path, { type: 'application/json', value })) ?? ''),
    );
  }

  /** False if it exists already. */
  async create(path: string, value: object): Promise<boolean> {
    return (await this.send('POST', path, { type: 'application/json', value }, 409)) !== undefined;
  }

  /** False if the patch names a resource version that is no longer current. */
  async patch(path: string, value: object): Promise<boolean> {
    return (
      (await this.send('PATCH', path, { type: 'application/merge-patch+json', value }, 409)) !== undefined
    );
  }

  async apply(path: string, value: object): Promise<void> {
    await this.send('PATCH', `${path}?${APPLY_QUERY}`, { type: APPLY_TYPE, value });
  }

  /** What the object would be after `apply`, or undefined if it would be refused. It stores nothing. */
  async previewApply(path: string, value: object): Promise<unknown> {
    const body = { type: APPLY_TYPE, value };
    const content = await this.send('PATCH', `${path}?${APPLY_QUERY}&dryRun=All`, body).catch(
      (error: unknown) => {
        if (!(error instanceof RefusedError)) throw error;
      },
    );
    return content ? JSON.parse(content) : undefined;
  }

  /** What the server would warn of if it were sent this patch. It stores nothing. */
  async warningsFor(path: string, value: object): Promise<string[]> {
    const body = { type: 'application/merge-patch+json', value };
    const { warnings = [] } = (await this.answerTo('PATCH', `${path}?dryRun=All`, body, 404)) ?? {};
    return warnings.map((header) => header.replace(/^\d+ \S+ "|"$/g, '').replace(/\\(.)/g, '$1'));
  }

  async delete(path: string): Promise<void> {
    await this.send('DELETE', path, undefined, 404);
  }

  /** Why the pod may not go yet, or undefined if it is going or gone. */
  async evict(podPath: string, eviction: object): Promise<string | undefined> {
    const body = { type: 'application/json', value: eviction };
    const answer = await this.exchange('POST', `${podPath}/eviction`, body).catch((error: unknown) => ({
      status: 500,
      content: JSON.stringify({ message: messageOf(error) }),
    }));
    if (answer.status < 300 || answer.status === 404) return undefined;
    const { message, details } = statusSchema.parse(JSON.parse(answer.content));
    return details?.causes[0]?.message ?? message;
  }

  private async send(
    method: string,
    path: string,
    body?: Body,
    expected?: number,
  ): Promise<string | undefined> {
    return (await this.answerTo(method, path, body, expected))?.content;
  }

  /** Undefined for the one status that the caller expects. */
  private async answerTo(
    method: string,
    path: string,
    body?: Body,
    expected?: number,
  ): Promise<Answer | undefined> {
    const answer = await this.patiently(method, path, body).catch((error: unknown) => {
      throw new TransientError({
        host: this.host,
        cause: `Its Kubernetes API did not answer (${messageOf(error)}).`,
        remedy: this.remedy,
      });
    });
    const { status, content } = answer;
    if (status < 300) return answer;
    if (status === expected) return undefined;
    const reason = content.startsWith('{')
      ? statusSchema.safeParse(JSON.parse(content)).data?.message
      : undefined;
    const fault = {
      host: this.host,
      cause: `Its Kubernetes API answered ${method} ${path.split('?')[0]} with ${status}: ${reason ?? 'not ready'}`,
      remedy: `Correct what it names. ${this.remedy}`,
    };
    throw status >= 500 || status === 429 ? new TransientError(fault) : new RefusedError(fault, status);
  }

  /** An API server answers 429 for a moment whenever a new CRD's objects are first listed. */
  private async patiently(method: string, path: string, body?: Body): Promise<Answer> {
    for (let retries = 0; ; retries++) {
      const answer = await this.exchange(method, path, body);
      if (answer.status !== 429 || retries === BUSY_RETRIES) return answer;
      await sleep(BUSY_PAUSE_MS);
    }
  }

  private exchange(method: string, path: string, body?: Body): Promise<Answer> {
    return new Promise((resolve, reject) => {
      const headers = {
        ...this.options.headers,
        accept: 'application/json',
        ...(body && { 'content-type': body.type }),
      };
      const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
      const send = this.options.protocol === 'http:' ? plainRequest : request;
      // A cluster behind a gateway has a path in its URL.
      send(
        { ...this.options, method, path: (this.options.path ?? '') + path, headers, signal },
        (response) => {
          text(response).then(
            (content) =>
              resolve({
                status: response.statusCode ?? 500,
                content,
                warnings: response.headersDistinct.warning,
              }),
            reject,
          );
        },
      )
        .on('error', reject)
        .end(body && JSON.stringify(body.value));
    });
  }
}
