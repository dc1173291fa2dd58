import type { IChainable } from 'aws-cdk-lib/aws-stepfunctions';
import {
  inspectAndPlan,
  keepBackup,
  keepCopy,
  prepareHosts,
  provisionServers,
  provisionWorkers,
  validateAndLock,
  verify,
} from './phases.ts';
import type { States } from './states.ts';

const FROM_SNAPSHOT = '$.plan.isRestore';

/** Builds on RKE's keys and data. In place, each provisioning step first stops the containers that it replaces. */
export function takeover(states: States): IChainable {
  const restore = states
    .step('stage-backup')
    .next(states.eachHost('Put the data in place', 'replace-data', '$.plan.stopped'));
  return states.recorded(
    'Take over',
    validateAndLock(states)
      .next(inspectAndPlan(states))
      .next(states.step('check-ports'))
      .next(states.step('store-spec'))
      .next(states.step('certificates'))
      .next(prepareHosts(states))
      .next(states.eachHost('Snapshot first', 'snapshot', '$.plan.snapshot'))
      .next(states.onlyIf('From a snapshot?', FROM_SNAPSHOT, restore))
      .next(keepCopy(states, 'of the keys'))
      .next(provisionServers(states))
      .next(states.onlyIf('Old nodes to forget?', FROM_SNAPSHOT, states.step('adopt-data')))
      .next(provisionWorkers(states))
      .next(states.onlyIf('No RKE left to go back to?', FROM_SNAPSHOT, states.step('takeover-objects')))
      .next(states.independently("Apply the user's add-ons", { Addons: states.until('manifests') }))
      .next(verify(states))
      .next(keepCopy(states, 'of the result'))
      .next(keepBackup(states)),
  );
}

/** Gives up the way back. */
export function retire(states: States): IChainable {
  return states.recorded(
    'Retire RKE',
    states
      .step('lock')
      .next(states.step('plan-takeover-end', { resultPath: '$.plan' }))
      .next(states.step('takeover-objects'))
      .next(states.eachHost('Remove RKE from hosts', 'remove-rke', '$.plan.hosts'))
      .next(keepCopy(states, 'of the result')),
  );
}

/** The way back. Recording the result then deletes the cluster's spec and keys. */
export function handback(states: States): IChainable {
  return states.recorded(
    'Hand back',
    states
      .step('lock')
      .next(states.step('plan-takeover-end', { resultPath: '$.plan' }))
      .next(states.inWaves('hosts', 'hand-back', '$.plan.waves'))
      .next(states.step('takeover-objects')),
  );
}
