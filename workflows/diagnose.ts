import type { IChainable } from 'aws-cdk-lib/aws-stepfunctions';
import type { States } from './states.ts';

export function diagnose(states: States): IChainable {
  return states.recorded(
    'Diagnose',
    states
      .step('choose-hosts', { resultPath: '$.plan' })
      .next(states.onlyIf('A full diagnosis?', '$.plan.isFull', states.step('diagnose-cluster')))
      .next(states.eachHost('Read each host', 'diagnose', '$.plan.hosts')),
  );
}
