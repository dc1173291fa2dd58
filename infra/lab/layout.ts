import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

export const NAMESPACE = 'keelson-lab';
export const NAMESPACE_FILE = `/run/netns/${NAMESPACE}`;
export const SUBNET = '10.77.0';
export const GATEWAY = `${SUBNET}.1`;
export const SSH_USER = 'ops';
export const PORTS = {
  mirror: 8080,
  secureMirror: 8443,
  registry: 5000,
  secureRegistry: 5443,
  agents: 7443,
} as const;
export const MIRROR = `http://${GATEWAY}:${PORTS.mirror}`;
export const ARCH = process.arch === 'arm64' ? 'arm64' : 'amd64';

// Fixed, because the namespace's name is too: every user and every KEELSON_HOME sees the same lab.
const state = '/var/lib/keelson-lab';

export const paths = {
  state,
  lock: '/run/keelson-lab.lock',
  record: join(state, 'lab.json'),
  cgroups: join(state, 'cgroups'),
  spec: join(state, 'cluster.yml'),
  bin: join(state, 'bin'),
  /** The KEELSON_HOME of commands that run in the lab. */
  home: join(state, 'home'),
  mirror: join(state, 'mirror'),
  registry: join(state, 'registry'),
  services: join(state, 'services'),
  hosts: join(state, 'hosts'),
  credentials: join(state, 'credentials'),
  sshKey: join(state, 'credentials/id_ed25519'),
  ca: join(state, 'credentials/ca.crt'),
  certificate: join(state, 'credentials/gateway.crt'),
  certificateKey: join(state, 'credentials/gateway.key'),
  htpasswd: join(state, 'credentials/htpasswd'),
} as const;

export function cacheDirectory(env: NodeJS.ProcessEnv = process.env): string {
  if (env.KEELSON_LAB_CACHE) return resolve(env.KEELSON_LAB_CACHE);
  return resolve(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'keelson', 'lab');
}
