import type { KeelsonClient } from '../../shared/contract/client.ts';
import { waitsForFinish } from '../../shared/contract/rotation.ts';
import { isLinked, type Spec } from '../../shared/spec/schema.ts';
import { connect } from '../connect.ts';
import { follow, requireSuccess } from '../executions/follow.ts';
import { seeThrough } from '../executions/see-through.ts';
import { describeReadiness, statusIfAny } from '../status/readiness.ts';
import { requireTerminal, tell } from '../terminal/output.ts';
import { askForApproval, choicesOf, parseConfirmation, preview, type UpOptions } from './preview.ts';

/** A plan made while another run changes the hosts would be out of date at once. */
async function awaitOtherRun(client: KeelsonClient, name: string): Promise<void> {
  const status = await statusIfAny(client, name);
  if (!status?.activeExecution) return;
  tell('Another execution is running. Waiting for it to end.');
  await follow(client, await client.execution(name, status.activeExecution));
}

export async function applySpec(name: string, spec: Spec, options: Omit<UpOptions, 'file'>): Promise<void> {
  const confirm = parseConfirmation(options.confirm);
  const asks = !options.yes && options.plan === undefined;
  if (asks) requireTerminal();
  const client = await connect({ resumes: name });
  const choices = await choicesOf(client, name, options);
  if (asks) await awaitOtherRun(client, name);
  // A cluster that cannot be linked is then not put on record at all.
  else if (isLinked(spec) && options.wait !== false) await preview(client, name, spec);
  const approval = asks
    ? await askForApproval(await preview(client, name, spec, choices))
    : { confirm, plan: options.plan };
  const started = await client.apply(name, { spec, ...choices, ...approval });
  const execution = await seeThrough(client, started, { ...options, showPlan: !asks }, () =>
    describeReadiness(client, name),
  );
  for (const request of execution?.plan?.rotations ?? []) {
    const again = `If this is interrupted, go on with 'keelson rotate ${request.kind} ${name}'.`;
    const reason =
      request.kind === 'internal-ca'
        ? 'Replacing the two CAs whose keys were lost'
        : 'Rotating, as the spec asks';
    tell(`${reason}. ${again}`);
    requireSuccess(await follow(client, await client.rotate(name, request)));
    if (waitsForFinish(request.kind))
      tell(`The old CA is trusted until 'keelson rotate ca ${name} --finish'.`);
  }
}
