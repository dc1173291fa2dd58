import type { z } from 'zod';
import type { GrantRole } from './access.ts';

/**
 * What IAM's four policies tell apart. `transfer` is apart from `credentials` because it hands out the CAs and SSH keys
 * and changes ownership.
 */
export type Permission = 'read' | 'operate' | 'credentials' | 'transfer' | 'administer';

/** On what a caller's grants have to give a route's role. */
export type Reach =
  | 'cluster'
  /** The cluster if it exists, and one with the labels of the request's spec. */
  | 'spec'
  /** The cluster, or the last one of its name. */
  | 'history'
  | 'execution'
  /** All that a fleet configuration could select. */
  | 'configuration'
  /** The configuration if it exists, and all that the request's file could select. */
  | 'fleet file'
  | 'rollout'
  /** All that a staged rollout, or a policy if it exists, could select. */
  | 'staged rollout'
  | 'policy'
  /** Any cluster. The answer leaves out what the caller may not see. */
  | 'any'
  /** Every cluster, since the route reaches past any one team's. */
  | 'all';

export interface Answer<Result = unknown> {
  status: 200 | 202;
  description: string;
  schema: z.ZodType<Result>;
  /** Whether an `Idempotency-Key` makes a repeated request get the first one's answer. */
  takesKey?: boolean;
}

export interface Route {
  at: `${'GET' | 'PUT' | 'POST' | 'DELETE'} /v1/${string}`;
  permission: Permission;
  grant: readonly [GrantRole, Reach];
  summary: string;
  query?: z.ZodObject;
  body?: z.ZodType;
  answer: Answer;
}

/** The names that a path has in braces. */
export type ParametersOf<At> = At extends `${string}{${infer Name}}${infer Rest}`
  ? Name | ParametersOf<Rest>
  : never;
export type ResultOf<Of extends Route> = z.output<Of['answer']['schema']>;

export function ok<Result>(description: string, schema: z.ZodType<Result>): Answer<Result> {
  return { status: 200, description, schema };
}

export function addressOf({ at }: Route): { method: string; path: string } {
  const [method = '', path = ''] = at.split(' ');
  return { method, path };
}
