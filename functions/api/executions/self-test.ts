import { randomUUID } from 'node:crypto';
import type { ProgressEvent } from '../../../shared/contract/execution.ts';
import {
  SELF_TEST_NAME,
  type SelfTest,
  type SelfTestSubject,
  selfTestSubjectSchema,
} from '../../../shared/contract/self-test.ts';
import type { Run } from '../../../shared/model/run.ts';
import { Refusal } from '../../runtime/refusal.ts';
import { startRun } from '../../runtime/start-run.ts';
import type { Handlers } from '../handler.ts';
import { requireRun } from './executions.ts';

type Verdict = Omit<SelfTest['checks'][number], 'subject'>;

const RESULTS = { done: 'passed', failed: 'failed', waiting: 'not tried', started: 'not tried' } as const;

function verdictOn(subject: SelfTestSubject, { status, failure }: Run, events: ProgressEvent[]): Verdict {
  if (subject === 'API') return { result: 'passed', message: 'It stored a run and started its execution.' };
  if (subject === 'State machine' && status === 'SUCCEEDED')
    return { result: 'passed', message: 'It called its steps and recorded its result.' };
  if (subject === 'State machine' && failure) {
    const remedy =
      "Read the functions' log. If the steps run in a VPC, give their subnets a NAT gateway or a gateway endpoint for DynamoDB.";
    return { result: 'failed', message: `${failure.message}\nNext: ${remedy}` };
  }
  const event = events.findLast(({ host }) => host === subject);
  return event
    ? { result: RESULTS[event.state], message: event.message }
    : { result: 'not tried', message: 'The test has not come this far.' };
}

export const selfTestHandlers = {
  async startSelfTest({ services, origin }) {
    if (!services.gateway.quotas)
      throw new Refusal(
        409,
        'Embedded',
        "The self-test is for a home on AWS. This one has 'keelson home check'.",
      );
    const resolveClusterId = async (): Promise<string> => randomUUID();
    return startRun(services, {
      cluster: SELF_TEST_NAME,
      operation: 'selftest',
      ...origin,
      resolveClusterId,
    });
  },

  async getSelfTest({ store, params: { id } }) {
    const run = await requireRun(store, { name: SELF_TEST_NAME, id });
    const { items } = await store.runs.progress(run, { limit: 200 });
    const checks = selfTestSubjectSchema.options.map((subject) => ({
      subject,
      ...verdictOn(subject, run, items),
    }));
    return { id, isFinished: run.status !== 'RUNNING', checks };
  },
} satisfies Partial<Handlers>;
