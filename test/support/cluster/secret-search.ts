import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DynamoDBClient, paginateScan } from '@aws-sdk/client-dynamodb';
import { TABLE_NAME } from '../../../infra/embedded/database.ts';
import { localClientConfig } from '../../../infra/embedded/sockets.ts';
import { on } from '../lab.ts';

/** The lines of a key that hold its secret. The first is a header, which every key of a type shares. */
export function linesOfKeys(text) {
  const bodies = [...text.matchAll(/PRIVATE KEY-----\n([^-]+)-----END/g)].map((match) =>
    match[1].trim().split('\n'),
  );
  return bodies.flatMap((lines) => lines.slice(1).filter((line) => line.length > 40));
}

/** Every private key on these hosts, and the key that encrypts Secrets. */
export async function secretsOnHosts(hosts) {
  const files = (
    await Promise.all(hosts.map((host) => on(host, 'find /etc/keelson -type f -exec cat {} +')))
  ).join('\n');
  return [...linesOfKeys(files), ...[...files.matchAll(/ secret: (\S+)/g)].map((match) => match[1])];
}

/** Base64 spells a text in three ways, by where it starts. The edges depend on its neighbours. */
function spellings(secret) {
  const encoded = [0, 1, 2].map((shift) =>
    Buffer.from(' '.repeat(shift) + secret)
      .toString('base64')
      .slice(4, -4),
  );
  return [secret, ...encoded];
}

/** Everything that Keelson wrote or said, by where. */
export async function everythingWritten(me, hosts) {
  // The table is read through its socket too, which gives the items as Keelson sees them.
  await me.keelson('list');
  const client = new DynamoDBClient(localClientConfig(me.home.tableSocket));
  const items = [];
  for await (const page of paginateScan({ client }, { TableName: TABLE_NAME })) items.push(...page.Items);
  client.destroy();

  const places = { table: JSON.stringify(items), terminal: me.transcript.join('\n') };
  for (const entry of readdirSync(me.home.directory, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (entry.isFile()) places[path] = readFileSync(path, 'latin1');
  }
  for (const host of hosts) {
    places[`journal of ${host}`] = await on(
      host,
      'journalctl --output cat; cat /var/log/kube-audit/* 2>/dev/null || true',
    );
    places[`command lines of ${host}`] = await on(host, 'ps -eww -o args');
  }
  return places;
}

export function placesHolding(places, secrets) {
  const needles = [...new Set(secrets)].flatMap(spellings);
  return Object.keys(places).filter((place) => needles.some((needle) => places[place].includes(needle)));
}
