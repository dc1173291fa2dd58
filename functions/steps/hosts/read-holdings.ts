import pMap from 'p-map';
import { type Fault, PermanentError } from '../../../shared/base/errors.ts';
import type { Holdings } from '../../../shared/contract/reset.ts';
import { readHoldings } from '../../../shared/host/holdings.ts';
import type { Cluster } from '../../../shared/model/cluster.ts';
import type { HeldHost } from '../../../shared/model/held-host.ts';
import type { NodeRecord } from '../../../shared/model/node.ts';
import type { NodeSpec, Spec } from '../../../shared/spec/schema.ts';
import { labelOf } from '../../../shared/ssh/connections.ts';
import * as may from '../../runtime/may.ts';
import { present, type Store } from '../../runtime/services.ts';
import { clusterStep } from '../../runtime/step.ts';
import type { StepContext } from '../../runtime/step-context.ts';

export async function hostToReset(context: StepContext): Promise<{ spec: Spec; node: NodeSpec }> {
  const spec = await context.draft();
  const node = spec.nodes.find(({ hostname_override: name }) => context.run.nodes?.includes(name));
  return { spec, node: present(node, 'The node to reset') };
}

function stillInUse({ name, lifecycle }: Cluster, node: string): Fault {
  const destroy = `'keelson destroy ${name}'`;
  if (lifecycle === 'exported') {
    return {
      cause: `It is node "${node}" of "${name}", which this home has exported.`,
      remedy: `Remove it in the cluster's new home. If that is lost, have this one forget the cluster with ${destroy}.`,
    };
  }
  return {
    cause: `It is node "${node}" of the cluster "${name}", which this home manages.`,
    remedy:
      lifecycle === 'destroying'
        ? `Go on with ${destroy}.`
        : `Take it out of that cluster's spec and run 'keelson up', or clean all its hosts with ${destroy}.`,
  };
}

/** A removed host still bears its name, which may have passed to another machine, so the name alone decides nothing. */
export async function currentNodeFault(
  store: Store,
  { holdings: { owner, isPartlyReset }, hostKey }: HeldHost,
  address: string,
): Promise<Fault | undefined> {
  if (isPartlyReset) return undefined;
  const isThisHost = (record: NodeRecord): boolean =>
    owner
      ? record.name === owner.node && (record.hostKey === hostKey || record.address === address)
      : record.hostKey === hostKey;
  const faultIn = async (cluster: Cluster): Promise<Fault | undefined> => {
    const record = (await store.stateOf(cluster).nodes()).find(isThisHost);
    return record && stillInUse(cluster, record.name);
  };
  const clusters = (await store.clusters.all()).filter(({ id }) => id === (owner?.clusterId ?? id));
  return (await pMap(clusters, faultIn, { concurrency: 16 })).find(Boolean);
}

function sharedHostFault({ otherInstallations }: HeldHost): Fault | undefined {
  if (otherInstallations.length === 0) return undefined;
  return {
    cause: `It also holds another Kubernetes installation, which a reset would damage: ${otherInstallations.slice(0, 5).join(', ')}.`,
    remedy: 'Remove that installation with its own tool first.',
  };
}

function whose({ owner }: Holdings): string {
  return owner
    ? `node "${owner.node}" of "${owner.cluster}" (id ${owner.clusterId})`
    : 'the remains of a node';
}

/** Finds what a host holds, and lets the run go on only if just that was confirmed. */
export default clusterStep(
  {
    name: 'read-holdings',
    title: 'See what the host holds',
    needsLock: false,
    needs: [may.dial, may.listNodes, may.writePlan, { query: ['CLUSTERS'], put: ['AUDIT#*'] }],
  },
  async (context) => {
    const { run, store } = context;
    const { spec, node } = await hostToReset(context);
    const host = labelOf(node);
    // A name that has passed to another machine has taken its pinned key along, so the old one goes by its address.
    const successor = await context.state.node(node.hostname_override);
    const isReplaced = successor !== undefined && successor.address !== node.address;
    const dialled = isReplaced ? { ...node, hostname_override: node.address } : node;
    const held = await readHoldings(await context.connections(spec).to(dialled));
    if (!held) return { summary: `${host} holds nothing of Keelson's`, isConfirmed: false };

    const fault = (await currentNodeFault(store, held, node.address)) ?? sharedHostFault(held);
    if (fault) throw new PermanentError({ host, ...fault });
    await context.data.putHeldHost(held);
    const summary = `${host} holds ${whose(held.holdings)}`;
    if (run.mark === undefined) return { summary, isConfirmed: false };
    if (run.mark !== held.holdings.mark) {
      throw new PermanentError({
        host,
        cause: 'What it holds is not what was confirmed. It was not touched.',
        remedy: 'Run the command again without --confirm, to see what it holds now.',
      });
    }
    const entry = { action: 'node-reset', by: run.requestedBy, detail: `${summary}; execution ${run.id}` };
    await store.audit.record(run, entry);
    return { summary, isConfirmed: true };
  },
);
