// What the plan says of each host.

import { PermanentError } from '../base/errors.ts';
import type { Change, Plan } from '../contract/plan.ts';
import { hostChanges } from '../host/drift.ts';
import { hindrancesOf } from '../host/hindrances.ts';
import { tooNarrowFor } from '../host/measures.ts';
import { isChanging } from '../kube/cordon.ts';
import { type KubeNode, nodePatch } from '../kube/node-metadata.ts';
import type { Generation } from '../model/generation.ts';
import { spentBy } from '../spec/budget.ts';
import { usesBuiltinNetwork } from '../spec/network-settings.ts';
import type { NodeSpec, Spec } from '../spec/schema.ts';
import { type Candidate, hasServed } from './candidate.ts';
import { restrain, situationOf } from './deferral.ts';
import { isServer } from './guards.ts';
import type { PlanInput } from './input.ts';
import { hostNotes } from './preflight.ts';
import { budgetFaults, planWaves, type WaveHost } from './waves.ts';

function nodeObjectChanges(node: NodeSpec, live: KubeNode | undefined): Change[] {
  const differences = live ? nodePatch(node, live)?.details : [];
  const details = isChanging(live)
    ? [...(differences ?? []), 'an earlier run left it cordoned']
    : differences;
  return details
    ? [{ phase: 'node', action: live ? 'update' : 'install', subject: 'Node object', details }]
    : [];
}

function toWaveHost(
  host: Candidate,
  digests: Generation['digests'],
  virtualIp: string | undefined,
  live?: KubeNode,
): WaveHost {
  const { node, facts, rendering, joinsEtcd } = host;
  return {
    name: node.hostname_override,
    address: node.address,
    roles: node.role,
    isNew: Object.keys(facts.units).length === 0 && !hasServed(host) && !facts.rke,
    isAiling: facts.owed.length > 0 || Object.values(facts.units).some((unit) => !unit.active),
    joinsEtcd,
    hindrances: hindrancesOf(host),
    holdsVirtualIp: facts.addresses.includes(virtualIp ?? ''),
    changes: [...hostChanges(rendering, digests, facts), ...nodeObjectChanges(node, live)],
  };
}

/** A server's firewall still has to admit new workers. Preparing a host restarts nothing. */
function spared(host: WaveHost): WaveHost {
  const admitsOthers = host.changes.some(({ subject }) => subject === 'firewall');
  return { ...host, changes: host.changes.filter(({ phase }) => admitsOthers && phase === 'prepare') };
}

interface Scene {
  spec: Spec;
  /** Those of the inspected hosts that may be changed. */
  hosts: Candidate[];
  inspected: Candidate[];
  /** For `update_only`. */
  sparesServers?: boolean;
  digests: Generation['digests'];
  /** Undefined while no API server answers. */
  liveNodes?: Map<string, KubeNode>;
  virtualIp?: string;
  areAllDown: boolean;
}

/** What changes on each host, and in which order. */
export function planHosts(
  { cluster, repair }: PlanInput,
  scene: Scene,
): Pick<Plan, 'hosts' | 'waves' | 'deferred'> & { serving: Set<string> } {
  const { spec, hosts, digests, liveNodes, virtualIp } = scene;
  const situation = situationOf(spec, scene.inspected, liveNodes);
  const differing = hosts
    .map((host) => toWaveHost(host, digests, virtualIp, liveNodes?.get(host.node.hostname_override)))
    .map((host) => (scene.sparesServers && isServer({ role: host.roles }) ? spared(host) : host))
    .filter((host) => host.changes.length > 0)
    .map((host) => ({
      ...host,
      isAiling: host.isAiling || situation.down.has(host.name),
      isDown: scene.areAllDown,
    }));
  const restrained = repair === 'scheduled' ? restrain(differing, spec, situation) : undefined;
  const changing = restrained?.hosts ?? differing;

  const staysDown = new Set(
    [...situation.down].filter((name) => !changing.some((host) => host.name === name)),
  );
  const faults = repair ? [] : budgetFaults(changing, spec, staysDown);
  if (faults.length > 0) throw new PermanentError(faults);
  const isFounding =
    cluster.appliedGeneration === 0 && !hosts.some(({ facts }) => facts.units['kube-apiserver'] || facts.rke);
  return {
    hosts: changing.map(({ isAiling, holdsVirtualIp, joinsEtcd, isDown, hindrances, ...host }) => host),
    waves: planWaves(changing, spec, isFounding, restrained?.spent ?? spentBy(spec, staysDown)),
    deferred: restrained?.deferred,
    serving: new Set(
      changing.filter((host) => !host.isNew && !host.isAiling && !host.isDown).map(({ name }) => name),
    ),
  };
}

export function notesFor(spec: Spec, hosts: Candidate[]): string[] {
  const hostsByNote = new Map<string, string[]>();
  for (const host of hosts) {
    for (const note of new Set(hostNotes(host))) {
      hostsByNote.set(note, [...(hostsByNote.get(note) ?? []), host.node.hostname_override]);
    }
  }
  const narrow = (usesBuiltinNetwork(spec) ? tooNarrowFor(spec, hosts) : []).map(
    ({ node }) => node.hostname_override,
  );
  return [
    ...(narrow.length > 0
      ? [
          `${narrow.join(', ')}: network.mtu is too large for the link between nodes, so large packets may be lost.`,
        ]
      : []),
    ...[...hostsByNote].map(([note, names]) => `${names.join(', ')}: ${note}.`),
  ];
}
