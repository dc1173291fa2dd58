// What the hosts say of their own programs.
import type { Fault } from '../base/errors.ts';
import type { ComponentName } from '../host/components/component.ts';
import { unitsOf } from '../host/render.ts';
import type { Blueprint } from '../model/generation.ts';
import type { Facts, Observation } from '../model/observation.ts';
import type { NodeSpec, Spec } from '../spec/schema.ts';
import { about, type Finding, type Judgement } from './finding.ts';

const FULL_PERCENT = 99;
/** The cluster needs one of each, on whichever host. */
const SHARED_UNITS: ComponentName[] = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];

export interface Sighting {
  node: NodeSpec;
  observation: Observation;
}

export function factsIn({ observation }: Sighting): Facts | undefined {
  return 'facts' in observation ? observation.facts : undefined;
}

export function unseen(node: NodeSpec, faults: Fault[]): Finding[] {
  return faults.map((fault) => ({ ...about(node), ...fault, trouble: 'NotObserved' }));
}

export function reconcileRemedy({ cluster_name }: Spec): string {
  return `Run 'keelson reconcile ${cluster_name}'.`;
}

/** Undefined if it runs, and passes its own health check. */
export function ailmentOf(
  spec: Spec,
  facts: Facts,
  name: ComponentName,
): Pick<Finding, 'cause' | 'remedy'> | undefined {
  const ailment = facts.ailments?.[name];
  if (ailment?.isHung) return { cause: `${name} runs, and does not answer.`, remedy: reconcileRemedy(spec) };
  const unit = name === 'haproxy' ? 'kubelet' : name;
  if (ailment) {
    return {
      cause: `${name} fails its health check: ${ailment.said}`,
      remedy: `Read 'journalctl -u ${unit}' on the host.`,
    };
  }
  if (unit !== name || facts.units[name]?.active) return undefined;
  return { cause: `${name} is not running.`, remedy: reconcileRemedy(spec) };
}

function hostFindings(blueprint: Blueprint, node: NodeSpec, facts: Facts, lost: ComponentName[]): Finding[] {
  const { spec } = blueprint;
  const names = [...unitsOf(blueprint, node).filter((name) => name !== 'etcd'), 'haproxy' as const];
  const findings = names.flatMap((name): Finding[] => {
    const ailment = ailmentOf(spec, facts, name);
    return ailment ? [{ trouble: lost.includes(name) ? 'Down' : 'Degraded', ...ailment }] : [];
  });
  const damaged = (facts.programFolders ?? []).filter((folder) => !(folder in facts.artifacts));
  if (damaged.length > 0) {
    const cause = `Programs are missing or changed in ${damaged.join(', ')}.`;
    findings.push({ trouble: 'Degraded', cause, remedy: reconcileRemedy(spec) });
  }
  for (const { mount, percentUsed } of facts.upkeep?.disks ?? []) {
    if (percentUsed < FULL_PERCENT) continue;
    findings.push({
      trouble: 'Degraded',
      cause: `${mount} is full.`,
      remedy: 'Free some space there.',
      isOwners: true,
    });
  }
  return findings.map((finding) => ({ ...about(node), ...finding }));
}

export function judgeComponents(blueprint: Blueprint, sightings: Sighting[]): Judgement {
  const { spec } = blueprint;
  const servers = sightings.filter(({ node }) => node.role.includes('controlplane')).map(factsIn);
  const lost = SHARED_UNITS.filter((name) => servers.every((facts) => facts && ailmentOf(spec, facts, name)));
  const findings = sightings.flatMap(({ node, observation }): Finding[] =>
    'facts' in observation
      ? hostFindings(blueprint, node, observation.facts, lost)
      : unseen(node, observation.faults),
  );
  return { type: 'Components', summary: 'Every program runs, and passes its own health check', findings };
}
