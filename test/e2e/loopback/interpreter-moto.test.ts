import { CreateStateMachineCommand, SFNClient } from '@aws-sdk/client-sfn';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import type { Case, Result } from '../../infra/embedded/interpreter/cases/case.ts';
import { handle } from '../../infra/embedded/interpreter/cases/handlers.ts';
import { CASES, observe, runOnInterpreter } from '../../infra/embedded/interpreter/cases/index.ts';
import { Sandbox } from '../../infra/embedded/interpreter/harness.ts';
import { MOTO_ACCOUNT, type Moto, motoSkipReason, startMoto } from '../../support/aws/moto.ts';

const skipReason = motoSkipReason();

describe('the interpreter and moto', () => {
  const sandbox = new Sandbox();
  const calls = new Map<string, unknown[]>();
  let moto: Moto | undefined;

  beforeAll(async () => {
    if (skipReason) return;
    moto = await startMoto({
      invoke: (resource, payload) => {
        const [name = '', handler = ''] = resource.split(':').at(-1)?.split('_') ?? [];
        calls.get(name)?.push(payload);
        return handle(handler, payload);
      },
    });
  });

  afterAll(async () => {
    sandbox.clean();
    await moto?.stop();
  });

  async function runOnMoto(subject: Case): Promise<Result> {
    const client = new SFNClient({ ...moto?.clientConfig });
    const { name } = subject;
    // Each case gets functions of its own, so that a call that arrives late is not counted for the next.
    const definition = JSON.stringify(subject.definition).replaceAll(':function:', `:function:${name}_`);
    const roleArn = `arn:aws:iam::${MOTO_ACCOUNT}:role/machine`;
    const { stateMachineArn } = await client.send(
      new CreateStateMachineCommand({ name, definition, roleArn }),
    );
    const received: unknown[] = [];
    calls.set(name, received);
    return observe(client, String(stateMachineArn), subject, received).finally(() => client.destroy());
  }

  for (const subject of CASES) {
    const title = subject.moto
      ? `differ on ${subject.name}: ${subject.moto.ruling}`
      : `agree on ${subject.name}`;
    it(title, async ({ skip }) => {
      if (skipReason) skip(skipReason);

      const [ours, theirs] = await Promise.all([runOnInterpreter(sandbox, subject), runOnMoto(subject)]);

      expect(ours).toEqual(subject.expected);
      expect(theirs).toEqual(subject.moto?.gives ?? ours);
    });
  }
});
