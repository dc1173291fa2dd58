// A home with a file of every kind, and the means to damage one and to see what changed.
import { createHash, randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { DynamoDBClient, paginateScan } from '@aws-sdk/client-dynamodb';
import { TABLE_NAME } from '../../../../infra/embedded/database.ts';
import { homeAt } from '../../../../infra/embedded/home.ts';
import { stateMachineArn } from '../../../../infra/embedded/interpreter/arns.ts';
import { localClientConfig } from '../../../../infra/embedded/sockets.ts';
import { specAt, TestHome } from '../../../support/home.ts';
import { closedPort } from '../../../support/loopback.ts';

export const LARGE = randomBytes(210_000).toString('base64');
const AGENT = { endpoint: 'https://127.0.0.1:8443' };
const SNAPSHOT = 'snapshots/cluster/copy/0';

export function scratchHome(from) {
  const paths = homeAt(fs.mkdtempSync(join(tmpdir(), 'keelson-')));
  if (from)
    fs.cpSync(from.directory, paths.directory, { recursive: true, filter: (path) => path !== from.sockets });
  return paths;
}

export function removeHome(paths) {
  fs.rmSync(paths.directory, { recursive: true, force: true });
}

/** It is left open, with a finished execution and a dormant one. */
export async function furnishedHome() {
  const first = await TestHome.open();
  const spec = specAt(await closedPort());
  const cluster = await first.seed('edge', spec, {
    agent: { listen: `127.0.0.1:${(await closedPort()).port}` },
  });
  await first.store.stateOf(cluster).putSecret('large', LARGE);
  await first.services.blobs.put(SNAPSHOT, randomBytes(2000));
  await first.services.gateway.addressFor(AGENT);
  await first.ended(first.client.plan('edge', spec));
  await first.idle();
  first.runtime.engine.start(stateMachineArn('reconcile'), 'tick');
  await first.runtime.close();
  return TestHome.open(first.paths);
}

export async function itemsOf(paths) {
  const client = new DynamoDBClient(localClientConfig(paths.tableSocket));
  const items = [];
  for await (const page of paginateScan({ client }, { TableName: TABLE_NAME })) items.push(...page.Items);
  client.destroy();
  return items;
}

/** All that a furnished home holds, read as its users read it. */
export async function contentOf(home, { hasSnapshot = true } = {}) {
  const state = home.store.stateOf(await home.cluster('edge'));
  const { items: runs } = await home.store.runs.list('edge', {});
  return {
    items: await itemsOf(home.paths),
    keys: await state.keys(),
    secrets: await state.secrets(),
    snapshot: hasSnapshot && Buffer.from(await home.services.blobs.get(SNAPSHOT)).toString('hex'),
    agents: await home.services.gateway.addressFor(AGENT),
    histories: await Promise.all(runs.map((run) => home.services.workflows.history(run.executionArn, {}))),
    dormant: home.runtime.engine.dormantCount,
  };
}

/** A digest of each file, by its path in the home. Sockets and the log hold no state. */
export function filesOf(paths) {
  const files = fs
    .readdirSync(paths.directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => path !== paths.log && !path.startsWith(`${paths.sockets}/`));
  return Object.fromEntries(
    files
      .sort()
      .map((path) => [
        relative(paths.directory, path),
        createHash('sha256').update(fs.readFileSync(path)).digest('hex'),
      ]),
  );
}

const SEED = process.env.KEELSON_DAMAGE_SEED ?? '1';

/** A number below `limit` that depends only on the seed and the label. */
export function pick(label, limit) {
  return createHash('sha256').update(`${SEED} ${label}`).digest().readUInt32BE() % Math.max(limit, 1);
}

export function alterByte(path, position, mask = 1) {
  const bytes = fs.readFileSync(path);
  fs.writeFileSync(path, bytes.length ? bytes.with(position, bytes.at(position) ^ mask) : 'x');
}

const sizeOf = (path) => fs.statSync(path).size;

export const HARMS = {
  deleted: (path) => fs.rmSync(path),
  emptied: (path) => fs.truncateSync(path),
  truncated: (path, label) => fs.truncateSync(path, pick(label, sizeOf(path))),
  'short of a byte': (path) => fs.truncateSync(path, Math.max(sizeOf(path) - 1, 0)),
  altered: (path, label) => alterByte(path, pick(label, sizeOf(path)), 1 + pick(`${label} mask`, 255)),
};

/**
 * Opens a copy of `original` in which `harm` was done to one file, and reads it all. It gives what was read or the
 * refusal, and the other files that changed.
 */
export async function afterHarm(original, name, harm, read = contentOf) {
  const paths = scratchHome(original);
  try {
    const path = join(paths.directory, name);
    harm(path);
    const before = filesOf(paths);
    const outcome = await TestHome.open(paths)
      .then((home) => read(home).finally(() => home.runtime.close()))
      .then(
        (content) => ({ content }),
        (error) => ({ refusal: error.message.replaceAll(paths.directory, 'HOME') }),
      );
    const after = filesOf(paths);
    const changed = Object.keys({ ...before, ...after }).filter(
      (each) => before[each] !== after[each] && !each.startsWith('lock/'),
    );
    return { ...outcome, changed };
  } finally {
    removeHome(paths);
  }
}
