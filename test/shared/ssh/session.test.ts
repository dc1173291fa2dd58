// The server is the ssh2 library's, not OpenSSH. The scripts run in real bash.
import { execFileSync } from 'node:child_process';
import { expect, it, onTestFinished } from 'vitest';
import { ERROR_NAMES } from '../../../shared/base/errors.ts';
import { Connections } from '../../../shared/ssh/connections.ts';
import { fingerprintOf } from '../../../shared/ssh/host-key.ts';
import type { Session } from '../../../shared/ssh/session.ts';
import { ALL_ROLES, hasProgram, nodeAt, nodeOf, specWith } from '../../support/fixtures.ts';
import { closedPort, type Endpoint, newSshKey } from '../../support/loopback.ts';
import { publicKeyOf, startServer } from './server.ts';

const CLIENT_KEY = newSshKey();

function open(host: object, { pin, bastion }: { pin?: string; bastion?: Endpoint } = {}): Promise<Session> {
  const spec = specWith({
    ssh_key: CLIENT_KEY,
    nodes: [nodeAt(1, ALL_ROLES, { user: 'root', internal_address: '192.0.2.1', ...host })],
    bastion_host: bastion && { ...bastion, user: 'jump' },
  });
  const connections = new Connections(spec, { node: async () => pin, bastion: async () => undefined });
  onTestFinished(() => connections.close());
  return connections.to(nodeOf(spec));
}

it("returns a script's output and exit code, without what the login prints", async () => {
  const { endpoint } = await startServer({ login: 'printf "Welcome"; echo "You have mail" >&2' });
  const result = await (await open(endpoint)).run('echo out; exit 3');
  expect(result).toMatchObject({ code: 3, stdout: 'out\n' });
  expect(result.stderr).not.toContain('mail');
});

it('keeps a script out of the command line and out of its own standard input', async () => {
  const { endpoint, seen } = await startServer();
  const result = await (await open(endpoint)).run('cat\necho hunter2');
  expect(result.stdout).toBe('hunter2\n');
  expect(seen.commands).toEqual(['bash --noprofile --norc -s']);
});

it.each([
  ['sudo: a password is required', 'ops ALL=(ALL) NOPASSWD: ALL'],
  ['sudo: sorry, you must have a tty to run sudo', 'Defaults:ops !requiretty'],
  ['ops is not in the sudoers file.', 'may not use sudo'],
  ['This account is currently not available.', 'A root shell could not be started'],
])('explains a login that ends with "%s"', async (words, advice) => {
  const { endpoint, seen } = await startServer({ login: `echo '${words}' >&2; exit 1` });
  const failure = await (await open({ ...endpoint, user: 'ops' })).run('true').catch((error) => error);
  expect(failure).toMatchObject({ name: ERROR_NAMES.permanent, message: expect.stringContaining(advice) });
  expect(seen.commands[0]).toMatch(/^sudo -n /);
});

it('learns the host key on first contact, and accepts it as a line or a fingerprint', async () => {
  const { endpoint, hostKey } = await startServer();
  for (const pin of [undefined, hostKey, fingerprintOf(hostKey)]) {
    expect((await open(endpoint, { pin })).hostKey).toBe(hostKey);
  }
});

it.each([
  ['key line', (key: string) => key],
  ['fingerprint', fingerprintOf],
])('does not log in to a host whose key differs from the pinned %s', async (_, pinOf) => {
  const { endpoint, hostKey, seen } = await startServer();
  await expect(open(endpoint, { pin: pinOf(publicKeyOf(newSshKey())) })).rejects.toMatchObject({
    name: ERROR_NAMES.permanent,
    message: expect.stringContaining(`got ${fingerprintOf(hostKey)}`),
  });
  expect(seen.logins).toBe(0);
});

it("prefers the spec's host_key to an earlier pin", async () => {
  const { endpoint, hostKey } = await startServer();
  const session = await open({ ...endpoint, host_key: hostKey }, { pin: publicKeyOf(newSshKey()) });
  expect(session.hostKey).toBe(hostKey);
});

it('takes a refused key as permanent, and a closed port as transient', async () => {
  const { endpoint } = await startServer({ admits: false });
  await expect(open(endpoint)).rejects.toMatchObject({
    name: ERROR_NAMES.permanent,
    message: expect.stringContaining('n1 (127.0.0.1): It refused the SSH key for user "root"'),
  });
  await expect(open(await closedPort())).rejects.toMatchObject({ name: ERROR_NAMES.transient });
});

it('reaches a node through a bastion that forwards, and names one that does not', async () => {
  const node = await startServer();
  const [willing, unwilling] = [await startServer({ forwardsTo: node.endpoint }), await startServer()];
  const session = await open(await closedPort(), { bastion: willing.endpoint });
  expect(session.hostKey).toBe(node.hostKey);
  await expect(open(node.endpoint, { bastion: unwilling.endpoint })).rejects.toThrow(
    'bastion (127.0.0.1): Its sshd does not forward',
  );
});

it('prints the fingerprint that ssh-keygen does', ({ skip }) => {
  skip(!hasProgram('ssh-keygen'), 'ssh-keygen is not installed');
  const key = publicKeyOf(CLIENT_KEY);
  const printed = execFileSync('ssh-keygen', ['-lf', '-'], { input: `${key}\n`, encoding: 'utf8' });
  expect(fingerprintOf(key)).toBe(printed.split(' ')[1]);
});
