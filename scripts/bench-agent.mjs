// Measures the memory of dist/agent.mjs against a real API server. Needs Linux, and etcd, kube-apiserver and openssl in PATH.
//   node scripts/bench-agent.mjs [--node PATH]... [--flags="..."]... [--nodes N] [--heartbeats N] [--interval SECONDS] [--unpinned]

import { spawn } from 'node:child_process';
import { on, once } from 'node:events';
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import { parseArgs } from 'node:util';
import NODE_FLAGS from '../shared/parts/agent/node-flags.json' with { type: 'json' };
import { agentToken, cpuMsOf, fill, startCluster, WORKLOADS } from './bench/cluster.mjs';

const { values: options } = parseArgs({
  options: {
    node: { type: 'string', multiple: true, default: [process.execPath] },
    flags: { type: 'string', multiple: true, default: [NODE_FLAGS.join(' ')] },
    nodes: { type: 'string', default: '100' },
    heartbeats: { type: 'string', default: '100' },
    interval: { type: 'string', default: '0.2' },
    unpinned: { type: 'boolean', default: false },
  },
});

/**
 * @param {number} pid
 * @returns {(field: string) => number} In MiB.
 */
function memoryOf(pid) {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  return (field) => Math.round(Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)[1]) / 102.4) / 10;
}

/** @param {number[]} samples */
function medianOfLastHalf(samples) {
  const late = samples.slice(samples.length >> 1).sort((a, b) => a - b);
  return late[late.length >> 1];
}

/**
 * @param {import('./bench/cluster.mjs').Cluster} cluster
 * @param {NodeJS.ProcessEnv} env
 * @param {string} node
 * @param {string} flags
 */
async function measure(cluster, env, node, flags) {
  const server = createServer({ cert: readFileSync(cluster.certificate), key: readFileSync(cluster.key) });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const agent = spawn(node, [...flags.split(' ').filter(Boolean), 'dist/agent.mjs'], {
    env: { ...env, KEELSON_HEARTBEAT_URL: `https://127.0.0.1:${server.address().port}/` },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = new AbortController();
  agent.on('exit', () => exited.abort(new Error(`The agent exited, with ${node} ${flags}.`)));
  const { signal } = exited;
  try {
    const requests = on(server, 'request', { signal });
    const [started] = await once(createInterface(agent.stdout), 'line', { signal });
    const samples = [];
    for await (const [request, response] of requests) {
      const { inventory, problem } = await json(request);
      if (problem || inventory.nodes.total !== Number(options.nodes))
        throw new Error(problem ?? 'Nodes are missing.');
      response.writeHead(204).end();
      if (samples.push(memoryOf(agent.pid)) === Number(options.heartbeats)) break;
    }
    return {
      node: JSON.parse(started).node,
      flags,
      'peak RSS': samples.at(-1)('VmHWM'),
      'steady RSS': medianOfLastHalf(samples.map((sample) => sample('VmRSS'))),
      // The rest is pages of Node's own binary, which the kernel can share and reclaim.
      'of which anonymous': medianOfLastHalf(samples.map((sample) => sample('RssAnon'))),
      'CPU ms per heartbeat': Math.round(cpuMsOf(agent.pid) / samples.length),
    };
  } finally {
    agent.kill();
    server.close().closeAllConnections();
  }
}

const directory = mkdtempSync(join(tmpdir(), 'keelson-bench-'));
const servers = new AbortController();
try {
  const cluster = await startCluster(directory, servers.signal);
  const token = await agentToken(cluster);
  const bytes = await fill(cluster, Number(options.nodes));
  const [account, credential] = ['account', 'credential'].map((name) => join(directory, name));
  for (const folder of [account, credential]) {
    mkdirSync(folder);
    writeFileSync(join(folder, 'token'), token);
    if (folder === account || !options.unpinned) copyFileSync(cluster.certificate, join(folder, 'ca.crt'));
  }
  const env = {
    KEELSON_RUNTIME_ID: 'bench',
    KEELSON_INSTALLATION: 'bench',
    KEELSON_INTERVAL_SECONDS: options.interval,
    KEELSON_HEALTH_PORT: '0',
    KEELSON_CREDENTIAL_DIRECTORY: credential,
    KEELSON_SERVICE_ACCOUNT_DIRECTORY: account,
    KUBERNETES_SERVICE_HOST: '127.0.0.1',
    KUBERNETES_SERVICE_PORT: `${cluster.port}`,
    ...(options.unpinned && { NODE_EXTRA_CA_CERTS: cluster.certificate }),
  };
  const workloads = Object.values(WORKLOADS).reduce((sum, count) => sum + count);
  console.log(
    `${options.nodes} nodes (${Math.round(bytes / 1024)} KiB) and ${workloads} workloads. Memory in MiB:`,
  );
  const rows = [];
  for (const node of options.node) {
    for (const flags of options.flags) rows.push(await measure(cluster, env, node, flags));
  }
  console.table(rows);
} finally {
  servers.abort();
  rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
}
