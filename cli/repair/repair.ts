import type { RepairStatus } from '../../shared/contract/repair.ts';
import { connect } from '../connect.ts';
import { follow, requireSuccess } from '../executions/follow.ts';
import { type RunOptions, seeThrough } from '../executions/see-through.ts';
import { formatRepair } from '../status/format-status.ts';
import { describeReadiness } from '../status/readiness.ts';
import { print, printJson, tell } from '../terminal/output.ts';

interface Options {
  node?: string[];
  json?: boolean;
}

function show(status: RepairStatus, json?: boolean): void {
  if (json) printJson(status);
  else print(formatRepair(status));
}

function nodesOf({ node }: Options): string[] | undefined {
  return node?.map((name) => name.toLowerCase());
}

export async function suspend(name: string, options: Options): Promise<void> {
  const client = await connect();
  show(await client.suspend(name, nodesOf(options)), options.json);
  const { activeExecution } = await client.status(name);
  if (activeExecution)
    tell(`Execution ${activeExecution} is running, and goes on. 'keelson cancel ${name}' stops it.`);
}

export async function resume(name: string, options: Options): Promise<void> {
  const client = await connect({ dials: true });
  const status = await client.resume(name, nodesOf(options));
  if (status.executionId)
    requireSuccess(await follow(client, await client.execution(name, status.executionId)));
  show(status, options.json);
}

export async function reconcile(name: string, options: RunOptions): Promise<void> {
  const client = await connect({ resumes: name });
  const started = await client.reconcile(name);
  await seeThrough(client, started, { ...options, showPlan: true }, () => describeReadiness(client, name));
}
