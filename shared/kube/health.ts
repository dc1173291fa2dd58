import { corednsProblem } from '../addons/coredns.ts';
import { bringsNetwork } from '../addons/network-settings.ts';
import { counted } from '../contract/counted.ts';
import type { Fault } from '../errors.ts';
import type { Spec } from '../spec/schema.ts';
import { labelOf } from '../ssh/connections.ts';
import type { NodeRecord } from '../store/cluster-state.ts';
import type { KubeClient } from './client.ts';
import { notReadyReason } from './node-metadata.ts';
import { listNodes } from './nodes.ts';

export interface Health {
  nodes: Pick<NodeRecord, 'name' | 'state' | 'message' | 'kubeletVersion'>[];
  /** What is wrong, leaving aside a pod network that the user has yet to install. */
  faults: Fault[];
  ready: boolean;
  message: string;
  /** For a linked cluster, whose spec does not say these. */
  found?: { nodeCount: number; kubernetesVersion: string };
}

/** It is no fault if one of the `excused` nodes is not Ready. */
export async function observeHealth(kube: KubeClient, spec: Spec, excused: string[] = []): Promise<Health> {
  const live = await listNodes(kube);
  const nodes = spec.nodes.map(({ hostname_override: name }): Health['nodes'][number] => {
    const message = notReadyReason(live.get(name));
    const kubeletVersion = live.get(name)?.status.nodeInfo?.kubeletVersion || undefined;
    return { name, state: message ? 'NotReady' : 'Ready', message, kubeletVersion };
  });
  const faults: Fault[] = spec.nodes.flatMap((node) => {
    if (excused.includes(node.hostname_override)) return [];
    const reason = notReadyReason(live.get(node.hostname_override), bringsNetwork(spec));
    const remedy = "Read 'journalctl -u kubelet -u keelson-network' on the host.";
    return reason ? { host: labelOf(node), cause: `It is not Ready: ${reason}`, remedy } : [];
  });

  const readyCount = nodes.filter((node) => node.state === 'Ready').length;
  const summary = `${readyCount} of ${counted(nodes.length, 'node is', 'nodes are')} Ready`;
  if (readyCount < nodes.length) {
    const hint =
      faults.length === 0 && !bringsNetwork(spec) ? '; the rest wait for you to install a pod network' : '';
    return { nodes, faults, ready: false, message: summary + hint };
  }
  const dns = spec.dns.provider === 'coredns' ? await corednsProblem(kube) : undefined;
  if (dns === undefined) return { nodes, faults, ready: true, message: summary };
  const cause = `CoreDNS is not available: ${dns}`;
  const remedy = "Look at 'kubectl -n kube-system describe pods -l k8s-app=kube-dns'.";
  return { nodes, faults: [{ cause, remedy }], ready: false, message: cause };
}
