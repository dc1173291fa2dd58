// From a user's ~/.ssh, through the CLI and the server's check of a spec, to a login.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { checkSpecFile } from '../../../cli/spec/parse-file.ts';
import { loadSpecText } from '../../../cli/spec/spec-file.ts';
import { parseKnownHosts } from '../../../cli/ssh/known-hosts.ts';
import { withAcceptedKeys } from '../../../shared/spec/accepted-keys.ts';
import { maskSecrets } from '../../../shared/spec/secrets.ts';
import { Connections } from '../../../shared/ssh/connections.ts';
import { fingerprintOf } from '../../../shared/ssh/host-key.ts';
import { parseResolvedSpec } from '../../../shared/validate/resolved.ts';
import { publicKeyOf, startServer } from '../../shared/ssh/server.ts';
import { ALL_ROLES, hasProgram } from '../../support/fixtures.ts';
import { newSshKey } from '../../support/loopback.ts';
import { encryptKey, makeKey, ownHome, startAgent } from '../../support/ssh-keys.ts';

const OTHER_KEY = publicKeyOf(newSshKey());
let home = '';

const at = (name) => join(home, '.ssh', name);
const write = (name, text) => writeFileSync(at(name), text);
const textOf = (nodes, fields) =>
  JSON.stringify({ nodes: nodes.map((node) => ({ role: ALL_ROLES, ...node })), ...fields });
const load = (nodes, fields = {}) => loadSpecText(textOf(nodes, fields), home);

async function logIn(endpoint, { pin, ...fields } = {}) {
  const loaded = await load([{ user: 'root', internal_address: '192.0.2.1', ...endpoint }], fields);
  expect(loaded.problems.filter(({ severity }) => severity === 'error')).toEqual([]);
  const { spec, problems } = parseResolvedSpec(loaded.spec);
  expect(problems).toEqual([]);
  const pins = { node: async () => pin, bastion: async () => undefined };
  const connections = new Connections(spec, pins, process.env.SSH_AUTH_SOCK || undefined);
  onTestFinished(() => connections.close());
  const session = await connections.to(spec.nodes[0]);
  return { connections, session, sent: spec, stored: withAcceptedKeys(spec, [session]) };
}

beforeEach(({ skip }) => {
  skip(!['ssh', 'ssh-keygen', 'ssh-agent'].every(hasProgram), "OpenSSH's client is not installed");
  home = ownHome();
});

describe('~/.ssh/config', () => {
  beforeEach(() => void write('id_ecdsa', newSshKey()));

  it('gives an alias its address, port and user, and what the spec says wins', async () => {
    write('more', 'Match originalhost web*\n  User deploy\n');
    write('config', `Include ${at('more')}\nHost web1 web2\n  HostName %h.example.com\n  Port 2222\n`);
    const own = { address: 'web2', port: 22, user: 'ops', hostname_override: 'two', role: 'worker' };
    const { spec, problems } = await load([{ address: 'web1' }, own]);
    expect(problems).toEqual([]);
    expect(spec.nodes).toMatchObject([
      { address: 'web1.example.com', port: 2222, user: 'deploy', hostname_override: 'web1' },
      { address: 'web2.example.com', port: 22, user: 'ops', hostname_override: 'two' },
    ]);
    expect(spec.nodes[0].internal_address).toBe('web1.example.com');
  });

  it('lets validate do without a user only where it gives one', async () => {
    write('config', `Host known\n  User ${userInfo().username}\n`);
    write('c.yml', textOf([{ address: 'known' }]));
    expect((await checkSpecFile(at('c.yml'))).problems).toEqual([]);
    write('config', 'Host other\n  User deploy\n');
    expect((await checkSpecFile(at('c.yml'))).problems).toMatchObject([{ path: 'nodes[0].user' }]);
  });

  it('reads another file or none, and never sends the path', async () => {
    write('config', 'Port 2201\n');
    write('other', 'Port 2202\n');
    const portWith = async (ssh_config_path) => {
      const { spec } = await load([{ address: 'a', user: 'ops' }], { ssh_config_path });
      expect(spec).not.toHaveProperty('ssh_config_path');
      return spec.nodes[0].port;
    };
    expect([await portWith(), await portWith('.ssh/other'), await portWith('none')]).toEqual([
      2201, 2202, 22,
    ]);
    const { spec } = await load([{ address: 'a', user: 'ops' }]);
    expect(parseResolvedSpec({ ...spec, ssh_config_path: at('config') }).problems).toMatchObject([
      { path: 'ssh_config_path', message: expect.stringContaining('reads no files') },
    ]);
  });

  it('goes through the jump host, with its own settings', async () => {
    const node = await startServer();
    const jump = await startServer({ forwardsTo: node.endpoint });
    write(
      'config',
      `Host inner\n  ProxyJump me@gate\nHost gate\n  HostName 127.0.0.1\n  Port ${jump.endpoint.port}\n`,
    );
    const { session, stored } = await logIn({ address: 'inner' });
    expect(session.hostKey).toBe(node.hostKey);
    expect(stored.bastion_host).toEqual({ ...jump.endpoint, user: 'me' });
  });

  it.each([
    [
      'HostName i-0abc\nProxyCommand touch ~/ran',
      'warning',
      'sets ProxyCommand for a, b. That is not honoured',
    ],
    ['Host a b\nProxyJump one,two', 'warning', 'sets ProxyJump for a, b'],
    ['Host a\nProxyJump one', 'warning', 'sets ProxyJump for a.'],
    ['IdentityAgent ~/other.sock', 'warning', 'SSH_AUTH_SOCK'],
    ['Ciphers aes256-ctr\nBindAddress 127.0.0.9', 'warning', 'sets BindAddress, Ciphers'],
    ['NoSuchOption yes', 'error', 'line 1: Bad configuration option'],
  ])('says what it makes of %j', async (config, severity, words) => {
    write('config', `${config}\n`);
    const { spec, problems } = await load([
      { address: 'a', user: 'ops' },
      { address: 'b', user: 'ops', role: 'worker' },
    ]);
    expect(problems).toMatchObject([{ severity, message: expect.stringContaining(words) }]);
    expect([spec.nodes[0].address, spec.bastion_host]).toEqual(['a', undefined]);
  });

  it('says that it is not read where ssh is not installed', async () => {
    write('config', 'Port 2201\n');
    vi.stubEnv('PATH', home);
    expect((await load([{ address: 'a', user: 'ops' }])).problems).toMatchObject([
      { severity: 'warning', message: expect.stringContaining('ssh is not installed') },
    ]);
  });
});

