// Compares the version table with upstream. Exits 1 on a difference, and 2 if it could not look.
// Usage: check-versions.mjs [--mirror URL], where the mirror has the layout of `artifacts.mirror`.
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { parse } from 'yaml';
import { z } from 'zod';

const RAW = 'https://raw.githubusercontent.com';
const RELEASES = `${RAW}/kubernetes/website/main/data/releases`;
const TIMEOUT_MS = 60_000;

/**
 * Git's own list comes in one answer, where GitHub's API has pages and a rate limit.
 * @param {string} repository
 */
const tagsOf = (repository) => ({
  url: `https://github.com/${repository}.git/info/refs?service=git-upload-pack`,
  pattern: /refs\/tags\/v(\d+\.\d+\.\d+)$/gm,
});

/** @param {string} name Of an official Docker image. */
const imagesOf = (name) => ({
  url: `${RAW}/docker-library/official-images/master/library/${name}`,
  pattern: /(?<=^Tags:.* )v?(\d+\.\d+\.\d+)(?=,|$)/gm,
});

/** @type {Record<string, { url: string, pattern: RegExp }>} Where the releases of each column are listed. */
const SOURCES = {
  etcd: tagsOf('etcd-io/etcd'),
  containerd: tagsOf('containerd/containerd'),
  runc: tagsOf('opencontainers/runc'),
  cni_plugins: tagsOf('containernetworking/plugins'),
  kube_router: tagsOf('cloudnativelabs/kube-router'),
  coredns: tagsOf('coredns/coredns'),
  haproxy: imagesOf('haproxy'),
  flannel: tagsOf('flannel-io/flannel'),
  calico: tagsOf('projectcalico/calico'),
  metrics_server: tagsOf('kubernetes-sigs/metrics-server'),
  traefik: imagesOf('traefik'),
  local_path: tagsOf('rancher/local-path-provisioner'),
  busybox: imagesOf('busybox'),
  flux: tagsOf('fluxcd/flux2'),
};

const dated = z.array(z.object({ release: z.string(), endOfLifeDate: z.iso.date() }));
const rowSchema = z
  .object({ endOfSupport: z.string(), newestPatch: z.string(), pause: z.string() })
  .catchall(z.string());

/** @typedef {Record<string, z.infer<typeof rowSchema>>} Table */
/** @typedef {(url: string) => Promise<string>} Read */

/** @param {string} version */
const minorOf = (version) => version.split('.').slice(0, 2).join('.');

/** @type {(a: string, b: string) => number} */
const compare = (a, b) => a.localeCompare(b, 'en', { numeric: true });

/** @returns {Table} With a column for the Flux that a new cluster gets. */
function readTable() {
  const json = (/** @type {string} */ path) =>
    JSON.parse(readFileSync(new URL(path, import.meta.url), 'utf8'));
  const table = z.record(z.string(), rowSchema).parse(json('../shared/spec/version-table.json'));
  const releases = z
    .array(z.object({ flux: z.string(), kubernetes: z.string() }))
    .parse(json('../shared/parts/flux/releases.json'));
  for (const [minor, row] of Object.entries(table)) {
    const fitting = releases.find(({ kubernetes }) => compare(minor, kubernetes) >= 0);
    if (fitting) row.flux = fitting.flux;
  }
  return table;
}

/**
 * @param {string | undefined} mirror
 * @returns {Read}
 */
function readerOf(mirror) {
  return async (upstream) => {
    const url =
      mirror === undefined ? upstream : `${mirror.replace(/\/+$/, '')}/${upstream.slice('https://'.length)}`;
    const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch((error) => {
      throw new Error(`${url} did not answer: ${error.cause?.message ?? error.message}`);
    });
    if (!response.ok) throw new Error(`${url} answered ${response.status}.`);
    return response.text();
  };
}

/**
 * A page without a version is a fault, never a sign that all is current.
 * @param {Read} read
 * @param {{ url: string, pattern: RegExp }} source
 * @returns {Promise<string[]>} Oldest first.
 */
