// Whether a host that was patched or rebooted serves again, so that the next may go.

import { PermanentError } from '../base/errors.ts';
import { inspectHost } from '../host/inspect.ts';
import type { Writer } from '../host/jobs.ts';
import type { KubeClient } from '../kube/client.ts';
import { kubeNodeSchema, notReadyReason } from '../kube/node-metadata.ts';
import { listNodes, NODES } from '../kube/nodes.ts';
import type { Blueprint } from '../model/generation.ts';
import type { SeenHost } from '../model/observation.ts';
import { bringsNetwork } from '../spec/network-settings.ts';
import { probesNetwork } from '../spec/probe.ts';
import type { NodeSpec } from '../spec/schema.ts';
import type { Connections } from '../ssh/connections.ts';
import { leaderLeases } from './api.ts';
import { ailmentOf, judgeComponents } from './hosts.ts';
import { judgeNetwork } from './network.ts';
import { findTargets, networkProbe } from './network-probe.ts';

export interface Returning {
  generation: Blueprint;
  node: NodeSpec;
  connections: Connections;
  writer: Writer;
  kube(): Promise<KubeClient>;
  hasRebooted: boolean;
  /** By lease, its renewal as it was first seen. The caller keeps it between calls. */
  renewals: Map<string, string>;
}

async function inspect({ connections, node, writer }: Returning, moreFacts?: string): Promise<SeenHost> {
  const observation = await inspectHost(connections, node, writer, { fence: false, moreFacts });
  if ('faults' in observation) throw new PermanentError(observation.faults);
  return observation;
}

/** A leader that went down with the host holds its lease a while longer, and until then no evicted pod leaves its Service. */
async function whyNoLeader({ generation, kube, renewals }: Returning): Promise<string | undefined> {
  const leases = await leaderLeases(await kube(), generation.spec);
  for (const { name, renewTime } of leases) if (!renewals.has(name)) renewals.set(name, renewTime);
  const idle = leases.find(({ name, renewTime }) => renewals.get(name) === renewTime);
  return idle && `No ${idle.name} has renewed its lease since.`;
}

/** A Node is Ready before its pods reach the others'. */
async function whyCutOff(returning: Returning): Promise<string | undefined> {
  const { generation, node } = returning;
  const kube = await returning.kube();
  const live = await listNodes(kube);
  const targets = await findTargets(
    kube,
    (name) => !notReadyReason(live.get(name)) && !live.get(name)?.spec.unschedulable,
  );
  const observation = await inspect(returning, networkProbe(generation.spec, node, targets));
  return judgeNetwork(generation.spec, [{ node, observation }], targets).findings[0]?.cause;
}

/** Undefined once it does. It throws if the host or the API cannot be asked. */
export async function whyNotServing(returning: Returning): Promise<string | undefined> {
  const { generation, node, hasRebooted } = returning;
  const { spec } = generation;
  const observation = await inspect(returning);
  const { facts } = observation;
  const ailment =
    (node.role.includes('etcd') && ailmentOf(spec, facts, 'etcd')) ||
    judgeComponents(generation, [{ node, observation }]).findings.find(({ isOwners }) => !isOwners);
  if (ailment) return ailment.cause;
  const live = await (await returning.kube()).get(`${NODES}/${node.hostname_override}`, kubeNodeSchema);
  // The Node is Ready from before the reboot until its kubelet says otherwise.
  if (live?.status.nodeInfo?.bootID !== facts.bootId) return 'Its kubelet has not reported since it started.';
  const unready = notReadyReason(live, bringsNetwork(spec));
  if (unready || !hasRebooted) return unready;
  return (
    (node.role.includes('controlplane') ? await whyNoLeader(returning) : undefined) ??
    (probesNetwork(spec) ? whyCutOff(returning) : undefined)
  );
}
