import { messageOf } from '../../../shared/base/errors.ts';
import { type Failure, StateError } from './errors.ts';
import { checkPayload, MAX_CAUSE_LENGTH, MAX_ERROR_LENGTH } from './limits.ts';
import type { Outcome } from './run/scheduler.ts';

/** Runs the handler behind a function ARN. */
export type Invoke = (resource: string, payload: unknown) => Promise<unknown>;

function failureOf(thrown: unknown): Failure {
  const errorType = thrown instanceof Error ? String(thrown.name) : typeof thrown;
  const cause = JSON.stringify({ errorType, errorMessage: messageOf(thrown), trace: [] });
  return { error: errorType.slice(0, MAX_ERROR_LENGTH), cause: cause.slice(0, MAX_CAUSE_LENGTH) };
}

/** Calls a handler as Lambda would: only JSON crosses in either direction, and it never throws. */
export async function callHandler(invoke: Invoke, resource: string, payload: string): Promise<Outcome> {
  try {
    const result = JSON.stringify(await invoke(resource, JSON.parse(payload))) ?? 'null';
    // An oversized result must not reach the journal.
    return { value: JSON.parse(checkPayload(result, resource)) };
  } catch (error) {
    return { failure: error instanceof StateError ? error.failure : failureOf(error) };
  }
}
