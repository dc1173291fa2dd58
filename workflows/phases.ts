// The stretches that several workflows have in common.

import controlPlane from '../functions/steps/hosts/control-plane.ts';
import etcd from '../functions/steps/hosts/etcd.ts';
import inspect from '../functions/steps/hosts/inspect.ts';
import prepare from '../functions/steps/hosts/prepare.ts';
import remove from '../functions/steps/hosts/remove.ts';
import workers from '../functions/steps/hosts/workers.ts';
import addons from '../functions/steps/parts/addons.ts';
import admitAgent from '../functions/steps/parts/admit-agent.ts';
import agent from '../functions/steps/parts/agent.ts';
import checkKubeVip from '../functions/steps/parts/check-kube-vip.ts';
import kubeVip from '../functions/steps/parts/kube-vip.ts';
import keepCopy from '../functions/steps/recovery/keep-copy.ts';
import plan from '../functions/steps/run/plan.ts';
import validate from '../functions/steps/run/validate.ts';
import { at, call, eachHost, inWaves, type Stage, sideBySide } from './stages.ts';

export const inspectHosts: Stage = eachHost('Inspect hosts', inspect, at(validate, 'hosts'));

export const prepareHosts: Stage = eachHost('Prepare hosts', prepare, at(plan, 'prepare'));

export const provisionServers: Stage = [
  inWaves('etcd', etcd, at(plan, 'etcd')),
  inWaves('control planes', controlPlane, at(plan, 'controlplane')),
];

export const provisionWorkers: Stage = sideBySide('Provision workers and apply add-ons', [
  inWaves('workers', workers, at(plan, 'node')),
  // Or the branches' outputs together would hold the plan twice.
  call(addons, { output: '$' }),
]);

export const removeNodes: Stage = eachHost('Remove nodes', remove, at(plan, 'removals'));

export const linkAgent: Stage = [admitAgent, agent];

export const applyKubeVip: Stage = [kubeVip, checkKubeVip];

// The copies of the state that the control planes keep for `keelson recover`.

export const keepKeys: Stage = call(keepCopy, {
  title: 'Keep copy of the keys',
  constants: { isLast: false },
});

export const keepChange: Stage = call(keepCopy, {
  title: 'Keep copy of the change',
  constants: { isLast: false },
});

/** The state as the run's success will leave it. */
export const keepResult: Stage = call(keepCopy, {
  title: 'Keep copy of the result',
  constants: { isLast: true },
});
