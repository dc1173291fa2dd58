// Measures what it costs a real API server that every node watches the Nodes. Needs what bench-agent.mjs needs.
//   node scripts/bench-node-watch.mjs [--nodes N] [--updates N] [--rounds N]

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import pMap from 'p-map';
import { cpuMsOf, fill, send, startCluster } from './bench/cluster.mjs';
import { times } from './bench/cluster-objects.mjs';

const { values } = parseArgs({
  options: {
    nodes: { type: 'string', default: '1000' },
    updates: { type: 'string', default: '15' },
    rounds: { type: 'string', default: '5' },
  },
});
const [nodes, updates, rounds] = [values.nodes, values.updates, values.rounds].map(Number);

/** A kubelet with nothing new to say rewrites its Node this often. */
const REPORT_SECONDS = 300;
const WATCHES = {
  none: undefined,
  'whole, as JSON': 'application/json',
  'whole, as protobuf': 'application/vnd.kubernetes.protobuf',
  rows: 'application/json;as=Table;v=v1;g=meta.k8s.io',
};

/**
 * @param {import('./bench/cluster.mjs').Cluster} cluster
 * @param {number} index
 * @returns {Promise<string>} The new resource version.
 */
async function report(cluster, index) {
  const response = await send(cluster, `/api/v1/nodes/worker-${index % nodes}/status`, {
    method: 'PATCH',
    headers: { 'content-type': 'application/merge-patch+json' },
    body: { status: { nodeInfo: { bootID: crypto.randomUUID() } } },
  });
  return (await json(response)).metadata.resourceVersion;
}

/**
 * @param {import('./bench/cluster.mjs').Cluster} cluster
 * @param {string | undefined} accept
 */
async function measure(cluster, accept) {
  const path = `/api/v1/nodes?watch=1&includeObject=None&-=true&resourceVersion=${await report(cluster, 0)}`;
  let bytes = 0;
  const watch = async () =>
    (await send(cluster, path, { headers: { accept } })).on('data', (chunk) => (bytes += chunk.length));
  const watches = await pMap(times(accept ? nodes : 0, Number), watch, { concurrency: 8 });
  await sleep(1000);

  const before = { bytes, cpuMs: cpuMsOf(cluster.pid), ms: performance.now() };
  for (let index = 0; index < updates; index++)
    await Promise.all([report(cluster, index), sleep((1000 * REPORT_SECONDS) / nodes)]);
  const ms = performance.now() - before.ms;
  const cores = (cpuMsOf(cluster.pid) - before.cpuMs) / ms;
  for (const response of watches) response.on('error', () => {}).destroy();
  return { cores, megabytes: (bytes - before.bytes) / ms / 1000 };
}

/** @param {number[]} samples */
function spread(samples) {
  const sorted = samples.toSorted((a, b) => a - b).map((sample) => sample.toFixed(2));
  return `${sorted[sorted.length >> 1]} (${sorted[0]}, ${sorted.at(-1)})`;
}

const directory = mkdtempSync(join(tmpdir(), 'keelson-bench-'));
const servers = new AbortController();
try {
  const cluster = await startCluster(directory, servers.signal);
  console.log(
    `${nodes} nodes of ${Math.round((await fill(cluster, nodes)) / nodes)} bytes, and a watch for each:`,
  );
  const samples = Object.entries(WATCHES).map(([name, accept]) => ({ name, accept, taken: [] }));
  for (let round = 0; round < rounds; round++) {
    for (const { accept, taken } of samples) taken.push(await measure(cluster, accept));
  }
  console.table(
    samples.map(({ name, taken }) => ({
      watch: name,
      "the API server's cores": spread(taken.map(({ cores }) => cores)),
      'MB a second': spread(taken.map(({ megabytes }) => megabytes)),
    })),
  );
} finally {
  servers.abort();
  rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
}