async function versionsAt(read, { url, pattern }) {
  const versions = [...(await read(url)).matchAll(pattern)].map(([, version]) => version);
  if (versions.length === 0) throw new Error(`${url} names no version.`);
  return versions.sort(compare);
}

/**
 * @param {Read} read
 * @returns {Promise<Map<string, string>>} By minor.
 */
async function endsOfSupport(read) {
  const ends = new Map();
  for (const [file, key] of [
    ['schedule', 'schedules'],
    ['eol', 'branches'],
  ]) {
    const url = `${RELEASES}/${file}.yaml`;
    // As text, or 1.30 would be read as 1.3.
    const entries = dated.safeParse(parse(await read(url), { schema: 'failsafe' })?.[key]).data;
    if (!entries) throw new Error(`${url} has no list of releases and their dates under "${key}".`);
    // A minor whose support was extended is listed again, newest first.
    for (const { release, endOfLifeDate } of entries.toReversed()) ends.set(release, endOfLifeDate);
  }
  return ends;
}

/**
 * @param {Table} table
 * @param {Read} read
 * @returns {AsyncGenerator<string>}
 */
async function* checkKubernetes(table, read) {
  const stable = async (/** @type {string} */ name) =>
    (
      await versionsAt(read, {
        url: `https://dl.k8s.io/release/${name}.txt`,
        pattern: /^v(\d+\.\d+\.\d+)$/gm,
      })
    )[0];
  const newest = await stable('stable');
  if (!table[minorOf(newest)])
    yield `Kubernetes ${newest} is out, and the table has no row for ${minorOf(newest)}.`;

  const ends = await endsOfSupport(read);
  for (const [minor, row] of Object.entries(table)) {
    const newestPatch = await stable(`stable-${minor}`);
    const [pause] = await versionsAt(read, {
      url: `${RAW}/kubernetes/kubernetes/v${newestPatch}/cmd/kubeadm/app/constants/constants.go`,
      pattern: /\bPauseVersion += "([\d.]+)"/g,
    });
    for (const [column, value] of Object.entries({ endOfSupport: ends.get(minor), newestPatch, pause })) {
      if (row[column] !== value)
        yield `${minor}: ${column} is ${row[column]}, and upstream has ${value ?? 'none'}.`;
    }
  }
}

/**
 * A newer minor of a program is only mentioned, since the table may hold it back on purpose.
 * @param {Table} table
 * @param {Read} read
 * @returns {AsyncGenerator<string>}
 */
async function* checkPrograms(table, read) {
  const rows = Object.entries(table);
  const columns = new Set(rows.flatMap(([, row]) => Object.keys(row)));
  for (const column of [...columns].filter((name) => !(name in rowSchema.shape))) {
    if (!SOURCES[column]) throw new Error(`This script has no source for the column ${column}. Add one.`);
    const released = await versionsAt(read, SOURCES[column]);
    const pinned = [...new Set(rows.flatMap(([, row]) => row[column] ?? []))].sort(compare);
    for (const version of pinned) {
      const newest = released.findLast((each) => minorOf(each) === minorOf(version));
      const minors = rows.filter(([, row]) => row[column] === version).map(([minor]) => minor);
      if (newest !== version)
        yield `${minors.join(', ')}: ${column} is ${version}, and upstream has ${newest ?? `no ${minorOf(version)}`}.`;
    }
    if (compare(minorOf(released.at(-1)), minorOf(pinned.at(-1))) > 0)
      console.log(`Note: ${column} has a newer minor, at ${released.at(-1)}.`);
  }
}

try {
  const { values } = parseArgs({ options: { mirror: { type: 'string' } } });
  const [table, read] = [readTable(), readerOf(values.mirror)];
  let count = 0;
  for (const check of [checkKubernetes, checkPrograms]) {
    for await (const difference of check(table, read)) {
      console.log(difference);
      count++;
    }
  }
  console.log(count === 0 ? 'The table agrees with upstream.' : `Differences: ${count}.`);
  process.exitCode = count === 0 ? 0 : 1;
} catch (error) {
  console.error(error.message);
  process.exitCode = 2;
}
