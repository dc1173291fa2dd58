// The server is the ssh2 library's. OpenSSH's answers the same requests in every test of the lab.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, it, onTestFinished, vi } from 'vitest';
import { Connections } from '../../../shared/ssh/connections.ts';
import { SpareConnections } from '../../../shared/ssh/spares.ts';
import { ALL_ROLES, nodeAt, nodeOf, specWith } from '../../support/fixtures.ts';
import { newSshKey } from '../../support/loopback.ts';
import { publicKeyOf, startServer } from './server.ts';

const KEY = newSshKey();

/** A host behind a wire that the test can cut, or silence. */
async function stage() {
  const { endpoint, hostKey, seen } = await startServer();
  const wires = [];
  const relay = createServer((near) => {
    const far = connect(endpoint.port, endpoint.address).on('error', () => {});
    near.on('error', () => {}).on('close', () => far.destroy());
    near.pipe(far).pipe(near);
    wires.push(near);
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const wire of wires) wire.destroy();
    relay.close();
  });
  const spares = new SpareConnections();

  async function step({ run = 'one', key = KEY, pin = hostKey, work = undefined } = {}) {
    const host = {
      address: '127.0.0.1',
      port: relay.address().port,
      user: 'root',
      internal_address: '192.0.2.1',
    };
    const spec = specWith({ ssh_key: key, nodes: [nodeAt(1, ALL_ROLES, host)] });
    const pins = { node: async () => pin ?? undefined, bastion: async () => undefined };
    const connections = new Connections(spec, pins, undefined, undefined, spares.of(run));
    const session = await connections.to(nodeOf(spec));
    expect((await session.run('echo here')).stdout).toBe('here\n');
    await work?.(session);
    connections.close();
    await new Promise(setImmediate);
    return session;
  }
  const allClosed = () => vi.waitFor(() => expect(wires.filter((wire) => !wire.closed)).toEqual([]), 5000);
  return { step, seen, wires, spares, allClosed };
}

it('logs in once for the steps of a run, from first contact on, and hangs up at its end', async () => {
  const { step, seen, spares, allClosed } = await stage();
  const first = await step({ pin: null });
  await step();
  await step();
  expect(seen.connections).toBe(1);
  await expect(first.run('true')).rejects.toThrow('Not connected');
  spares.closeFor('one');
  await allClosed();
});

it('lends nothing to another run, another key or another pin', async () => {
  const { step, seen } = await stage();
  await step();
  await step({ run: 'two' });
  await step({ key: newSshKey() });
  expect(seen.connections).toBe(3);
  await expect(step({ pin: publicKeyOf(newSshKey()) })).rejects.toThrow(/host key/i);
});

it('hangs up on a command that a step has left running', async () => {
  const { step, allClosed } = await stage();
  await step({
    work: (session) => expect(session.run('sleep 2', { timeoutMs: 50 })).rejects.toThrow('no result'),
  });
  await allClosed();
});

it.each([
  ['has hung up', (wire) => wire.destroy()],
  ['has fallen silent', (wire) => wire.unpipe()],
])('dials afresh when the host %s meanwhile', async (_, damage) => {
  const { step, seen, wires } = await stage();
  await step();
  damage(wires[0]);
  await step();
  expect(seen.connections).toBe(2);
});
