import { expect } from 'vitest';
import type { Spec } from '../../../shared/spec/schema.ts';
import { type Problem, parseSpec } from '../../../shared/validate/parse.ts';

/** Four lines, so that what a test appends starts on line 5. */
export const ONE_NODE = `nodes:
  - address: 192.0.2.1
    user: ops
    role: [etcd, controlplane, worker]
`;

export function specOf(text: string): Spec {
  const { problems, spec } = parseSpec(text);
  expect(problems).toEqual([]);
  return spec as Spec;
}

export function onlyProblem(text: string): Problem {
  const { problems } = parseSpec(text);
  expect(problems).toHaveLength(1);
  return problems[0] as Problem;
}
