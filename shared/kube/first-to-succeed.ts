/**
 * Tries each in turn, but starts the next as soon as one has failed or has taken `headStartMs`, so that a host that is
 * silent holds nothing up. If all fail, it throws an AggregateError with their errors in order.
 */
export function firstToSucceed<Value>(
  attempts: (() => Promise<Value>)[],
  headStartMs: number,
): Promise<Value> {
  const [attempt, ...others] = attempts;
  if (!attempt) return Promise.reject(new AggregateError([]));
  const first = attempt();
  const rest = new Promise<void>((goOn) => {
    const timer = setTimeout(goOn, headStartMs);
    first.catch(() => goOn()).finally(() => clearTimeout(timer));
  }).then(() => firstToSucceed(others, headStartMs));
  return Promise.any([first, rest]).catch(({ errors: [own, later] }: AggregateError) => {
    throw new AggregateError([own, ...later.errors]);
  });
}
