import type { Server } from 'node:https';
import { getRequestListener } from '@hono/node-server';
import { createAgentApp } from '../../functions/agent-api/app.ts';
import { type Services, Store } from '../../functions/runtime/services.ts';
import { messageOf, TransientError } from '../../shared/base/errors.ts';
import { isExported } from '../../shared/model/lifecycle.ts';
import type { AgentAddress, AgentGateway } from '../../shared/parts/agent/gateway.ts';
import type { KeyPair } from '../../shared/pki/certificates.ts';
import type { AgentSpec } from '../../shared/spec/blocks/agent.ts';
import { createTlsServer, listenAt } from './tls.ts';

/** What the agents' API Gateway does on AWS. Nothing listens but where a cluster's spec has asked for it. */
export class AgentListeners implements AgentGateway {
  readonly wayHere =
    'If the cluster can reach this machine, set agent.endpoint, as in https://203.0.113.5:7443.';
  private readonly servers = new Map<string, Promise<Server>>();
  private readonly openedAt = new Map<string, number>();
  private readonly app = createAgentApp();

  constructor(
    private readonly identity: () => Promise<KeyPair>,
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

  private async start(listen: string): Promise<Server> {
    const { certificate, key } = await this.identity();
    const listener = getRequestListener((request) => this.app.fetch(request, { services: this.services() }));
    const server = createTlsServer({ cert: certificate, key }).on('request', listener);
    await listenAt(server, listen);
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
