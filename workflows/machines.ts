import { Duration } from 'aws-cdk-lib';
import { DefinitionBody, StateMachine, type StateMachineProps } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { check } from './check.ts';
import { configure } from './configure.ts';
import { converge } from './converge.ts';
import { destroy } from './destroy.ts';
import { diagnose } from './diagnose.ts';
import { plan } from './plan.ts';
import { reconcile } from './reconcile.ts';
import { recover, survey } from './recover.ts';
import { reset } from './reset.ts';
import { restore } from './restore.ts';
import { rollout } from './rollout.ts';
import { rotate } from './rotate.ts';
import { snapshot } from './snapshot.ts';
import { type FunctionOf, States } from './states.ts';
import { handback, retire, takeover } from './takeover.ts';

const MACHINES = {
  converge: { define: converge, timeout: Duration.hours(24) },
  plan: { define: plan, timeout: Duration.hours(1) },
  destroy: { define: destroy, timeout: Duration.hours(6) },
  reconcile: { define: reconcile, timeout: Duration.minutes(30) },
  rollout: { define: rollout, timeout: Duration.hours(24) },
  configure: { define: configure, timeout: Duration.hours(6) },
  snapshot: { define: snapshot, timeout: Duration.hours(6) },
  restore: { define: restore, timeout: Duration.hours(24) },
  rotate: { define: rotate, timeout: Duration.hours(48) },
  diagnose: { define: diagnose, timeout: Duration.hours(1) },
  reset: { define: reset, timeout: Duration.hours(6) },
  check: { define: check, timeout: Duration.hours(1) },
  survey: { define: survey, timeout: Duration.hours(1) },
  recover: { define: recover, timeout: Duration.hours(6) },
  takeover: { define: takeover, timeout: Duration.hours(48) },
  retire: { define: retire, timeout: Duration.hours(6) },
  handback: { define: handback, timeout: Duration.hours(48) },
};

export type MachineName = keyof typeof MACHINES;
export const MACHINE_NAMES = Object.keys(MACHINES) as MachineName[];

/** The one place where machines are made, for AWS and for the embedded interpreter alike. */
export function createMachine(
  parent: Construct,
  name: MachineName,
  functionOf: FunctionOf,
  props: Omit<StateMachineProps, 'definitionBody' | 'timeout'> = {},
): StateMachine {
  const scope = new Construct(parent, name);
  const { define, timeout } = MACHINES[name];
  const definitionBody = DefinitionBody.fromChainable(define(new States(scope, functionOf)));
  return new StateMachine(scope, 'Machine', { ...props, definitionBody, timeout });
}
