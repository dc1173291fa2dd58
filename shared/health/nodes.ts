import { counted } from '../contract/counted.ts';
import type { Inventory } from '../contract/heartbeat.ts';
import { someOf } from '../contract/plan-text.ts';
import { type KubeNode, notReadyReason } from '../kube/node-metadata.ts';
import type { NodeRecord } from '../model/node.ts';
import { bringsNetwork } from '../spec/network-settings.ts';
import type { Spec } from '../spec/schema.ts';
import { about, type Finding, type Judgement } from './finding.ts';

const PRESSURES = ['MemoryPressure', 'DiskPressure', 'PIDPressure', 'NetworkUnavailable'];

export type NodeState = Pick<NodeRecord, 'name' | 'state' | 'message' | 'kubeletVersion'>;

function tally(ready: number, total: number, unready: string[]): Omit<Judgement, 'findings'> {
  const summary = `${ready} of ${counted(total, 'node is', 'nodes are')} Ready`;
  return {
    type: 'Nodes',
    summary,
    headline: unready.length > 0 ? `${summary}, and not ${someOf(unready)}` : undefined,
  };
}

type Entry = Inventory['nodes']['items'][number];

function pressuresOf(live: KubeNode | undefined): string {
  return (live?.status.conditions ?? [])
    .filter(({ type, status }) => PRESSURES.includes(type) && status === 'True')
    .map(({ type }) => type)
    .join('; ');
}

/** As an agent would report it. */
export function entryOf(live: KubeNode): Entry {
  const reason = notReadyReason(live);
  const kubeletVersion = live.status.nodeInfo?.kubeletVersion ?? '';
  return { name: live.metadata.name, ready: !reason, message: reason ?? pressuresOf(live), kubeletVersion };
}

/** A Node stays Ready for most of a minute after its kubelet has gone, so `findings` add what else is known of it. */
export function nodeStates(
  { nodes }: Spec,
  live: Map<string, KubeNode>,
  findings: Finding[] = [],
): NodeState[] {
  const causes = new Map(findings.toReversed().map(({ node, cause }) => [node, cause.split('\n')[0]]));
  return nodes.map(({ hostname_override: name }) => {
    const reason = notReadyReason(live.get(name));
    const kubeletVersion = live.get(name)?.status.nodeInfo?.kubeletVersion || undefined;
    return {
      name,
      state: reason ? 'NotReady' : 'Ready',
      message: reason ?? causes.get(name),
      kubeletVersion,
    };
  });
}

function entryFindings({ name, ready, message = '' }: Entry, trouble: Finding['trouble']): Finding[] {
  if (ready && !message) return [];
  const cause = ready ? `It reports ${message}, and so turns new pods away.` : `It is not Ready: ${message}`;
  return [
    {
      trouble,
      host: name,
      node: name,
      cause,
      remedy: `Look at 'kubectl describe node ${name}'.`,
      isOwners: true,
    },
  ];
}

export function judgeNodes(spec: Spec, live: Map<string, KubeNode>): Judgement {
  const own = new Map(spec.nodes.map((node) => [node.hostname_override, node]));
  const names = [...new Set([...own.keys(), ...live.keys()])];
  const unready = names.filter((name) => notReadyReason(live.get(name)));
  const trouble = unready.length === names.length ? 'Down' : 'Degraded';
  const findings = names.flatMap((name): Finding[] => {
    const [node, found] = [own.get(name), live.get(name)];
    const reason = notReadyReason(found, bringsNetwork(spec));
    if (node && reason) {
      const remedy = "Read 'journalctl -u kubelet -u keelson-network' on the host.";
      return [{ ...about(node), trouble, cause: `It is not Ready: ${reason}`, remedy }];
    }
    if (node && notReadyReason(found))
      return [
        { ...about(node), trouble, cause: 'It waits for you to install a pod network.', isOwners: true },
      ];
    return found ? entryFindings(entryOf(found), trouble) : [];
  });
  return { ...tally(names.length - unready.length, names.length, unready), findings };
}

/** From a list of nodes that is not Keelson's own. They are their owner's to mend, and no fault of a run. */
export function judgeReportedNodes({ total, ready, items }: Inventory['nodes'], expected = 0): Judgement {
  const trouble = ready === 0 ? 'Down' : 'Degraded';
  const findings = items.flatMap((item) => entryFindings(item, trouble));
  const unready = items.filter((item) => !item.ready).map(({ name }) => name);
  const tallied = tally(ready, Math.max(total, expected), unready);
  if (unready.length === 0 && ready < Math.max(total, expected))
    findings.unshift({ trouble, cause: tallied.summary, isOwners: true });
  return { ...tallied, findings };
}
