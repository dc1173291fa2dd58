import { z } from 'zod';
import { choiceRule } from './choice.ts';
import { count, countSet, expression, path, resultPath, seconds, template, timestamp } from './fields.ts';
import type { Json } from './paths.ts';

/** A set of states with an entry: a whole machine, a Parallel branch or a Map's processor. */
export interface Graph {
  StartAt: string;
  States: Record<string, State>;
}

export interface Definition extends Graph {
  TimeoutSeconds?: number;
}

const errorNames = z.array(z.string().min(1)).min(1);

function wildcardIsLast(handlers: { ErrorEquals: string[] }[]): boolean {
  return handlers.every(
    ({ ErrorEquals: names }, index) =>
      !names.includes('States.ALL') || (names.length === 1 && index === handlers.length - 1),
  );
}

const retrier = z.strictObject({
  Comment: z.string().optional(),
  ErrorEquals: errorNames,
  IntervalSeconds: seconds.default(1),
  MaxAttempts: count.default(3),
  BackoffRate: z.number().min(1).default(2),
  MaxDelaySeconds: seconds.optional(),
  JitterStrategy: z.enum(['FULL', 'NONE']).default('NONE'),
});

const catcher = z.strictObject({
  Comment: z.string().optional(),
  ErrorEquals: errorNames,
  ResultPath: resultPath.nullish(),
  Next: z.string(),
});

const described = { Comment: z.string().optional(), QueryLanguage: z.literal('JSONPath').optional() };
const filtered = { ...described, InputPath: path.nullish(), OutputPath: path.nullish() };
const chained = { ...filtered, Next: z.string().optional(), End: z.literal(true).optional() };
const working = {
  ...chained,
  ResultSelector: template.optional(),
  ResultPath: resultPath.nullish(),
  Retry: z.array(retrier).refine(wildcardIsLast, 'States.ALL must be alone and last').default([]),
  Catch: z.array(catcher).refine(wildcardIsLast, 'States.ALL must be alone and last').default([]),
};

const graph = {
  Comment: z.string().optional(),
  StartAt: z.string(),
  States: z.lazy((): z.ZodType<Record<string, State>> => z.record(z.string().min(1).max(80), state)),
};
const branch: z.ZodType<Graph> = z.strictObject(graph);
const processor: z.ZodType<Graph> = z.strictObject({
  ...graph,
  ProcessorConfig: z.strictObject({ Mode: z.literal('INLINE').optional() }).optional(),
});

const state = z.discriminatedUnion('Type', [
  z.strictObject({
    Type: z.literal('Task'),
    ...working,
    Resource: z.string().regex(/^arn:[^:]+:lambda:[^:]*:[^:]*:function:.+$/, 'expected a function ARN'),
    Parameters: template.optional(),
    TimeoutSeconds: seconds.optional(),
  }),
  z
    .strictObject({
      Type: z.literal('Map'),
      ...working,
      ItemProcessor: processor,
      ItemsPath: path.default('$'),
      ItemSelector: template.optional(),
      MaxConcurrency: count.optional(),
      MaxConcurrencyPath: path.optional(),
    })
    .refine(
      (map) => countSet(map, 'MaxConcurrency', 'MaxConcurrencyPath') < 2,
      'MaxConcurrency and MaxConcurrencyPath exclude each other',
    ),
  z.strictObject({
    Type: z.literal('Parallel'),
    ...working,
    Branches: z.array(branch).min(1),
    Parameters: template.optional(),
  }),
  z.strictObject({
    Type: z.literal('Choice'),
    ...filtered,
    Choices: z.array(choiceRule).min(1),
    Default: z.string().optional(),
  }),
  z
    .strictObject({
      Type: z.literal('Wait'),
      ...chained,
      Seconds: count.optional(),
      SecondsPath: path.optional(),
      Timestamp: timestamp.optional(),
      TimestampPath: path.optional(),
    })
    .refine(
      (wait) => countSet(wait, 'Seconds', 'SecondsPath', 'Timestamp', 'TimestampPath') === 1,
      'needs exactly one of Seconds, SecondsPath, Timestamp and TimestampPath',
    ),
  z.strictObject({
    Type: z.literal('Pass'),
    ...chained,
    Parameters: template.optional(),
    Result: z.custom<Json>().optional(),
    ResultPath: resultPath.nullish(),
  }),
  z
    .strictObject({
      Type: z.literal('Fail'),
      ...described,
      Error: z.string().optional(),
      ErrorPath: expression.optional(),
      Cause: z.string().optional(),
      CausePath: expression.optional(),
    })
    .refine(
      (fail) => countSet(fail, 'Error', 'ErrorPath') < 2 && countSet(fail, 'Cause', 'CausePath') < 2,
      'Error and Cause exclude their Path forms',
    ),
  z.strictObject({ Type: z.literal('Succeed'), ...filtered }),
]);

export const machine: z.ZodType<Definition> = z.strictObject({
  ...graph,
  ...described,
  Version: z.literal('1.0').optional(),
  TimeoutSeconds: seconds.optional(),
});

export type State = z.infer<typeof state>;
export type StateOf<Type extends State['Type']> = Extract<State, { Type: Type }>;
export type Retrier = z.infer<typeof retrier>;
