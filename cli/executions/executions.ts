import type { Execution } from '../../shared/contract/execution.ts';
import { formatPlan } from '../apply/format-plan.ts';
import { connect } from '../connect.ts';
import { paintState } from '../terminal/colour.ts';
import { print, printJson, table } from '../terminal/output.ts';
import { describeFailure, follow, requireSuccess } from './follow.ts';
import { formatEvent } from './progress-view.ts';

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
  options: { json?: boolean; follow?: boolean; limit: number },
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
