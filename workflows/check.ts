import type { IChainable } from 'aws-cdk-lib/aws-stepfunctions';
import type { States } from './states.ts';

/** Takes no lock, so that it can look at a cluster whose run hangs. */
export function check(states: States): IChainable {
  return states.recorded('Check', states.step('check-health'));
}
