// A cluster that something else built is judged by its API and its Nodes, and nothing is written to it.

import type { Fault } from '../base/errors.ts';
import type { AgentStatus } from '../contract/agent.ts';
import type { KubeClient } from '../kube/client.ts';
import { identify } from '../kube/linked.ts';
import { listNodes } from '../kube/nodes.ts';
import { unobserved } from './finding.ts';
import { entryOf, judgeReportedNodes } from './nodes.ts';
import type { Health } from './observe.ts';

export async function linkedHealth(kube: KubeClient): Promise<Health> {
  const observedAt = new Date().toISOString();
  const [nodes, { version }] = await Promise.all([listNodes(kube), identify(kube)]);
  const items = [...nodes.values()].map(entryOf);
  const counts = { total: items.length, ready: items.filter(({ ready }) => ready).length };
  return {
    judgements: [
      { type: 'API', summary: 'It answers', findings: [] },
      judgeReportedNodes({ ...counts, items }),
    ],
    observedAt,
    nodes: [],
    found: { nodeCount: items.length, kubernetesVersion: `v${version}` },
  };
}

/** The fault may lie on the way there. */
export function unreachedHealth(faults: Fault[]): Health {
  const headline = 'No API server answered.';
  return {
    judgements: [
      {
        type: 'API',
        summary: '',
        headline,
        findings: faults.map((fault) => ({ ...fault, trouble: 'NotObserved' })),
      },
      unobserved('Nodes', headline),
    ],
    observedAt: new Date().toISOString(),
    nodes: [],
  };
}

/** For an externally managed cluster, of which the agent's word is all that is known. */
export function reportedHealth(agent: AgentStatus | undefined): Health {
  const observedAt = new Date().toISOString();
  if (agent?.state !== 'Connected' || !agent.inventory) {
    const cause = `Its agent does not report. ${agent?.message ?? ''}`.trim();
    const findings = [{ trouble: 'NotObserved' as const, cause, isOwners: true }];
    return { judgements: [{ type: 'Nodes', summary: '', findings }], observedAt, nodes: [] };
  }
  const { nodes, kubernetesVersion } = agent.inventory;
  return {
    judgements: [judgeReportedNodes(nodes)],
    observedAt: agent.lastHeartbeat ?? observedAt,
    nodes: [],
    found: { nodeCount: nodes.total, kubernetesVersion },
  };
}
