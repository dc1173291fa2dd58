// Which nodes a change drains, and what would stand in the way.

import { PermanentError } from '../base/errors.ts';
import type { Change, HostPlan } from '../contract/plan.ts';
import { listed } from '../contract/plan-text.ts';
import { handoverSubject } from '../host/rke/containers.ts';
import type { KubeClient } from '../kube/client.ts';
import { foreseeDrains } from '../kube/drain.ts';
import { type KubeNode, notReadyReason } from '../kube/node-metadata.ts';
import type { Blueprint } from '../model/generation.ts';
import { type Facts, installedVersion } from '../model/observation.ts';
import { budgetRoleOf, budgetsOf } from '../spec/budget.ts';
import type { NodeSpec, Spec } from '../spec/schema.ts';
import { minorOf } from '../spec/version-table.ts';
import type { Candidate } from './candidate.ts';

const RUNS_PODS = ['kubelet', 'keelson-containerd'];

export function leavesDocker(changes: Change[]): boolean {
  return changes.some(({ subject }) => subject === handoverSubject('kubelet'));
}

/** Whether the node is taken out of service for these changes. */
export function interruptsPods(changes: Change[]): boolean {
  return (
    leavesDocker(changes) ||
    changes.some(({ subject, action }) => RUNS_PODS.includes(subject) && action === 'restart')
  );
}

function changesMinor({ release }: Blueprint, facts: Facts): boolean {
  const running = installedVersion(facts, 'kubelet');
  return running !== undefined && minorOf(running) !== minorOf(release.versions.kubernetes);
}

/** Whether a worker is left in service while this node's wave is out of it. */
function hasRoomElsewhere(spec: Spec, { role }: NodeSpec): boolean {
  const workers = spec.nodes.filter((node) => node.role.includes('worker')).length;
  return workers > (role.includes('worker') ? budgetsOf(spec)[budgetRoleOf(role)] : 0);
}

/** Kubernetes supports a new minor of the kubelet only on a drained node. */
export function isDrained(blueprint: Blueprint, node: NodeSpec, facts: Facts): boolean {
  return (
    blueprint.spec.upgrade_strategy.drain ??
    (changesMinor(blueprint, facts) && hasRoomElsewhere(blueprint.spec, node))
  );
}

export function isDrainedToReboot(spec: Spec, node: NodeSpec): boolean {
  return spec.upgrade_strategy.drain ?? hasRoomElsewhere(spec, node);
}

/** Refuses a drain that is bound to fail, and returns the pods that one may have to wait for. */
export async function requireDrainable(
  kube: KubeClient | undefined,
  spec: Spec,
  nodes: string[],
): Promise<string[]> {
  if (!kube || nodes.length === 0) return [];
  const { certain, possible } = await foreseeDrains(
    kube,
    new Set(nodes),
    spec.upgrade_strategy.node_drain_input,
  );
  if (certain.length === 0) return possible;
  throw new PermanentError({
    cause: ['These pods would block a drain, so nothing was changed.', ...listed(certain)].join('\n    '),
    remedy:
      'Move them, or allow it in upgrade_strategy.node_drain_input. With `upgrade_strategy.drain: false`, pods stay where they are.',
  });
}

interface Scene {
  hosts: Candidate[];
  changing: HostPlan[];
  kube?: KubeClient;
  liveNodes?: Map<string, KubeNode>;
}

/** It refuses a drain that is bound to fail, which would stop an upgrade that cannot be taken back. */
export async function planDrains(
  blueprint: Blueprint,
  { hosts, changing, kube, liveNodes }: Scene,
): Promise<{ drains: string[]; notes: string[] }> {
  const { drain } = blueprint.spec.upgrade_strategy;
  const interrupted = new Set(
    changing.filter(({ changes }) => interruptsPods(changes)).map(({ name }) => name),
  );
  const nameOf = ({ node }: Candidate): string => node.hostname_override;
  const affected = hosts.filter((host) => interrupted.has(nameOf(host)));
  const drained = new Set(
    affected.filter(({ node, facts }) => isDrained(blueprint, node, facts)).map(nameOf),
  );
  const undrained = affected.filter(
    (host) => changesMinor(blueprint, host.facts) && !drained.has(nameOf(host)),
  );

  // A node that is not Ready is only cordoned.
  const serving = [...drained].filter((name) => !notReadyReason(liveNodes?.get(name)));
  const possible = await requireDrainable(kube, blueprint.spec, serving);
  const why = drain === false ? 'upgrade_strategy.drain is false' : 'their pods have nowhere to go';
  const notes = [
    ...(drained.size > 0 ? [`These nodes are drained first: ${listed([...drained]).join(', ')}.`] : []),
    ...listed(possible).map((pod) => `A drain may have to wait for ${pod}.`),
    ...(undrained.length > 0
      ? [
          `These nodes get a new minor of the kubelet with no drain, since ${why}: ${listed(undrained.map(nameOf)).join(', ')}.`,
        ]
      : []),
  ];
  return { drains: [...drained], notes };
}
