// Logins to Debian's OpenSSH on loopback, as it is set up on hardened hosts.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, it, onTestFinished } from 'vitest';
import { loadSpecText } from '../../../cli/spec/spec-file.ts';
import { labUnavailableReason } from '../../../infra/lab/index.ts';
import { run } from '../../../infra/lab/run.ts';
import { ERROR_NAMES } from '../../../shared/base/errors.ts';
import { withAcceptedKeys } from '../../../shared/spec/accepted-keys.ts';
import { Connections } from '../../../shared/ssh/connections.ts';
import { ALL_ROLES } from '../../support/fixtures.ts';
import { freePorts, LOOPBACK, startDaemon } from '../../support/servers/daemon.ts';
import { inServersRoot, serversRoot } from '../../support/servers/git-server.ts';
import { encryptKey, makeKey, ownHome, startAgent } from '../../support/ssh-keys.ts';

const unavailable = labUnavailableReason();
const root = unavailable ? '' : await serversRoot();
const TWELVE = Array.from({ length: 12 }, (_, index) => `127.0.0.${index + 1}`);
let home = '';
let key;

beforeEach(({ skip }) => {
  skip(Boolean(unavailable), unavailable);
  home = ownHome();
  key = makeKey(join(home, '.ssh/id_ed25519'));
});

async function startSshd(...settings) {
  const [port] = await freePorts(1);
  const hostKeys = ['ed25519', 'ecdsa'].map(
    (type) => makeKey(join(home, `${type}-${port}`), '-t', type).line,
  );
  const config = [
    ...settings,
    ...TWELVE.map((address) => `ListenAddress ${address}:${port}`),
    ...['ed25519', 'ecdsa'].map((type) => `HostKey /srv/${type}-${port}`),
    ...['AuthorizedKeysFile /srv/.ssh/id_ed25519.pub', 'StrictModes no', 'PidFile none', 'LogLevel DEBUG1'],
  ];
  writeFileSync(join(home, `config-${port}`), `${config.join('\n')}\n`);
  const argv = inServersRoot(root, home, ['/usr/sbin/sshd', '-D', '-e', '-f', `/srv/config-${port}`]);
  const listening = `[[ $(ss -Hltn 'sport = :${port}' | wc -l) == ${TWELVE.length} ]]`;
  const probe = () => run('find sshd', { file: 'bash', args: ['-c', listening] });
  const daemon = await startDaemon(LOOPBACK, argv, { probe });
  onTestFinished(() => daemon.stop());
  const connections = () => daemon.log().match(/^Connection from/gm)?.length;
  return { host: { address: '127.0.0.1', port, user: 'git' }, hostKeys, log: daemon.log, connections };
}

async function logIn(host, fields = {}) {
  const nodes = [{ ...host, role: ALL_ROLES, internal_address: '192.0.2.1' }];
  const { spec, ok, problems } = await loadSpecText(JSON.stringify({ nodes, ...fields }), home);
  expect(ok, JSON.stringify(problems)).toBe(true);
  const pins = { node: async () => undefined, bastion: async () => undefined };
  const connections = new Connections(spec, pins, process.env.SSH_AUTH_SOCK || undefined);
  onTestFinished(() => connections.close());
  return { spec, session: await connections.to(spec.nodes[0]) };
}

it.each([
  ['the group that it asks for', () => true],
  ['the largest group', (line) => line.split(' ')[4] === '8191'],
])('agrees on a key in %s, and again whenever the server asks', async (_, isKept) => {
  const moduli = readFileSync(join(root, 'etc/ssh/moduli'), 'utf8').split('\n').filter(isKept);
  writeFileSync(join(home, 'moduli'), `${moduli.join('\n')}\n`);
  const sshd = await startSshd(
    'KexAlgorithms diffie-hellman-group-exchange-sha256',
    'Ciphers aes256-ctr',
    'ModuliFile /srv/moduli',
    'RekeyLimit 1G 2',
  );
  const { session } = await logIn(sshd.host);
  const exchanges = () => sshd.log().match(/SSH2_MSG_NEWKEYS received/g).length;
  await expect.poll(exchanges, { timeout: 60_000 }).toBeGreaterThan(1);
  expect(await session.allowsTunnel(sshd.host.port)).toBe(true);
  const banner = await new Promise((resolve) =>
    session.tunnel(sshd.host.port).then((stream) => stream.once('data', resolve)),
  );
  expect(String(banner)).toContain('OpenSSH');
});

