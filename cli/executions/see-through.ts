import type { KeelsonClient } from '../../shared/contract/client.ts';
import type { Execution, ExecutionDetail } from '../../shared/contract/execution.ts';
import { print, printJson } from '../terminal/output.ts';
import { follow, requireSuccess } from './follow.ts';

export interface RunOptions {
  json?: boolean;
  wait?: boolean;
  yes?: boolean;
}

export function printStarted(execution: Execution, json?: boolean): void {
  if (json) printJson(execution);
  else print(execution.id);
}

/** Follows an execution to its end, unless told not to wait, and prints the result. */
export async function seeThrough(
  client: KeelsonClient,
  started: Execution,
  options: RunOptions & { showPlan?: boolean },
  success: (execution: ExecutionDetail) => Promise<string>,
): Promise<ExecutionDetail | undefined> {
  if (options.wait === false) return void printStarted(started, options.json);
  const execution = await follow(client, started, options);
  if (options.json) printJson(execution);
  requireSuccess(execution);
  if (!options.json) print(await success(execution));
  return execution;
}
