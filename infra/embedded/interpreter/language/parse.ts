import { ApiError } from '../errors.ts';
import { type Definition, machine } from './definition.ts';
import { graphProblems } from './graph.ts';

/** Parses a definition, and refuses whatever lies outside the supported subset. */
export function parseDefinition(name: string, source: unknown): Definition {
  const { data, error } = machine.safeParse(source);
  const problems = data
    ? graphProblems(data)
    : error.issues.map((issue) => `${issue.path.join('.') || 'top level'}: ${issue.message}`);
  if (data && problems.length === 0) return data;
  throw new ApiError(
    'InvalidDefinition',
    [`The state machine '${name}' is invalid, or outside the supported subset:`, ...problems].join('\n  '),
  );
}
