import { z } from 'zod';
import { ROLE_ARN } from './arns.ts';
import type { Engine } from './engine.ts';
import { ApiError } from './errors.ts';
import { STATUSES, toWire } from './history.ts';
import { MAX_CAUSE_LENGTH, MAX_ERROR_LENGTH } from './limits.ts';
import type { Summary } from './store/journal.ts';

type Operation = (engine: Engine, request: unknown) => object;

const paging = {
  maxResults: z
    .int()
    .min(0)
    .max(1000)
    .optional()
    .transform((size) => size || 100),
  nextToken: z.string().optional(),
};

function operation<Shape extends z.ZodRawShape>(
  shape: Shape,
  answer: (engine: Engine, request: z.infer<z.ZodObject<Shape>>) => object,
): Operation {
  const schema = z.object(shape);
  return (engine, request) => {
    const parsed = schema.safeParse(request);
    if (!parsed.success) throw new ApiError('ValidationException', z.prettifyError(parsed.error));
    return answer(engine, parsed.data);
  };
}

/** A token is the query it belongs to and a position, so that it is refused with any other query. */
function tokens(...query: unknown[]): {
  encode(position?: string): string | undefined;
  decode(token?: string): string | undefined;
} {
  const prefix = JSON.stringify(query);
  return {
    encode: (position) => position && Buffer.from(prefix + position).toString('base64url'),
    decode: (token) => {
      if (token === undefined) return undefined;
      const text = Buffer.from(token, 'base64url').toString();
      if (!text.startsWith(prefix)) throw new ApiError('InvalidToken', `Invalid Token: '${token}'`);
      return text.slice(prefix.length);
    },
  };
}

/** The protocol gives times in epoch seconds. */
function withDates<Execution extends Summary>({ startedAt, stoppedAt, ...rest }: Execution) {
  return { ...rest, startDate: startedAt / 1000, stopDate: stoppedAt && stoppedAt / 1000 };
}

/** The part of the Step Functions API that the engine serves. */
export const OPERATIONS: Record<string, Operation> = {
  StartExecution: operation(
    { stateMachineArn: z.string(), name: z.string().min(1).max(80).optional(), input: z.string().optional() },
    (engine, { stateMachineArn, name, input }) => {
      const { executionArn, startDate } = withDates(engine.start(stateMachineArn, name, input));
      return { executionArn, startDate };
    },
  ),

  DescribeExecution: operation({ executionArn: z.string() }, (engine, { executionArn }) => {
    const execution = withDates(engine.describe(executionArn));
    const outputDetails = execution.output === undefined ? undefined : { included: true };
    return { ...execution, inputDetails: { included: true }, outputDetails, redriveCount: 0 };
  }),

  StopExecution: operation(
    {
      executionArn: z.string(),
      error: z.string().max(MAX_ERROR_LENGTH).optional(),
      cause: z.string().max(MAX_CAUSE_LENGTH).optional(),
    },
    (engine, { executionArn, ...reason }) => ({
      stopDate: withDates(engine.stop(executionArn, reason)).stopDate,
    }),
  ),

  ListExecutions: operation(
    {
      stateMachineArn: z.string(),
      statusFilter: z.enum([...STATUSES, 'PENDING_REDRIVE']).optional(),
      ...paging,
    },
    (engine, { stateMachineArn, statusFilter: status, maxResults: limit, nextToken }) => {
      const { encode, decode } = tokens(stateMachineArn, status);
      const { executions, next } = engine.list(stateMachineArn, { status, limit, after: decode(nextToken) });
      return { executions: executions.map(withDates), nextToken: encode(next) };
    },
  ),

  GetExecutionHistory: operation(
    {
      executionArn: z.string(),
      reverseOrder: z.boolean().default(false),
      includeExecutionData: z.boolean().default(true),
      ...paging,
    },
    (engine, { executionArn, reverseOrder, includeExecutionData, maxResults, nextToken }) => {
      const { encode, decode } = tokens(executionArn, reverseOrder);
      const history = engine.history(executionArn);
      // Pages start at an event id, so events added in the meantime shift nothing.
      const from = Number(decode(nextToken) ?? (reverseOrder ? history.length : 1));
      const rest = reverseOrder ? history.slice(0, from).reverse() : history.slice(from - 1);
      return {
        events: rest.slice(0, maxResults).map((event) => toWire(event, includeExecutionData)),
        nextToken: encode(rest[maxResults]?.id.toString()),
      };
    },
  ),

  DescribeStateMachineForExecution: operation({ executionArn: z.string() }, (engine, { executionArn }) => {
    const { stateMachineArn, startDate } = withDates(engine.describe(executionArn));
    return {
      stateMachineArn,
      name: stateMachineArn.split(':').at(-1),
      definition: JSON.stringify(engine.definitionOf(executionArn)),
      roleArn: ROLE_ARN,
      updateDate: startDate,
    };
  }),

  DescribeStateMachine: operation({ stateMachineArn: z.string() }, (engine, { stateMachineArn }) => {
    const { name, definition, loadedAt } = engine.machine(stateMachineArn);
    return {
      stateMachineArn,
      name,
      status: 'ACTIVE',
      type: 'STANDARD',
      definition: JSON.stringify(definition),
      roleArn: ROLE_ARN,
      creationDate: loadedAt / 1000,
    };
  }),
};
