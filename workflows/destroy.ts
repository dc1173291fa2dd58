import planDestroy from '../functions/steps/hosts/plan-destroy.ts';
import readHoldings from '../functions/steps/hosts/read-holdings.ts';
import remove from '../functions/steps/hosts/remove.ts';
import resetHost from '../functions/steps/hosts/reset-host.ts';
import unlink from '../functions/steps/parts/unlink.ts';
import lock from '../functions/steps/run/lock.ts';
import { at, eachHost, end, onlyIf, type Workflow } from './stages.ts';

/** Cleans every host, or unlinks. Recording the result then deletes the cluster's spec and keys. */
export const destroy: Workflow = {
  title: 'Destroy',
  timeoutHours: 6,
  stages: [lock, unlink, planDestroy, eachHost('Remove nodes', remove, at(planDestroy, 'removals'))],
};

/** Cleans one host that no cluster of this home has. Unconfirmed, it only looks. */
export const reset: Workflow = {
  title: 'Reset',
  timeoutHours: 6,
  stages: [readHoldings, onlyIf('Confirmed?', at(readHoldings, 'isConfirmed'), [resetHost]), end('Done')],
};
