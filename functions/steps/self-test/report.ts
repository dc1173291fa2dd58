import { messageOf } from '../../../shared/base/errors.ts';
import type { SelfTestSubject } from '../../../shared/contract/self-test.ts';
import type { StepContext } from '../../runtime/step-context.ts';

/** What there was no way to try. It is no failure. */
export class NotTried extends Error {}

/** Tries one thing and reports how it went. It never throws, so that one fault does not hide the next. */
export async function attempt(
  context: StepContext,
  subject: SelfTestSubject,
  remedy: string,
  work: () => Promise<string>,
): Promise<void> {
  const [state, message] = await work().then(
    (summary) => ['done', summary] as const,
    (error: unknown) =>
      error instanceof NotTried
        ? (['waiting', error.message] as const)
        : (['failed', `${messageOf(error)}\nNext: ${remedy}`] as const),
  );
  await context.report(state, message, subject);
}