describe('keys', () => {
  it('tries each default key, and stores the one that is taken and no other', async () => {
    const [wrong, right] = [makeKey(at('id_ed25519')), makeKey(at('id_ecdsa'), '-t', 'ecdsa')];
    const { endpoint, seen } = await startServer({ admits: right.line });
    const { sent, stored } = await logIn(endpoint);
    expect([seen.connections, seen.keys]).toEqual([1, [wrong.line, right.line]]);
    expect(JSON.stringify(maskSecrets(sent))).not.toContain('PRIVATE KEY');
    expect(stored).toEqual((await logIn(endpoint, { ssh_key_path: right.file })).stored);
    expect(stored.ssh_key).toBe(right.text);
    expect(withAcceptedKeys(sent, [undefined]).ssh_key).toBe(wrong.text);
  });

  it('lets a plan reach a node as it will be stored, and one that has left the spec', async () => {
    makeKey(at('id_rsa'));
    const admits = makeKey(at('id_ed25519')).line;
    const [staying, leaving] = [await startServer({ admits }), await startServer({ admits })];
    const { connections, stored } = await logIn(staying.endpoint);
    for (const { endpoint, hostKey } of [staying, leaving]) {
      const node = { ...stored.nodes[0], ...endpoint, hostname_override: `at-${endpoint.port}` };
      expect((await connections.to(node)).hostKey).toBe(hostKey);
    }
  });

  it('tries an IdentityFile first, and no default key under IdentitiesOnly', async () => {
    const [usual, named] = [makeKey(at('id_ed25519')), makeKey(at('for 127.0.0.1'))];
    const { endpoint, seen } = await startServer({ admits: usual.line });
    write('config', 'IdentityFile "~/.ssh/for %h"\n');
    await logIn(endpoint);
    expect(seen.keys).toEqual([named.line, usual.line]);
    write('config', 'IdentityFile "~/.ssh/for %h"\nIdentitiesOnly yes\n');
    await expect(logIn(endpoint)).rejects.toThrow('It refused the SSH key');
  });

  it('says, when a host refuses, which keys were tried and which could not be', async () => {
    makeKey(at('id_ed25519'));
    encryptKey(makeKey(at('id_rsa')).file, 'open sesame');
    write('config', 'IdentityFile ~/.ssh/gone\n');
    const failure = await logIn((await startServer({ admits: false })).endpoint).catch((error) => error);
    expect(failure.message).toMatch(
      /were tried: ~\/.ssh\/id_ed25519\. ~\/.ssh\/gone was not tried.*no such file.*id_rsa was not tried\. The key is encrypted/,
    );
  });

  it.each([
    ['is named', { ssh_key_path: '.ssh/id_ed25519' }],
    ['is named beside ssh_agent_auth', { ssh_key_path: '.ssh/id_ed25519', ssh_agent_auth: true }],
    ['is a default one', {}],
    ['is a default one beside ssh_agent_auth', { ssh_agent_auth: true }],
  ])('asks an agent that holds many for the one key that %s', async (_, fields) => {
    const right = makeKey(at('id_ed25519'));
    const socket = await startAgent(home, makeKey(at('a')).file, makeKey(at('b')).file, right.file);
    encryptKey(right.file, 'open sesame');
    const { endpoint, seen } = await startServer({ admits: right.line });
    const { stored } = await logIn(endpoint, fields);
    expect(seen.keys).toEqual([right.line]);
    expect(JSON.stringify(stored)).toContain(fingerprintOf(right.line));
    expect(JSON.stringify(stored)).not.toMatch(new RegExp(`PRIVATE KEY|${socket}`));
  });
});

