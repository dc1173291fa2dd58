// A real etcd and API server on loopback, filled with nodes and workloads. No controller runs, so nothing changes them.
import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { nodeAt, times, workloadAt } from './cluster-objects.mjs';

const ADMIN_TOKEN = randomUUID();
const RBAC = '/apis/rbac.authorization.k8s.io/v1';
export const WORKLOADS = { Deployment: 300, StatefulSet: 50, DaemonSet: 20 };

async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** @typedef {{ port: number, pid?: number, certificate: string, key: string }} Cluster The last two are paths. */

/**
 * @param {Cluster} cluster
 * @param {string} path
 * @param {{ method?: string, headers?: object, body?: object }} options
 * @returns {Promise<import('node:http').IncomingMessage>}
 */
export async function send({ port, certificate }, path, { method = 'GET', headers, body }) {
  const outgoing = request(`https://127.0.0.1:${port}${path}`, {
    method,
    ca: readFileSync(certificate),
    headers: { authorization: `Bearer ${ADMIN_TOKEN}`, 'content-type': 'application/json', ...headers },
  });
  const [response] = await once(outgoing.end(JSON.stringify(body)), 'response');
  if (response.statusCode >= 300) throw new Error(`${path}: ${await text(response)}`);
  return response;
}

/** @param {number} pid */
export function cpuMsOf(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13);
  return (Number(user) + Number(system)) * 10;
}

/**
 * @param {Cluster} cluster
 * @param {string} path
 * @param {object} [object] Created, if given.
 * @returns {Promise<string>}
 */
async function call(cluster, path, object) {
  return text(await send(cluster, path, { method: object ? 'POST' : 'GET', body: object }));
}

/**
 * @param {string} directory
 * @param {AbortSignal} signal Ends both servers.
 * @returns {Promise<Cluster>}
 */
export async function startCluster(directory, signal) {
  const [certificate, key, tokens] = ['tls.crt', 'tls.key', 'tokens.csv'].map((name) =>
    join(directory, name),
  );
  const selfSigned = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=bench -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', [...selfSigned.split(' '), '-out', certificate, '-keyout', key], {
    stdio: 'ignore',
  });
  writeFileSync(tokens, `${ADMIN_TOKEN},admin,admin,system:masters\n`);

  let failure;
  const start = (program, flags) => {
    const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    return spawn(program, args, { stdio: 'ignore', signal, killSignal: 'SIGKILL' })
      .on('error', (cause) => (failure ??= cause))
      .on('exit', (code) => (failure ??= new Error(`${program} exited with code ${code}.`)));
  };
  const etcd = `http://127.0.0.1:${await freePort()}`;
  const cluster = { port: await freePort(), certificate, key };
  start('etcd', {
    'data-dir': join(directory, 'etcd'),
    'listen-client-urls': etcd,
    'advertise-client-urls': etcd,
    'listen-peer-urls': 'http://127.0.0.1:0',
  });
  const { pid } = start('kube-apiserver', {
    'etcd-servers': etcd,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'endpoint-reconciler-type': 'none',
    'secure-port': cluster.port,
    'tls-cert-file': certificate,
    'tls-private-key-file': key,
    'token-auth-file': tokens,
    'authorization-mode': 'RBAC',
    'service-account-issuer': 'https://127.0.0.1',
    'service-account-key-file': key,
    'service-account-signing-key-file': key,
  });
  while (!(await call(cluster, '/readyz').catch(() => false))) {
    if (failure) throw failure;
    await sleep(250);
  }
  await call(cluster, '/api/v1/namespaces', { metadata: { name: 'bench' } });
  return { ...cluster, pid };
}

/**
 * @param {Cluster} cluster
 * @param {number} nodes
 * @returns {Promise<number>} The size of the nodes as JSON, in bytes.
 */
export async function fill(cluster, nodes) {
  const create = (path, objects) =>
    pMap(objects, (object) => call(cluster, path, object), { concurrency: 8 });
  await create('/api/v1/nodes', times(nodes, nodeAt));
  for (const [kind, count] of Object.entries(WORKLOADS)) {
    const objects = times(count, (index) => workloadAt(kind, index));
    await create(`/apis/apps/v1/namespaces/bench/${kind.toLowerCase()}s`, objects);
  }
  return (await call(cluster, '/api/v1/nodes')).length;
}

/**
 * @param {Cluster} cluster
 * @returns {Promise<string>} The token of a service account that may only list nodes and workloads.
 */
export async function agentToken(cluster) {
  const metadata = { name: 'agent' };
  const accounts = '/api/v1/namespaces/bench/serviceaccounts';
  const resources = ['nodes', 'deployments', 'statefulsets', 'daemonsets'];
  await call(cluster, accounts, { metadata });
  await call(cluster, `${RBAC}/clusterroles`, {
    metadata,
    rules: [{ apiGroups: ['', 'apps'], resources, verbs: ['list'] }],
  });
  await call(cluster, `${RBAC}/clusterrolebindings`, {
    metadata,
    roleRef: { kind: 'ClusterRole', name: 'agent' },
    subjects: [{ kind: 'ServiceAccount', namespace: 'bench', name: 'agent' }],
  });
  return JSON.parse(await call(cluster, `${accounts}/agent/token`, { spec: { expirationSeconds: 86_400 } }))
    .status.token;
}
