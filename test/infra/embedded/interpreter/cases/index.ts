import { type SFNClient, StartExecutionCommand } from '@aws-sdk/client-sfn';
import { stateMachineArn } from '../../../../../infra/embedded/interpreter/engine.ts';
import { finished, historyOf, type Sandbox } from '../harness.ts';
import type { Case, Result } from './case.ts';
import { CHOICE_CASES } from './choices.ts';
import { DATA_CASES } from './data.ts';
import { FAILURE_CASES } from './failures.ts';
import { FLOW_CASES } from './flow.ts';
import { handle } from './handlers.ts';

/** The cases that run on both the interpreter and moto. */
export const CASES: Case[] = [...DATA_CASES, ...CHOICE_CASES, ...FAILURE_CASES, ...FLOW_CASES];

export const COVERED_FEATURES: ReadonlySet<string> = new Set(CASES.flatMap(({ features }) => features));

/** Runs a case's machine through the SDK. `calls` is the list that the handlers append to. */
export async function observe(
  client: SFNClient,
  machineArn: string,
  subject: Case,
  calls: unknown[],
): Promise<Result> {
  const input = JSON.stringify(subject.input ?? {});
  const { executionArn } = await client.send(
    new StartExecutionCommand({ stateMachineArn: machineArn, name: 'run', input }),
  );
  const { status, output, error, cause } = await finished(client, executionArn);
  const { expected } = subject;
  return {
    status: String(status),
    output: output && JSON.parse(output),
    error,
    cause: expected.cause && cause,
    calls: expected.calls && calls,
    events: expected.events && (await historyOf(client, executionArn)).map(({ type }) => String(type)),
  };
}

export async function runOnInterpreter(sandbox: Sandbox, subject: Case): Promise<Result> {
  const calls: unknown[] = [];
  const engine = await sandbox.open({
    machines: { [subject.name]: subject.definition },
    invoke: (resource, payload) => {
      calls.push(payload);
      return handle(resource, payload);
    },
  });
  return observe(await sandbox.connect(engine), stateMachineArn(subject.name), subject, calls);
}