describe('known_hosts', () => {
  async function hostListedAs(lines) {
    write('id_ecdsa', newSshKey());
    const server = await startServer();
    const name = `[127.0.0.1]:${server.endpoint.port}`;
    write('known_hosts', lines.replaceAll('NAME', name).replaceAll('OWN', server.hostKey));
    return server;
  }

  it.each([
    ['its key among others', `NAME ${OTHER_KEY}\r\nelsewhere,NAME OWN a comment\r\n`, ''],
    ['another key for another port', `127.0.0.1 ${OTHER_KEY}`, ''],
    ['its key without the port', '127.0.0.1 OWN', 'StrictHostKeyChecking yes'],
    ['its key under an alias', `NAME ${OTHER_KEY}\nnick OWN`, 'HostKeyAlias nick'],
    ['another key, in a file that is not in use', `NAME ${OTHER_KEY}`, 'UserKnownHostsFile /dev/null'],
    ['another key, which is not checked', `NAME ${OTHER_KEY}`, 'StrictHostKeyChecking no'],
  ])('admits a host for which it lists %s', async (_, lines, config) => {
    const { endpoint, hostKey } = await hostListedAs(lines);
    write('config', config);
    const { session, stored } = await logIn(endpoint);
    expect(session.hostKey).toBe(hostKey);
    expect(JSON.stringify(stored)).not.toContain('ssh_client');
  });

  it('refuses another key than a hashed entry has, unless that key is pinned already', async () => {
    const { endpoint, hostKey, seen } = await hostListedAs(`NAME ${OTHER_KEY}\n`);
    execFileSync('ssh-keygen', ['-H', '-f', at('known_hosts')], { stdio: 'ignore' });
    await expect(logIn(endpoint)).rejects.toThrow(
      `not the one in your known_hosts: expected ${fingerprintOf(OTHER_KEY)}, got ${fingerprintOf(hostKey)}`,
    );
    expect(seen.logins).toBe(0);
    await logIn(endpoint, { pin: hostKey });
  });

  it("refuses a revoked key, even if it is pinned or the spec's own", async () => {
    const { endpoint, hostKey, seen } = await hostListedAs('NAME OWN\n@revoked * OWN');
    await expect(logIn({ ...endpoint, host_key: hostKey }, { pin: hostKey })).rejects.toThrow('is revoked');
    write('known_hosts', '');
    write('revoked', `${hostKey}\n`);
    write('config', `RevokedHostKeys ${at('revoked')}`);
    await expect(logIn(endpoint)).rejects.toThrow('is revoked');
    expect(seen.logins).toBe(0);
  });

  it('refuses a host that it does not list under StrictHostKeyChecking, and owns up to an authority', async () => {
    const { endpoint } = await hostListedAs(`@cert-authority * ${OTHER_KEY}`);
    write('config', 'StrictHostKeyChecking yes');
    await expect(logIn(endpoint)).rejects.toThrow('has no key for it');
    expect((await load([{ address: 'a', user: 'ops' }])).problems).toMatchObject([
      { message: expect.stringContaining('@cert-authority in your known_hosts is not honoured') },
    ]);
  });

  it('matches the names that ssh-keygen does', () => {
    const joined = (parts, glue = '') =>
      fc.array(parts, { minLength: 1, maxLength: 3 }).map((all) => all.join(glue));
    const pattern = fc.tuple(
      fc.constantFrom('', '', '!'),
      joined(fc.constantFrom('a', 'B', '.', '*', '?', '[a]:2')),
    );
    const patterns = joined(
      pattern.map((parts) => parts.join('')),
      ',',
    );
    const names = joined(fc.constantFrom('a', 'b', '.', '[a]:2'));
    fc.assert(
      fc.property(fc.array(patterns, { minLength: 30, maxLength: 30 }), names, (hosts, name) => {
        const text = ['*', ...hosts].map((each) => `${each} ${OTHER_KEY}\n`).join('');
        write('list', text);
        const printed = execFileSync('ssh-keygen', ['-F', name, '-f', at('list')], { encoding: 'utf8' });
        const lines = parseKnownHosts(text).flatMap(({ matches }, index) => (matches(name) ? index + 1 : []));
        expect(lines).toEqual([...printed.matchAll(/found: line (\d+)/g)].map(([, line]) => Number(line)));
      }),
      { seed: 17, numRuns: 15 },
    );
  });
});
