import type { KeelsonClient } from '../../shared/contract/client.ts';
import { entryFor } from '../../shared/contract/execution.ts';
import type { AuditEntry } from '../../shared/contract/history.ts';
import { connect } from '../connect.ts';
import { print, printJson, table } from '../terminal/output.ts';

interface Options {
  by?: string;
  limit: number;
  json?: boolean;
}

/** A cluster's own lists go back to its start, and a viewer on AWS may read them. */
async function trailOf(
  client: KeelsonClient,
  cluster: string,
  { by, limit }: Options,
): Promise<AuditEntry[]> {
  const most = by === undefined ? limit : Number.POSITIVE_INFINITY;
  const [entries, executions] = await Promise.all([
    client.history.audit(cluster, most),
    client.executions(cluster, most),
  ]);
  return [...entries, ...executions.map(entryFor)]
    .filter((entry) => (by ?? entry.by) === entry.by)
    .map((entry) => ({ ...entry, cluster }))
    .sort((a, b) => b.at.localeCompare(a.at))
    .slice(0, limit);
}

export async function audit(name: string | undefined, options: Options): Promise<void> {
  const client = await connect();
  const entries = await (name === undefined ? client.history.trail(options) : trailOf(client, name, options));
  if (options.json) return printJson(entries);
  if (entries.length === 0) return print('Nothing is on record.');
  const rows = entries.map(({ at, by, cluster = '', action, detail = '' }) => [
    at,
    by,
    cluster,
    action,
    detail,
  ]);
  print(table([['WHEN', 'WHO', 'CLUSTER', 'WHAT', 'DETAIL'], ...rows]));
}
