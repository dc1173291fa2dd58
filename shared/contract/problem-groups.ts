import type { DraftOutcome } from './console.ts';
import { someOf } from './plan-text.ts';

type Problem = DraftOutcome['problems'][number];

const MAX_NAMED = 3;

/** Warnings that say the same become one, at the first one's line, so that they bury no error. */
export function groupWarnings(problems: Problem[]): Problem[] {
  const paths = new Map<string, string[]>();
  const firsts = problems.filter(({ severity, path, message }) => {
    if (severity === 'error') return true;
    const earlier = paths.get(message);
    if (earlier) earlier.push(path);
    else paths.set(message, [path]);
    return !earlier;
  });
  return firsts.map((problem) => {
    const all = problem.severity === 'warning' && paths.get(problem.message);
    return all ? { ...problem, path: someOf(all, MAX_NAMED) } : problem;
  });
}
