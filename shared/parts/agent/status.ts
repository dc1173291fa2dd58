import type { AgentStatus } from '../../contract/agent.ts';
import type { Inventory } from '../../contract/heartbeat.ts';
import { LOOKS_PER_HEARTBEAT } from '../../contract/heartbeat-limits.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { AgentRecord, Agents, ReceivedHeartbeat } from '../../store/agents.ts';
import type { PartVerdict } from '../part.ts';
import type { AgentGateway } from './gateway.ts';
import { AGENT_NAME, AGENT_NAMESPACE } from './installation.ts';

/** The one more is for slow looks, and for trying again. */
const SILENT_INTERVALS = LOOKS_PER_HEARTBEAT + 1;
/** The longest that an agent waits before it tries again to reach a home that did not answer. */
const RECONNECT_MS = 15_000;

export function agentState(
  record: AgentRecord,
  heartbeat: ReceivedHeartbeat | undefined,
  { nowMs, openForMs }: { nowMs: number; openForMs: number },
): Pick<AgentStatus, 'state' | 'message' | 'silentSince'> {
  if (record.revokedAt)
    return { state: 'Revoked', message: `Its credential was revoked at ${record.revokedAt}.` };
  if (!heartbeat) return { state: 'Waiting', message: 'No heartbeat has arrived yet.' };
  const { receivedAt, problem } = heartbeat;
  const patienceMs = SILENT_INTERVALS * record.intervalSeconds * 1000 + RECONNECT_MS;
  if (nowMs - Date.parse(receivedAt) <= patienceMs) {
    return { state: 'Connected', message: problem ? `It cannot read the cluster: ${problem}` : '' };
  }
  if (openForMs > patienceMs) {
    const silentSince = new Date(Date.parse(receivedAt) + patienceMs).toISOString();
    return { state: 'Disconnected', message: `It has been silent since ${receivedAt}.`, silentSince };
  }
  return {
    state: 'NotListening',
    message: `It was last heard at ${receivedAt}. This home hears agents only while it runs; 'keelson serve' keeps it running.`,
  };
}

/** Its first heartbeat is sent before its pod has been probed, and is itself the proof that the pod works. */
function withAgentReady({ workloads, ...inventory }: Inventory): Inventory {
  const unready = workloads.unready.filter(
    ({ namespace, name }) => namespace !== AGENT_NAMESPACE || name !== AGENT_NAME,
  );
  const ready = workloads.ready + workloads.unready.length - unready.length;
  return { ...inventory, workloads: { ...workloads, ready, unready } };
}

/** Undefined for a cluster that has no agent. */
export async function agentStatus(
  { agents, gateway }: { agents: Agents; gateway: AgentGateway },
  cluster: Cluster,
): Promise<AgentStatus | undefined> {
  if (!cluster.agent) return undefined;
  const [record, heartbeat] = await Promise.all([agents.get(cluster.id), agents.heartbeat(cluster.id)]);
  if (!record) return undefined;
  return {
    ...agentState(record, heartbeat, { nowMs: Date.now(), openForMs: gateway.openFor(cluster.agent.listen) }),
    namespace: AGENT_NAMESPACE,
    runtimeId: record.externallyManaged ? heartbeat?.runtimeId : record.liveRuntimeId,
    externallyManaged: record.externallyManaged,
    lastHeartbeat: heartbeat?.receivedAt,
    version: heartbeat?.agentVersion,
    inventory: heartbeat?.inventory && withAgentReady(heartbeat.inventory),
  };
}

const STATUS = {
  Connected: 'True',
  Disconnected: 'False',
  Revoked: 'False',
  Waiting: 'Unknown',
  NotListening: 'Unknown',
} as const;

export function verdictOf({ state, message }: AgentStatus): PartVerdict {
  return { status: STATUS[state], reason: state, message };
}
