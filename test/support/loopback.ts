import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';

export { newSshKey } from '../../bench/simulation/keys.ts';

export interface Endpoint {
  address: string;
  port: number;
}

/** Refuses connections. The same port is held on another loopback address, so that nothing else is given it. */
export async function closedPort(): Promise<Endpoint> {
  const holder = createServer().listen(0, '127.0.0.1').unref();
  await once(holder, 'listening');
  return { address: '127.0.0.2', port: (holder.address() as AddressInfo).port };
}

/** Accepts connections and says nothing, which holds up whoever dials it until `hangUp` closes the port. */
export async function silentPort(): Promise<{
  endpoint: Endpoint;
  dialled: Promise<unknown>;
  hangUp(): void;
}> {
  const endpoint = await closedPort();
  const sockets: Socket[] = [];
  const server = createServer((socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(endpoint.port, endpoint.address), 'listening');
  const hangUp = (): void => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(hangUp);
  return { endpoint, dialled: once(server, 'connection'), hangUp };
}
