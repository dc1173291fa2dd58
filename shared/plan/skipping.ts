import type { Fault } from '../base/errors.ts';
import type { NodeRecord } from '../model/node.ts';
import type { Observation } from '../model/observation.ts';
import { labelOf } from '../ssh/connections.ts';
import type { PlanInput } from './input.ts';

export interface Skipping {
  /** The names of the nodes that the plan leaves out. */
  skipped: string[];
  /** Why some of them could not be inspected. A hold needs no excuse. */
  faults: Fault[];
}

function keepsToHolds({ repair }: PlanInput): boolean {
  return repair !== undefined && repair !== 'rotation';
}

/** A change leaves out the nodes that it is told to, and a repair those on hold. A scheduled one also goes on without those that it cannot inspect. */
export function nodesToSkip(input: PlanInput): Skipping {
  const { cluster, draft, observations, repair, skipNodes } = input;
  const isSeen = (observation?: Observation): boolean => observation !== undefined && 'facts' in observation;
  const mayLeaveUnseen = repair === 'scheduled' && observations.some(isSeen);
  const skipping: Skipping = { skipped: [], faults: [] };
  for (const [index, { hostname_override: name }] of draft.nodes.entries()) {
    const observation = observations[index];
    if (skipNodes?.includes(name) || (keepsToHolds(input) && cluster.heldNodes?.includes(name))) {
      skipping.skipped.push(name);
    } else if (mayLeaveUnseen && observation && 'faults' in observation) {
      skipping.skipped.push(name);
      skipping.faults.push(...observation.faults);
    }
  }
  return skipping;
}

export function holdNotes(input: PlanInput, changing: string[]): string[] {
  const { cluster } = input;
  const isRepair = keepsToHolds(input);
  const held = (cluster.heldNodes ?? []).filter((name) => isRepair || changing.includes(name));
  if (held.length === 0) return [];
  return [`${held.join(', ')}: On hold, ${isRepair ? 'and left alone' : 'which keeps only repairs away'}.`];
}

export function skipNotes({ cluster, repair }: PlanInput, skipped: string[]): string[] {
  if (repair || skipped.length === 0) return [];
  return [
    `${skipped.join(', ')}: Left out, and counted as down. It catches up by repair when it returns, or with 'keelson reconcile ${cluster.name}'.`,
  ];
}

/** Tells of --skip-node, where a host that has joined keeps a change from going on. */
export function withSkipHints(
  { cluster, draft, observations, repair, backup }: PlanInput,
  records: NodeRecord[],
): Observation[] {
  if (repair || backup || cluster.appliedGeneration === 0) return observations;
  const joined = new Set(records.map(({ name }) => name));
  return observations.map((observation, index) => {
    const node = draft.nodes[index];
    if (!('faults' in observation) || !node || !joined.has(node.hostname_override)) return observation;
    const hint = `To go on while it is down, add --skip-node ${node.hostname_override}.`;
    const hinted = (fault: Fault): Fault =>
      fault.host === labelOf(node) ? { ...fault, remedy: [fault.remedy, hint].join(' ').trim() } : fault;
    return { ...observation, faults: observation.faults.map(hinted) };
  });
}
