import { pollUntilClear } from '../../shared/base/poll.ts';
import type { Execution } from '../../shared/contract/execution.ts';
import { isSelector, SELECTOR_SYNTAX } from '../../shared/contract/selector.ts';
import { paintState } from '../colour.ts';
import { connect } from '../connect.ts';
import { describeFailure, follow, requireSuccess } from '../follow.ts';
import { fluxStatus } from '../format-flux.ts';
import { formatPlan } from '../format-plan.ts';
import { formatList, formatStatus } from '../format-status.ts';
import { print, printJson, table, tell } from '../output.ts';
import { formatEvent } from '../progress-view.ts';

interface ReadOptions {
  json?: boolean;
}

/** An agent that found nobody listening tries again within 15 seconds. */
const RECONNECT_MS = 20_000;

export async function list({ json, selector }: ReadOptions & { selector?: string }): Promise<void> {
  if (selector !== undefined && !isSelector(selector)) throw new Error(`--selector: ${SELECTOR_SYNTAX}`);
  const clusters = await (await connect()).list(selector);
  if (json) printJson(clusters);
  else print(formatList(clusters));
}

export async function status(
  name: string,
  { json, wait, check }: ReadOptions & { wait?: boolean; check?: boolean },
): Promise<void> {
  const client = await connect({ dials: check });
  if (check) requireSuccess(await follow(client, await client.check(name)));
  let cluster = await client.status(name);
  if (
    cluster.agent?.state === 'NotListening' &&
    wait !== false &&
    (!check || cluster.agent.externallyManaged)
  ) {
    tell("This home was not running. Waiting for the agent's next heartbeat; --no-wait skips this.");
    await pollUntilClear(RECONNECT_MS, async () => {
      cluster = await client.status(name);
      return cluster.agent?.state === 'NotListening' ? 'silent' : undefined;
    });
  }
  const flux = cluster.parts.some(({ type }) => type === 'Flux') ? await fluxStatus(client, name) : undefined;
  if (json) printJson({ ...cluster, ...flux?.json });
  else print([formatStatus(cluster), flux?.text].filter(Boolean).join('\n\n'));
  if (check && !cluster.conditions.some(({ type, status }) => type === 'Ready' && status === 'True'))
    process.exitCode = 1;
}

function executionTable(executions: Execution[]): string {
  const rows = executions.map(({ id, operation, repair, status, startedAt, finishedAt, requestedBy }) => {
    const took = finishedAt ? `${Math.round((Date.parse(finishedAt) - Date.parse(startedAt)) / 1000)} s` : '';
    return [id, repair ? 'repair' : operation, paintState(status), startedAt, took, requestedBy];
  });
  return table([['ID', 'OPERATION', 'STATUS', 'STARTED', 'TOOK', 'BY'], ...rows]);
}

export async function executions(
  name: string,
  id: string | undefined,
  options: ReadOptions & { follow?: boolean; limit: number },
): Promise<void> {
  if (options.follow && !id) throw new Error('--follow needs the id of an execution.');
  const client = await connect({ resumes: options.follow ? name : undefined });
  if (!id) {
    const all = await client.executions(name, options.limit);
    return options.json ? printJson(all) : print(executionTable(all));
  }

  const execution = await client.execution(name, id);
  if (options.follow) {
    const ended = await follow(client, execution, { showPlan: true });
    if (options.json) printJson(ended);
    return requireSuccess(ended);
  }
  const progress = await client.progress(name, id);
  if (options.json) return printJson({ ...execution, progress });
  const steps = progress.filter((event, index) => event.state !== 'started' || index === progress.length - 1);
  const sections = [
    executionTable([execution]),
    execution.consoleUrl,
    execution.plan && formatPlan(execution.plan),
    steps.map((event) => formatEvent(event, execution.startedAt)).join('\n'),
    execution.failure && describeFailure(execution),
  ];
  print(sections.filter(Boolean).join('\n\n'));
}
