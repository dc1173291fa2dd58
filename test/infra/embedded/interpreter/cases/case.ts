/** How an execution ended. A case states only the fields that the specification decides. */
export interface Result {
  status: string;
  output?: unknown;
  error?: string;
  cause?: string;
  /** The payload of each handler call, in order. */
  calls?: unknown[];
  /** The type of each history event, in order. */
  events?: string[];
}

export interface Case {
  /** Also the name of its machine. */
  name: string;
  /** What it covers: `Type`, `Type.Field`, a Choice operator, an intrinsic, an error or a context path. */
  features: string[];
  definition: object;
  input?: unknown;
  expected: Result;
  /** Where moto differs: what it gives instead, and the rule that decides against it. */
  moto?: { gives: Result; ruling: string };
}

export const FUNCTION_ARN = 'arn:aws:lambda:us-east-1:123456789012:function';

/** A machine or branch that starts at the first of its states. */
export function graph(States: Record<string, object>, fields: object = {}): object {
  return { StartAt: Object.keys(States)[0], States, ...fields };
}

function flow(fields: object): object {
  return 'Next' in fields ? fields : { End: true, ...fields };
}

/** A Task that calls one of the test handlers. Like the other builders, it ends unless given a Next. */
export function task(handler: string, fields: object = {}): object {
  return { Type: 'Task', Resource: `${FUNCTION_ARN}:${handler}`, ...flow(fields) };
}

export function pass(fields: object = {}): object {
  return { Type: 'Pass', ...flow(fields) };
}

export function wait(fields: object): object {
  return { Type: 'Wait', ...flow(fields) };
}

export function map(states: Record<string, object>, fields: object = {}): object {
  return {
    Type: 'Map',
    ItemProcessor: graph(states, { ProcessorConfig: { Mode: 'INLINE' } }),
    ...flow(fields),
  };
}

export function parallel(branches: Record<string, object>[], fields: object = {}): object {
  return { Type: 'Parallel', Branches: branches.map((states) => graph(states)), ...flow(fields) };
}

export function succeeds(output: unknown, more: Partial<Result> = {}): Result {
  return { status: 'SUCCEEDED', output, ...more };
}

export function fails(error: string, more: Partial<Result> = {}): Result {
  return { status: 'FAILED', error, ...more };
}
