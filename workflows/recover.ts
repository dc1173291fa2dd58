import type { IChainable } from 'aws-cdk-lib/aws-stepfunctions';
import { inspectHosts, keepCopy, validateAndLock } from './phases.ts';
import type { States } from './states.ts';

/** Finds what `recover` would take over, with no lock and no write. */
export function survey(states: States): IChainable {
  return states.recorded(
    'Survey',
    states.step('validate', { resultPath: '$.draft' }).next(inspectHosts(states)).next(states.step('survey')),
  );
}

/** Takes a running cluster into this home. Inspection turns the last home away before anything is read. */
export function recover(states: States): IChainable {
  return states.recorded(
    'Recover',
    validateAndLock(states)
      .next(inspectHosts(states))
      .next(states.step('recover', { resultPath: '$.plan' }))
      .next(states.independently('Point the agent at this home', { Agent: states.until('agent') }))
      .next(keepCopy(states, 'of the result'))
      .next(states.step('check-health')),
  );
}
