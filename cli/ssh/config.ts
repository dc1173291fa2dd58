// The user's SSH configuration, as their own ssh reads it, with every Host, Match and Include.

import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { homedir, hostname, userInfo } from 'node:os';
import { z } from 'zod';
import { locate } from '../connection/files.ts';

const SSH_TIMEOUT_MS = 30_000;

/** Each changes how ssh reaches a host or whom it trusts, and has no counterpart in Keelson. */
const NOT_HONOURED = [
  'ProxyCommand',
  'KnownHostsCommand',
  'VerifyHostKeyDNS',
  'PKCS11Provider',
  'BindAddress',
  'BindInterface',
  'Ciphers',
  'MACs',
  'KexAlgorithms',
  'HostKeyAlgorithms',
];

export interface Destination {
  address: string;
  port?: number;
  user?: string;
}

export interface HostSettings extends Destination {
  port: number;
  /** Only those that the configuration names. */
  identityFiles: string[];
  identitiesOnly: boolean;
  certificateFiles: string[];
  knownHostsFiles: string[];
  revokedKeysFile?: string;
  hostKeyAlias?: string;
  checksHostKey: 'always' | 'if known' | 'never';
  proxyJump?: string;
  notHonoured: string[];
}

type Options = Map<string, string[]>;

export class SshMissing extends Error {}

function defaultsFor({ address, port = 22, user }: Destination): HostSettings {
  const own = ['~/.ssh/known_hosts', '~/.ssh/known_hosts2'].map((path) => locate(path, '/'));
  return {
    address,
    port,
    user,
    identityFiles: [],
    identitiesOnly: false,
    certificateFiles: [],
    knownHostsFiles: [...own, '/etc/ssh/ssh_known_hosts', '/etc/ssh/ssh_known_hosts2'],
    checksHostKey: 'if known',
    notHonoured: [],
  };
}

function askSsh(file: string, { address, port, user }: Destination): Options {
  const given = [...(port ? ['-p', String(port)] : []), ...(user ? ['-l', user] : [])];
  const { error, status, stdout, stderr } = spawnSync('ssh', ['-G', '-F', file, ...given, '--', address], {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'pipe'],
    timeout: SSH_TIMEOUT_MS,
  });
  if (error && 'code' in error && error.code === 'ENOENT') throw new SshMissing();
  if (status !== 0) throw new Error(error?.message ?? stderr.trim().split(/\r?\n/)[0]);
  const options: Options = new Map();
  for (const [, name = '', value = ''] of stdout.matchAll(/^(\S+) (.*)$/gm))
    options.set(name.toLowerCase(), [...(options.get(name.toLowerCase()) ?? []), value]);
  return options;
}

/** ssh prints some paths with their tokens, and others with `~` as the account's folder, whatever HOME says. */
function expand(path: string, alias: string, options: Options): string {
  const { username, uid, homedir: accountHome } = userInfo();
  const [h, p, r] = ['hostname', 'port', 'user'].map((name) => options.get(name)?.[0]);
  const tokens: Record<string, string | undefined> = {
    ...{ '%': '%', d: homedir(), u: username, i: String(uid), n: alias, h, p, r },
    ...{ l: hostname(), L: hostname().split('.')[0], k: options.get('hostkeyalias')?.[0] ?? alias },
  };
  const expanded = path.replace(
    /%(.)|\$\{(\w+)\}/g,
    (whole, token?: string, variable = '') => (token ? tokens[token] : process.env[variable]) ?? whole,
  );
  const folder = `${accountHome}/.ssh/`;
  return locate(expanded.startsWith(folder) ? `~/.ssh/${expanded.slice(folder.length)}` : expanded, '.');
}

export class SshConfig {
  private readonly known = new Map<string, HostSettings>();
  private builtIn?: Options;

  /** Without a file, every host has ssh's defaults. */
  constructor(readonly file?: string) {}

  static at(path: string | undefined, directory: string): SshConfig {
    const file = locate(path ?? '~/.ssh/config', directory);
    return new SshConfig(path === 'none' || (path === undefined && !existsSync(file)) ? undefined : file);
  }

  /** What the destination gives wins, as on ssh's command line. */
  settingsOf({ address, port, user }: Destination): HostSettings {
    const id = JSON.stringify([address, port, user]);
    const destination = { address, port, user };
    const settings =
      this.known.get(id) ?? (this.file ? this.read(this.file, destination) : defaultsFor(destination));
    this.known.set(id, settings);
    return settings;
  }

  private read(file: string, destination: Destination): HostSettings {
    const { address: alias } = destination;
    this.builtIn ??= askSsh('/dev/null', { address: 'localhost' });
    const options = askSsh(file, destination);
    const one = (name: string): string | undefined => options.get(name)?.find((value) => value !== 'none');
    const isSet = (name: string): boolean => String(options.get(name)) !== String(this.builtIn?.get(name));
    const paths = (values: string[] = []): string[] =>
      values.filter((path) => path !== 'none').map((path) => expand(path, alias, options));
    const listed = (name: string): string[] => paths(one(name)?.split(/ (?=[/~%$])/));

    const [agent] = paths(options.get('identityagent')?.filter((value) => !/SSH_AUTH_SOCK/.test(value)));
    // ssh names the local account where nothing names another.
    const namesUser =
      isSet('user') ||
      readFileSync(file, 'utf8')
        .match(/(?<=^\s*user[\s="]+)[^\s="]+/gim)
        ?.includes(one('user') ?? '');
    // Such a name and port may mean something to the command alone.
    const isProxied = one('proxycommand') !== undefined;
    const name = isProxied ? alias : z.string().parse(one('hostname'));
    const checks: Record<string, HostSettings['checksHostKey']> = { true: 'always', false: 'never' };
    return {
      address: name.toLowerCase() === alias.toLowerCase() ? alias : name,
      port: isProxied ? (destination.port ?? 22) : z.coerce.number().parse(one('port')),
      user: destination.user ?? (namesUser ? one('user') : undefined),
      identityFiles: isSet('identityfile') ? paths(options.get('identityfile')) : [],
      identitiesOnly: one('identitiesonly') === 'yes',
      certificateFiles: paths(options.get('certificatefile')),
      knownHostsFiles: [...listed('userknownhostsfile'), ...listed('globalknownhostsfile')],
      revokedKeysFile: paths(options.get('revokedhostkeys'))[0],
      hostKeyAlias: one('hostkeyalias'),
      checksHostKey: checks[one('stricthostkeychecking') ?? ''] ?? 'if known',
      proxyJump: one('proxyjump'),
      notHonoured: [
        ...NOT_HONOURED.filter((option) => isSet(option.toLowerCase())),
        ...(agent && agent !== process.env.SSH_AUTH_SOCK ? ['IdentityAgent'] : []),
      ],
    };
  }
}
