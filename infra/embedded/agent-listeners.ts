import { once } from 'node:events';
import { createServer, type Server } from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { getRequestListener } from '@hono/node-server';
import { createAgentApp } from '../../functions/agent-api/app.ts';
import { type Services, Store } from '../../functions/runtime/services.ts';
import { messageOf, TransientError } from '../../shared/base/errors.ts';
import { isExported } from '../../shared/model/lifecycle.ts';
import type { AgentAddress, AgentGateway } from '../../shared/parts/agent/gateway.ts';
import { createAuthority, type KeyPair, keyPairSchema } from '../../shared/pki/certificates.ts';
import type { AgentSpec } from '../../shared/spec/blocks/agent.ts';
import { writeRegistered } from './files.ts';
import type { Home } from './home.ts';
import type { FileRegister } from './interpreter/store/files.ts';

/** Unlike the home's sockets, these are open to the network. */
const LIMITS = {
  handshakeTimeout: 10_000,
  headersTimeout: 10_000,
  requestTimeout: 20_000,
  connectionsCheckingInterval: 5000,
};
const MAX_CONNECTIONS = 500;

async function loadIdentity(files: FileRegister, path: string): Promise<KeyPair> {
  if (!files.has(path))
    await writeRegistered(files, path, Buffer.from(JSON.stringify(await createAuthority('keelson-agents'))));
  return keyPairSchema.parse(JSON.parse(files.read(path).toString()));
}

/** What the agents' API Gateway does on AWS. Nothing listens but where a cluster's spec has asked for it. */
export class AgentListeners implements AgentGateway {
  private readonly servers = new Map<string, Promise<Server>>();
  private readonly openedAt = new Map<string, number>();
  private readonly app = createAgentApp();
  private keyPair?: Promise<KeyPair>;

  constructor(
    private readonly home: Home,
    private readonly files: FileRegister,
    private readonly services: () => Services,
  ) {}

  async addressFor({ endpoint, listen }: AgentSpec): Promise<AgentAddress | undefined> {
    if (!endpoint) return undefined;
    const { hostname, port } = new URL(endpoint);
    return {
      url: endpoint,
      certificate: (await this.identity()).certificate,
      listen: listen ?? `${hostname}:${port || 443}`,
    };
  }

  async open(listen: string): Promise<void> {
    const server = this.servers.get(listen) ?? this.start(listen);
    this.servers.set(listen, server);
    await server.catch((error: unknown) => {
      this.servers.delete(listen);
      throw new TransientError({
        cause: `This machine cannot listen for agents on ${listen} (${messageOf(error)}).`,
        remedy:
          'Choose a free port in agent.endpoint. If its host is not an address of this machine, also set agent.listen.',
      });
    });
  }

  openFor(listen: string | undefined): number {
    return Date.now() - (this.openedAt.get(listen ?? '') ?? Date.now());
  }

  /** Listens for the clusters that this home manages, and for no other. */
  async synchronize(): Promise<void> {
    const services = this.services();
    // Read first, so that one which a step opens meanwhile is not taken for unwanted.
    const running = [...this.servers.keys()];
    const clusters = await new Store(services).clusters.all();
    const wanted = new Set(
      clusters.flatMap((cluster) => (!isExported(cluster) && cluster.agent?.listen) || []),
    );
    await Promise.all(running.filter((listen) => !wanted.has(listen)).map((listen) => this.stop(listen)));
    for (const listen of wanted) {
      await this.open(listen).catch((error: unknown) =>
        services.log('Not listening for agents', { detail: messageOf(error) }),
      );
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.servers.keys()].map((listen) => this.stop(listen)));
  }

  private identity(): Promise<KeyPair> {
    this.keyPair ??= loadIdentity(this.files, this.home.agentIdentity).catch((error: unknown) => {
      // The disk may have room by the next time.
      this.keyPair = undefined;
      throw error;
    });
    return this.keyPair;
  }

  private async start(listen: string): Promise<Server> {
    const { certificate, key } = await this.identity();
    const listener = getRequestListener((request) => this.app.fetch(request, { services: this.services() }));
    const server = createServer({ cert: certificate, key, ...LIMITS }, listener);
    server.maxConnections = MAX_CONNECTIONS;
    const { hostname, port = 443 } = urlToHttpOptions(new URL(`https://${listen}`));
    await once(server.listen({ host: hostname, port }), 'listening');
    this.openedAt.set(listen, Date.now());
    return server;
  }

  private async stop(listen: string): Promise<void> {
    const starting = this.servers.get(listen);
    this.servers.delete(listen);
    const server = await starting?.catch(() => undefined);
    this.openedAt.delete(listen);
    server?.close().closeAllConnections();
  }
}
