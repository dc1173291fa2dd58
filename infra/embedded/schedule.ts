import type { Services } from '../../functions/runtime/services.ts';
import { messageOf } from '../../shared/base/errors.ts';
import { newRunId } from '../../shared/model/run.ts';
import { type Engine, stateMachineArn } from './interpreter/engine.ts';

/** What the EventBridge rule does on AWS. */
export function startSchedule(engine: Engine, log: Services['log'], tickSeconds: number): void {
  const tick = (): void => {
    try {
      // An execution goes dormant if its journal cannot be written, as on a full disk.
      engine.resume();
      engine.start(stateMachineArn('reconcile'), `fleet-reconcile-${newRunId()}`);
    } catch (error) {
      log('Unexpected error', { detail: messageOf(error) });
    }
  };
  tick();
  setInterval(tick, tickSeconds * 1000);
}
