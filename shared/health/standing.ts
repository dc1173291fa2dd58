// How a cluster stands now, from what was stored of it and what its agent has said since. Every reader goes by this.
import type { AgentStatus } from '../contract/agent.ts';
import type { Condition, NodeStatus } from '../contract/cluster.ts';
import type { Notice } from '../contract/events.ts';
import type { HealthCheck } from '../contract/health.ts';
import type { Cluster } from '../model/cluster.ts';
import { freshest } from '../model/health.ts';
import { DEFAULT_CHECK_SECONDS } from '../model/schedule.ts';
import { checkOf, unobserved } from './finding.ts';
import { judgeReportedNodes } from './nodes.ts';

const TICK_MS = 300_000;

export type Verdict = Pick<Condition, 'status' | 'reason' | 'message' | 'observedAt'>;

function agentsCheck(cluster: Cluster, agent: AgentStatus | undefined): HealthCheck[] {
  if (!agent) return [];
  const { state, inventory, message, lastHeartbeat = '', silentSince, externallyManaged } = agent;
  const unheard = (since: string): HealthCheck[] => [
    checkOf(unobserved('Nodes', `Its agent does not report. ${message}`.trim()), since),
  ];
  // It may have gone with its node, so what was seen before it fell silent no longer stands.
  if (silentSince) return unheard(silentSince);
  if (externallyManaged && state !== 'Connected') return unheard(new Date().toISOString());
  if (!inventory) return state === 'Connected' ? unheard(lastHeartbeat) : [];
  // A Node that was deleted is in no inventory.
  return [
    checkOf(judgeReportedNodes(inventory.nodes, cluster.linked ? 0 : cluster.nodeCount), lastHeartbeat),
  ];
}

/** One check may be missed, and the next waits for a tick. Bad news stands until something outdates it. */
function aged(
  check: HealthCheck,
  { checkSeconds = DEFAULT_CHECK_SECONDS }: Cluster,
  nowMs: number,
): HealthCheck {
  if (check.status !== 'True' || nowMs - Date.parse(check.observedAt) <= 2000 * checkSeconds + TICK_MS)
    return check;
  const message = `It was healthy at ${check.observedAt}, and has not been checked since.`;
  return { ...check, status: 'Unknown', reason: 'Stale', message };
}

export function currentHealth(
  cluster: Cluster,
  agent: AgentStatus | undefined,
  nowMs: number,
): HealthCheck[] {
  const stored = agent?.externallyManaged ? [] : (cluster.health?.checks ?? []);
  const news = agentsCheck(cluster, agent).filter(
    // Not knowing is no reason to forget a node that is down.
    ({ type, status }) =>
      status !== 'Unknown' || stored.find((check) => check.type === type)?.status !== 'False',
  );
  return freshest(...stored, ...news).map((check) => aged(check, cluster, nowMs));
}

/** Whether the agent has said something, since the last check, that is at odds with it. */
export function hasNews(cluster: Cluster, agent: AgentStatus | undefined): boolean {
  const seen = cluster.health?.checks.find(({ type }) => type === 'Nodes');
  return agentsCheck(cluster, agent).some(
    ({ status, observedAt }) =>
      seen && observedAt > seen.observedAt && seen.status === (status === 'True' ? 'False' : 'True'),
  );
}

export function currentNodes(nodes: NodeStatus[], cluster: Cluster, agent?: AgentStatus): NodeStatus[] {
  const seen = cluster.health?.checks.find(({ type }) => type === 'Nodes');
  const isFresher = agent?.lastHeartbeat !== undefined && agent.lastHeartbeat > (seen?.observedAt ?? '');
  const items = new Map((isFresher ? agent.inventory?.nodes.items : [])?.map((item) => [item.name, item]));
  return nodes.map((node) => {
    const item = ['Ready', 'NotReady'].includes(node.state) ? items.get(node.name) : undefined;
    if (!item || item.ready === (node.state === 'Ready')) return node;
    return { ...node, state: item.ready ? 'Ready' : 'NotReady', message: item.message };
  });
}

/** A good verdict is as old as its oldest evidence, and a bad one as new as its newest. */
export function verdictOn(checks: HealthCheck[]): Verdict {
  const timesOf = (some: HealthCheck[]): string[] => some.map(({ observedAt }) => observedAt).sort();
  const ranked = (['Down', 'Degraded', 'NotObserved', 'Stale'] as const).flatMap((reason) =>
    checks.filter((check) => check.reason === reason),
  );
  const [worst] = ranked;
  if (!worst) {
    const message = checks.find(({ type }) => type === 'Nodes')?.message ?? '';
    return { status: 'True', reason: 'Verified', message, observedAt: timesOf(checks)[0] };
  }
  const telling = ranked.filter(({ status }) => status === worst.status);
  const message = [...new Set(telling.map((check) => check.message.split('\n')[0]))].join('\n');
  return { status: worst.status, reason: worst.reason, message, observedAt: timesOf(telling).at(-1) };
}

const NOTICE_KINDS: Record<string, string> = {
  Verified: 'HealthRestored',
  Degraded: 'HealthDegraded',
  Down: 'HealthDown',
};

/** Undefined while it stands as it was last announced. A cluster is healthy when it is built. */
export function healthNotice(
  announced: string | undefined,
  checks: HealthCheck[],
): Pick<Notice, 'kind' | 'message'> | undefined {
  const { reason, message } = verdictOn(checks);
  const kind = NOTICE_KINDS[reason] ?? 'HealthUnknown';
  return kind === (announced ?? NOTICE_KINDS.Verified) ? undefined : { kind, message };
}
