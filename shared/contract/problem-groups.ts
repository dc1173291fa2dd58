import type { DraftOutcome } from './console.ts';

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
    if (!all) return problem;
    const rest = all.length > MAX_NAMED ? ` and ${all.length - MAX_NAMED} more` : '';
    return { ...problem, path: all.slice(0, MAX_NAMED).join(', ') + rest };
  });
}
