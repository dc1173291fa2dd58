import {
  DescribeExecutionCommand,
  DescribeStateMachineCommand,
  DescribeStateMachineForExecutionCommand,
  GetExecutionHistoryCommand,
  ListExecutionsCommand,
  type SFNClient,
  StartExecutionCommand,
  StopExecutionCommand,
  type HistoryEvent as WireEvent,
} from '@aws-sdk/client-sfn';
import { z } from 'zod';
import { type MachineName, operationSchema } from '../contract/execution.ts';
import { definitionSchema, type HistoryEvent, historyEventSchema } from '../contract/history.ts';
import type { Page } from '../contract/requests.ts';
import { type Run, type RunReference, runReferenceSchema } from '../model/run.ts';

/** Leaves room for the operation and the run's id in Step Functions' 80 characters. */
const MAX_CLUSTER_NAME_LENGTH = 45;

function isNamed(error: unknown, name: string): boolean {
  return error instanceof Error && error.name === name;
}

function unlessGone(error: unknown): undefined {
  if (!isNamed(error, 'ExecutionDoesNotExist')) throw error;
}

/** Each type of event has its details under a name of its own. */
function flattened({ timestamp, previousEventId = 0, ...event }: WireEvent): HistoryEvent {
  const details = Object.entries(event).find(([name, value]) => name.endsWith('EventDetails') && value)?.[1];
  const { id, type } = event;
  return historyEventSchema.parse({
    ...Object(details),
    id,
    type,
    previousEventId,
    at: timestamp?.toISOString(),
  });
}

/** The run that an execution's input names. A tick of the schedule names none. */
export function runOfInput(input: string): RunReference | undefined {
  return z.object({ run: runReferenceSchema }).safeParse(JSON.parse(input)).data?.run;
}

/** The state machines, in Step Functions or in the embedded interpreter. */
export class Workflows {
  /** A machine's ARN is `arnPrefix` followed by its operation. */
  constructor(
    private readonly client: SFNClient,
    private readonly arnPrefix: string,
    private readonly consoleUrlOf: (executionArn: string) => string | undefined = () => undefined,
  ) {}

  /** Where a run will be found once it is started. */
  locate(cluster: string, operation: MachineName, id: string): Pick<Run, 'executionArn' | 'consoleUrl'> {
    const name = `${cluster.slice(0, MAX_CLUSTER_NAME_LENGTH).replaceAll('.', '-')}-${operation}-${id}`;
    const executionArn = this.executionsOf(operation) + name;
    return { executionArn, consoleUrl: this.consoleUrlOf(executionArn) };
  }

  /** Safe to repeat. */
  async start({
    cluster,
    id,
    operation,
    executionArn,
  }: Pick<Run, 'cluster' | 'id' | 'executionArn'> & { operation: MachineName }): Promise<void> {
    const command = new StartExecutionCommand({
      stateMachineArn: this.arnPrefix + operation,
      name: executionArn.split(':').at(-1),
      input: JSON.stringify({ run: { cluster, id } }),
    });
    try {
      await this.client.send(command);
    } catch (error) {
      if (!isNamed(error, 'ExecutionAlreadyExists')) throw error;
    }
  }

  async isRunning(executionArn: string): Promise<boolean> {
    if (!this.isOurs(executionArn)) return false;
    try {
      return (await this.client.send(new DescribeExecutionCommand({ executionArn }))).status === 'RUNNING';
    } catch (error) {
      if (isNamed(error, 'ExecutionDoesNotExist')) return false;
      throw error;
    }
  }

  /** As it was when the execution began. */
  async definition(executionArn: string): Promise<Record<string, unknown> | undefined> {
    if (!this.isOurs(executionArn)) return undefined;
    const command = new DescribeStateMachineForExecutionCommand({ executionArn });
    const answer = await this.client.send(command).catch(unlessGone);
    return answer && definitionSchema.shape.definition.parse(JSON.parse(answer.definition ?? ''));
  }

  /** Newest first. */
  async history(
    executionArn: string,
    { after, limit }: { after?: string; limit?: number },
  ): Promise<Page<HistoryEvent> | undefined> {
    if (!this.isOurs(executionArn)) return undefined;
    const command = new GetExecutionHistoryCommand({
      executionArn,
      reverseOrder: true,
      maxResults: limit,
      nextToken: after,
    });
    const answer = await this.client.send(command).catch(unlessGone);
    return answer && { items: (answer.events ?? []).map(flattened), next: answer.nextToken };
  }

  async stop(executionArn: string, cause: string): Promise<void> {
    if (!this.isOurs(executionArn)) return;
    await this.client
      .send(new StopExecutionCommand({ executionArn, error: 'Keelson.Cancelled', cause }))
      .catch(unlessGone);
  }

  /** Since when the schedule could have ticked, and when it last did. */
  async ticks(): Promise<{ createdAt: Date; last?: { startedAt: Date; status: string } }> {
    const stateMachineArn = `${this.arnPrefix}reconcile`;
    const [machine, { executions: [last] = [] }] = await Promise.all([
      this.client.send(new DescribeStateMachineCommand({ stateMachineArn })),
      this.client.send(new ListExecutionsCommand({ stateMachineArn, maxResults: 1 })),
    ]);
    return {
      createdAt: z.date().parse(machine.creationDate),
      last: last && { startedAt: z.date().parse(last.startDate), status: String(last.status) },
    };
  }

  private executionsOf(operation: MachineName): string {
    return `${this.arnPrefix.replace(':stateMachine:', ':execution:')}${operation}:`;
  }

  /** An adopted table names the executions of a stack that is gone, about which no role here may ask. */
  private isOurs(executionArn: string): boolean {
    return [...operationSchema.options, 'advance' as const].some((operation) =>
      executionArn.startsWith(this.executionsOf(operation)),
    );
  }
}
