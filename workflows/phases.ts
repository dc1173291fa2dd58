// The stretches that converge, restore, rotate and takeover have in common.

import { Chain, type IChainable } from 'aws-cdk-lib/aws-stepfunctions';
import type { States } from './states.ts';

export function validateAndLock(states: States): Chain {
  return states.step('validate', { resultPath: '$.draft' }).next(states.step('lock'));
}

export function inspectHosts(states: States): Chain {
  return Chain.start(states.eachHost('Inspect hosts', 'inspect', '$.draft.hosts'));
}

export function inspectAndPlan(states: States): Chain {
  return inspectHosts(states).next(states.step('plan', { resultPath: '$.plan' }));
}

/** On the control planes, for `keelson recover`. The copy of the result is the state as the run's success will leave it. */
export function keepCopy(states: States, of: 'of the keys' | 'of the change' | 'of the result'): IChainable {
  return states.step('keep-copy', {
    title: `Keep copy ${of}`,
    constants: { isLast: of === 'of the result' },
  });
}

export function prepareHosts(states: States): IChainable {
  return states.eachHost('Prepare hosts', 'prepare', '$.plan.prepare');
}

export function provisionServers(states: States): Chain {
  return states
    .inWaves('etcd', 'etcd', '$.plan.etcd')
    .next(states.inWaves('control planes', 'control-plane', '$.plan.controlplane'));
}

export function provisionWorkers(states: States): IChainable {
  return states.sideBySide(
    'Provision workers and apply add-ons',
    states.inWaves('workers', 'workers', '$.plan.node'),
    // Or the branches' outputs together would hold the plan twice.
    states.step('addons', { resultPath: '$' }),
  );
}

export function verify(states: States): IChainable {
  return states.step('verify', { passes: ['run', 'outcomes'] });
}

/** Comes last, and cannot fail the run. */
export function keepBackup(states: States): IChainable {
  return states.atBest('keep-backup');
}