it('has twelve steps that share nothing take turns at a bastion that admits two logins at once', async () => {
  const [bastion, node] = [await startSshd('MaxStartups 2', 'MaxSessions 2'), await startSshd()];
  // Under another address each, so that none waits for another inside this process.
  const logins = TWELVE.map((address) => logIn(node.host, { bastion_host: { ...bastion.host, address } }));
  const hostKeys = (await Promise.all(logins)).map(({ session }) => session.hostKey);
  expect(hostKeys).toEqual(TWELVE.map(() => node.hostKeys[0]));
  expect(bastion.log()).toMatch(/drop connection/);
});

it('gets in with an agent that holds nine keys if the key is named, and otherwise fails once', async () => {
  const others = [1, 2, 3, 4, 5, 6, 7, 8].map((number) => makeKey(join(home, `other-${number}`)).file);
  await startAgent(home, ...others, key.file);
  encryptKey(key.file, 'open sesame');
  const sshd = await startSshd();
  await logIn(sshd.host, { ssh_key_path: key.file });
  expect(sshd.log()).not.toContain('Failed publickey');

  writeFileSync(join(home, 'named'), encryptKey(makeKey(join(home, 'unknown')).file, 'open sesame'));
  await expect(logIn(sshd.host, { ssh_key_path: 'named', ssh_agent_auth: true })).rejects.toMatchObject({
    name: ERROR_NAMES.permanent,
    message: expect.stringMatching(/Too many authentication failures.*ssh_key_path/s),
  });
  expect(sshd.connections()).toBe(2);
});

it.each([
  ['DenyUsers git', 'It refused the SSH key'],
  ['PubkeyAuthentication no', 'Its sshd wants password'],
  ['AuthenticationMethods publickey,password', 'Its sshd wants password'],
  ['KexAlgorithms sntrup761x25519-sha512@openssh.com', 'no algorithm in common'],
])('does not dial again under "%s"', async (setting, words) => {
  const sshd = await startSshd('PermitRootLogin yes', setting);
  await expect(logIn(sshd.host)).rejects.toMatchObject({
    name: ERROR_NAMES.permanent,
    message: expect.stringContaining(words),
  });
  expect(sshd.connections()).toBe(1);
});

it('names the limit when sshd starts no command', async () => {
  const { session } = await logIn((await startSshd('MaxSessions 0')).host);
  await expect(session.run('true')).rejects.toThrow('MaxSessions');
});

it('finds the one type of host key that known_hosts has', async () => {
  const { host, hostKeys } = await startSshd();
  writeFileSync(join(home, '.ssh/known_hosts'), `[127.0.0.1]:${host.port} ${hostKeys[1]}\n`);
  expect((await logIn(host)).session.hostKey).toBe(hostKeys[1]);
});

it('logs in with the certificate beside a default key, and keeps the two', async () => {
  const authority = makeKey(join(home, 'authority'));
  execFileSync('ssh-keygen', ['-q', '-s', authority.file, '-I', 'me', '-n', 'git', `${key.file}.pub`]);
  const { host } = await startSshd('AuthorizedKeysFile none', 'TrustedUserCAKeys /srv/authority.pub');
  const { spec, session } = await logIn(host);
  expect(withAcceptedKeys(spec, [session])).toMatchObject({
    ssh_key: key.text,
    nodes: [{ ssh_cert: readFileSync(`${key.file}-cert.pub`, 'utf8').trim() }],
  });
});
