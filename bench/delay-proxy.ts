// Passes connections on to sshd, late, until its input ends. Usage: delay-proxy ROUND_TRIP_MS FRONT,PORT,HOST...
import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

const [roundTrip, ...routes] = process.argv.slice(2);
const oneWayMs = Number(roundTrip) / 2;

/** Timers of one length fire in the order in which they were set. */
function relay(from: Socket, to: Socket): void {
  from.on('data', (chunk) => setTimeout(() => to.write(chunk), oneWayMs));
  from.on('close', () => setTimeout(() => to.end(), oneWayMs));
}

async function pass(client: Socket, host: string): Promise<void> {
  client.on('error', () => client.destroy());
  // The round trip of TCP's own handshake.
  await sleep(2 * oneWayMs);
  const server = connect({ host, port: 22, noDelay: true });
  server.on('error', () => server.destroy());
  relay(client, server);
  relay(server, client);
}

for (const route of routes) {
  const [front, port, host = ''] = route.split(',');
  await once(
    createServer({ noDelay: true }, (client) => pass(client, host)).listen(Number(port), front),
    'listening',
  );
}
process.stdin.on('end', () => process.exit()).resume();
console.log('listening');
