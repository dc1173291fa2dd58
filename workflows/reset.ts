import type { IChainable } from 'aws-cdk-lib/aws-stepfunctions';
import type { States } from './states.ts';

/** Cleans one host that no cluster of this home has. Unconfirmed, it only looks. */
export function reset(states: States): IChainable {
  return states.recorded(
    'Reset',
    states
      .step('read-holdings')
      .next(states.onlyIf('Confirmed?', '$.last.isConfirmed', states.step('reset-host')))
      .next(states.end('Done')),
  );
}
