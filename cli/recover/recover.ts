import type { KeelsonClient } from '../../shared/contract/client.ts';
import type { Recovery, SurveyRequest } from '../../shared/contract/recovery.ts';
import { skippingOf, type UpOptions } from '../apply/preview.ts';
import { connect } from '../connect.ts';
import { follow, requireSuccess } from '../executions/follow.ts';
import { printStarted } from '../executions/see-through.ts';
import { loadNamedSpec } from '../spec/named-spec.ts';
import {
  confirmQuestion,
  formatWarning,
  print,
  printJson,
  requireTerminal,
  tell,
} from '../terminal/output.ts';
import { readRecoveryKey } from '../terminal/read-input.ts';
import { formatRecovery } from './format-recovery.ts';

interface RecoverOptions extends UpOptions {
  recoveryKeyFile?: string;
  report?: boolean;
}

async function survey(
  client: KeelsonClient,
  name: string,
  request: SurveyRequest,
): Promise<{ id: string; recovery: Recovery }> {
  const execution = await follow(client, await client.recovery.survey(name, request));
  requireSuccess(execution);
  if (!execution.recovery) throw new Error('The execution left no result.');
  return { id: execution.id, recovery: execution.recovery };
}

async function describeResult(
  client: KeelsonClient,
  name: string,
  { source, next }: Recovery,
): Promise<string> {
  const { conditions, warnings } = await client.status(name);
  for (const warning of warnings) tell(formatWarning(warning));
  if (next === 'up') tell("Look at 'keelson plan', then run 'keelson up'.");
  if (source === 'home') return `This home has ${name} already, and is up to date.`;
  const ready = conditions.find(({ type }) => type === 'Ready');
  return `${name} is recovered${ready?.status === 'True' ? '' : ', and is not Ready'}: ${ready?.message}`;
}

export async function recover(options: RecoverOptions): Promise<void> {
  const { yes, json, report } = options;
  const recoveryKey = readRecoveryKey(options.recoveryKeyFile);
  const { name, spec } = await loadNamedSpec(options);
  if (!yes && !report) requireTerminal();
  const client = await connect(report ? { dials: true } : { resumes: name });
  const request = { spec, recoveryKey, ...skippingOf(options) };
  const { id, recovery } = await survey(client, name, request);
  const isNeeded = recovery.source !== 'home';
  if (report && json) return printJson(recovery);
  if (report)
    return print(isNeeded ? formatRecovery(name, recovery) : await describeResult(client, name, recovery));

  if (isNeeded) {
    tell(`\n${formatRecovery(name, recovery)}\n`);
    if (!yes) await confirmQuestion(`Take ${name} into this home?`);
    const started = await client.recovery.start(name, { ...request, survey: id });
    if (options.wait === false) {
      if (recovery.next === 'rotate')
        tell(`With --no-wait, no rotation follows. Run 'keelson rotate internal-ca ${name}'.`);
      return printStarted(started, json);
    }
    requireSuccess(await follow(client, started));
  }
  if (recovery.next === 'rotate') {
    if (!isNeeded && !yes)
      await confirmQuestion(
        `Two CAs of ${name} are still to be replaced, which restarts its control plane in turns. Go on?`,
      );
    tell(`Replacing the two CAs. If this is interrupted, go on with 'keelson rotate internal-ca ${name}'.`);
    const rotation = await client.rotate(name, { kind: 'internal-ca' });
    if (options.wait === false) return printStarted(rotation, json);
    requireSuccess(await follow(client, rotation));
  }
  const result = await describeResult(client, name, recovery);
  if (json) printJson(recovery);
  else print(result);
}
