import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import ssh2 from 'ssh2';
import { expect, it, onTestFinished, vi } from 'vitest';
import { ERROR_NAMES } from '../../../shared/base/errors.ts';
import { KubeClient } from '../../../shared/kube/client.ts';
import { firstToSucceed } from '../../../shared/kube/first-to-succeed.ts';
import { Connections } from '../../../shared/ssh/connections.ts';
import { afterWaiting } from '../../../shared/ssh/patience.ts';
import { ALL_ROLES, hasProgram, nodeAt, specWith } from '../../support/fixtures.ts';
import { specAt, TestHome } from '../../support/home.ts';
import { newSshKey } from '../../support/loopback.ts';
import { encryptKey, makeKey, ownHome } from '../../support/ssh-keys.ts';
import { startServer } from './server.ts';

function connectionsTo(spec) {
  const connections = new Connections(spec, { node: async () => undefined, bastion: async () => undefined });
  onTestFinished(() => connections.close());
  return connections;
}

const step = (spec) => connectionsTo(spec).to(spec.nodes[0]);

it('decrypts a key once, for all hosts and steps', async ({ skip }) => {
  skip(!hasProgram('ssh-keygen'), 'ssh-keygen is not installed');
  const ssh_key = encryptKey(makeKey(join(ownHome(), 'key')).file, 'open sesame');
  const spec = specAt((await startServer()).endpoint, { ssh_key, ssh_key_passphrase: 'open sesame' });
  const parseKey = vi.spyOn(ssh2.utils, 'parseKey');
  const connect = vi.spyOn(ssh2.Client.prototype, 'connect');
  onTestFinished(() => vi.restoreAllMocks());
  await Promise.all([1, 2, 3, 4].map(() => step(spec)));
  expect(parseKey).toHaveBeenCalledTimes(1);
  expect(connect.mock.calls.map(([options]) => 'privateKey' in options)).toEqual([
    false,
    false,
    false,
    false,
  ]);
});

it('does not count against a host the time for which the process was busy', async () => {
  let hasExpired = false;
  const cancel = afterWaiting(1_000, () => {
    hasExpired = true;
  });
  const plainTimer = new Promise((resolve) => setTimeout(resolve, 1_000));
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1_100);
  await plainTimer;
  expect(hasExpired).toBe(false);
  await vi.waitFor(() => expect(hasExpired).toBe(true), { timeout: 60_000 });
  cancel();
});

it('dials a bastion that refuses once, however many steps need it', async () => {
  const bastion = await startServer({ admits: false });
  const spec = specAt(bastion.endpoint, { bastion_host: { ...bastion.endpoint, user: 'jump' } });
  const failures = await Promise.all([1, 2, 3, 4].map(() => step(spec).catch((error) => error.name)));
  expect(failures).toEqual(Array(4).fill(ERROR_NAMES.permanent));
  expect(bastion.seen.connections).toBe(1);
});

it('inspects the hosts behind a bastion in one step, as steps on AWS share nothing', async () => {
  const bastion = await startServer({ admits: false });
  const nodes = [1, 2, 3].map((number) => nodeAt(number, ALL_ROLES));
  const spec = specWith({ ssh_key: newSshKey(), nodes, bastion_host: { ...bastion.endpoint, user: 'jump' } });
  const home = await TestHome.open();
  onTestFinished(() => home.close());
  const ended = await home.ended(home.client.plan('behind', spec));
  expect(JSON.stringify(ended)).toContain('bastion (127.0.0.1): It refused the SSH key');
  const history = JSON.stringify(await home.client.history.events('behind', ended.id));
  expect(history).toContain('n1 and 2 more');
  expect(bastion.seen.connections).toBe(1);
});

it('does not have a step retried when the control planes refuse its login', async () => {
  const spec = specAt((await startServer({ admits: false })).endpoint);
  const access = { ca: 'ca', credentials: { certificate: 'certificate', key: 'key' } };
  await expect(KubeClient.connect(connectionsTo(spec), spec.nodes, access)).rejects.toMatchObject({
    name: ERROR_NAMES.permanent,
  });
});

it('takes a host that hangs up before any login as unreachable', async () => {
  const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  await expect(step(specAt({ address: '127.0.0.1', port: server.address().port }))).rejects.toMatchObject({
    name: ERROR_NAMES.transient,
    message: expect.stringContaining('unreachable'),
  });
});

it('goes on to the next control plane while one is silent, and leaves the others alone', async () => {
  const [silent, failing] = [() => new Promise(() => {}), () => Promise.reject('off')];
  const spare = vi.fn();
  expect(await firstToSucceed([silent, async () => 'second'], 1)).toBe('second');
  expect(await firstToSucceed([failing, async () => 'second', spare], 600_000)).toBe('second');
  expect(spare).not.toHaveBeenCalled();
  await expect(firstToSucceed([failing, failing], 600_000)).rejects.toMatchObject({ errors: ['off', 'off'] });
});
