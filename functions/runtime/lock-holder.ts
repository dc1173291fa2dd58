import type { Lock } from '../../shared/model/cluster.ts';
import { type Services, Store } from './services.ts';

/** Whether the execution that took the lock is running, or one that it has handed over to. */
export async function isUnderWay(services: Services, cluster: string, lock: Lock): Promise<boolean> {
  if (await services.workflows.isRunning(lock.executionArn)) return true;
  // Read only now: an execution names and starts its successor before it ends.
  const run = await new Store(services).runs.get({ cluster, id: lock.runId });
  if (!run || run.executionArn === lock.executionArn) return false;
  return isUnderWay(services, cluster, { ...lock, executionArn: run.executionArn });
}
