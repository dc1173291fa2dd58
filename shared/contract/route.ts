import type { z } from 'zod';

/** `transfer` is apart from `credentials` because it hands out the CAs and SSH keys and changes ownership. */
export type Permission = 'read' | 'operate' | 'credentials' | 'transfer';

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
