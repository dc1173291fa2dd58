import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { TLSSocket } from 'node:tls';
import ssh2, { type Connection, type Server, type ServerChannel } from 'ssh2';
import { newSshKey } from './keys.ts';
import type { Machine } from './machine.ts';
import type { Condition } from './protocol.ts';
import { answer, markerOf, servingContext } from './scripts.ts';

/** A client may hang up at any moment. */
function ignore(): void {}

function runScript(machine: Machine, channel: ServerChannel): void {
  let input = '';
  const print = (lines: string[]): boolean => channel.write(lines.map((line) => `${line}\n`).join(''));
  channel.on('error', ignore).setEncoding('utf8');
  channel.on('data', (chunk: string) => {
    input += chunk;
    const marker = markerOf(input);
    if (!marker) return;
    const { output, code = 0, onRelease } = answer(machine, input);
    const finish = (rest: string[]): void => {
      print([...rest, marker]);
      channel.exit(code);
      channel.end();
    };
    if (!onRelease) return finish([marker, ...output]);
    print([marker, ...output]);
    channel.once('end', () => finish(onRelease()));
  });
}

/** The SSH port of one simulated host. It accepts any user and any key. */
export class SshServer {
  port = 0;
  private readonly sockets = new Set<Socket>();
  private readonly listener = createServer({ noDelay: true }, (socket) => this.accept(socket));
  private ssh?: Server;
  private readonly api = createHttpServer({ keepAliveTimeout: 0 }, async (request, response) => {
    this.machine.counts.requests++;
    const url = new URL(request.url ?? '', 'https://localhost');
    const body = await text(request).catch(ignore);
    if (body === undefined) return;
    const [status, value] = this.machine.kubernetes.answer(request.method ?? '', url, body);
    response.writeHead(status).end(typeof value === 'string' ? value : JSON.stringify(value));
  });

  constructor(
    readonly machine: Machine,
    readonly address: string,
  ) {}

  async set(condition: Condition): Promise<void> {
    this.machine.condition = condition;
    if (condition === 'refusing' || condition === 'hanging')
      for (const socket of this.sockets) socket.destroy();
    if (condition === 'refusing') this.listener.close();
    else if (!this.listener.listening) {
      await once(this.listener.listen(this.port, this.address), 'listening');
      this.port = (this.listener.address() as AddressInfo).port;
    }
  }

  private accept(socket: Socket): void {
    this.machine.counts.connections++;
    this.sockets.add(socket);
    socket.on('error', ignore).on('close', () => this.sockets.delete(socket));
    if (this.machine.condition === 'hanging') return void socket.resume();
    this.ssh ??= new ssh2.Server({ hostKeys: [newSshKey()] }, (client) => this.serve(client));
    this.ssh.injectSocket(socket);
  }

  private serve(client: Connection): void {
    const { machine } = this;
    const count = (kind: 'scripts' | 'tunnels'): void => {
      machine.counts[kind]++;
      machine.counts.roundTrips++;
    };
    client.on('error', ignore);
    client.on('authentication', (login) => (login.method === 'publickey' ? login.accept() : login.reject()));
    client.on('session', (accept) =>
      accept().on('exec', (start) => {
        count('scripts');
        runScript(machine, start());
      }),
    );
    client.on('tcpip', (accept, reject) => {
      count('tunnels');
      const secureContext = servingContext(machine);
      if (!secureContext) return reject();
      const channel: Duplex = accept().on('error', ignore);
      const socket = new TLSSocket(channel as Socket, { isServer: true, secureContext });
      this.api.emit('connection', socket.on('error', ignore));
    });
  }
}
