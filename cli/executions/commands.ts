import type { Execution } from '../../shared/contract/execution.ts';
import { connect } from '../connect.ts';
import { count, reporting } from '../program/define.ts';
import { print, printJson } from '../terminal/output.ts';

export function defineExecutions(): void {
  reporting('executions <name> [id]', "list a cluster's executions, or show one")
    .option('--follow', 'show its progress until it ends')
    .option('--limit <count>', 'how many to list', count, 20)
    .example('Past and running executions', 'keelson executions edge-1')
    .example('The plan and the steps of one', 'keelson executions edge-1 "$id"')
    .example('Watch it again after Ctrl-C', 'keelson executions edge-1 "$id" --follow')
    .action(async (name, id, options) => (await import('./executions.ts')).executions(name, id, options));
}

async function cancel(name: string, id: string | undefined, { json }: { json?: boolean }): Promise<void> {
  const client = await connect();
  const running = id
    ? [{ id }]
    : (await client.executions(name, 100)).filter(({ status }) => status === 'RUNNING');
  if (running.length === 0) throw new Error(`${name} has no running execution.`);
  // Newest first, or one that waits for the lock would take it as the holder stops.
  const results: Execution[] = [];
  for (const execution of running) results.push(await client.cancel(name, execution.id));
  if (json) printJson(results);
  else print(results.map((execution) => `${execution.id}: ${execution.status}`).join('\n'));
}

export function defineCancel(): void {
  reporting('cancel <name> [id]', "stop a cluster's running executions, or one of them")
    .example('Stop all that runs on a cluster', 'keelson cancel edge-1')
    .example('Stop one execution', 'keelson cancel edge-1 "$id"')
    .action(cancel);
}
