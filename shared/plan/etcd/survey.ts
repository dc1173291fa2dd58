import { PermanentError } from '../../base/errors.ts';
import { call } from '../../base/shell.ts';
import type { MembershipChange } from '../../contract/plan.ts';
import { etcdClientUrl } from '../../host/components/etcd.ts';
import { outputOf, tagged } from '../../host/jobs.ts';
import etcdScript from '../../host/scripts/etcd.sh?raw';
import type { NodeSpec } from '../../spec/schema.ts';
import type { Connections } from '../../ssh/connections.ts';
import type { ClusterState } from '../../store/cluster-state.ts';
import type { Membership } from './membership.ts';

/** As the last generation that named it has it, since it may have left the spec. */
export async function recordedNode(state: ClusterState, name: string): Promise<NodeSpec | undefined> {
  const generation = await state.generation((await state.node(name))?.generation);
  return generation?.spec.nodes.find((node) => node.hostname_override === name);
}

/** Those of the members that answer the one on `via`, and have a quorum. */
export async function healthyMembers(
  connections: Connections,
  via: NodeSpec,
  members: NodeSpec[],
): Promise<NodeSpec[]> {
  const session = await connections.to(via);
  const script = `${etcdScript}\n${call('report_healthy', ...members.map(etcdClientUrl))}`;
  const healthy = tagged(outputOf(session.label, await session.run(script)), 'healthy');
  return members.filter((node) => healthy.includes(etcdClientUrl(node)));
}

/**
 * Asks a member that stays which of the others are healthy. The dead go first, since etcd takes no new member while it
 * misses one. The living go last, when no API server uses them.
 */
export async function surveyMembers(
  connections: Connections,
  state: ClusterState,
  { joining, replaced, leaving, staying }: Membership,
): Promise<MembershipChange | undefined> {
  if (joining.length + leaving.length === 0) return undefined;
  const [via] = staying;
  if (!via) return { joining, lost: [], leaving };

  const departing = (await Promise.all(leaving.map((name) => recordedNode(state, name)))).flatMap(
    (node) => node ?? [],
  );
  const healthy = await healthyMembers(connections, via, [...staying, ...departing]);
  const isHealthy = (node: NodeSpec): boolean => healthy.includes(node);
  const ailing = staying.filter((node) => !isHealthy(node)).map((node) => node.hostname_override);
  if (ailing.length > 0) {
    throw new PermanentError({
      cause: `etcd's members cannot change while ${ailing.join(', ')} is down or has no quorum.`,
      remedy: "Bring back a majority of the members. Run 'keelson reconcile' if they are only stopped.",
    });
  }
  const living = departing.filter(isHealthy).map((node) => node.hostname_override);
  return {
    joining,
    lost: [...replaced, ...leaving.filter((name) => !living.includes(name))],
    leaving: living,
  };
}

/** The client URLs of the members that have served. Undefined if this node is one of them. */
export async function membersToJoin(state: ClusterState, name: string): Promise<string[] | undefined> {
  const members = (await state.nodes()).filter((record) => record.etcdJoined).map((record) => record.name);
  if (members.includes(name)) return undefined;
  const nodes = await Promise.all(members.map((member) => recordedNode(state, member)));
  return nodes.flatMap((node) => (node ? etcdClientUrl(node) : []));
}
