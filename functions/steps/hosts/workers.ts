import { PermanentError } from '../../../shared/base/errors.ts';
import { type Change, NODE_OBJECT } from '../../../shared/contract/plan.ts';
import type { ComponentName } from '../../../shared/host/components/component.ts';
import { tagged } from '../../../shared/host/jobs.ts';
import { isKubeletBusy } from '../../../shared/host/progress.ts';
import { cordon, uncordon } from '../../../shared/kube/cordon.ts';
import { drain, moveOff } from '../../../shared/kube/drain.ts';
import { isEvictedBy, withoutObjections } from '../../../shared/kube/evictions.ts';
import { kubeNodeSchema, newEvictingTaints, taintsOf } from '../../../shared/kube/node-metadata.ts';
import { awaitNodeBack, awaitRegistration, ensureNode, NODES } from '../../../shared/kube/nodes.ts';
import { awaitPods } from '../../../shared/operations/takeover/pods.ts';
import { appliesManifests } from '../../../shared/parts/manifests/apply.ts';
import { interruptsPods, isDrained, leavesDocker } from '../../../shared/plan/drains.ts';
import { bringsNetwork, usesBuiltinNetwork } from '../../../shared/spec/network-settings.ts';
import type { NodeSpec, Spec } from '../../../shared/spec/schema.ts';
import { labelOf } from '../../../shared/ssh/connections.ts';
import * as may from '../../runtime/may.ts';
import { rebootLegs } from '../../runtime/reboot.ts';
import type { StepContext } from '../../runtime/step-context.ts';
import { provisionStep } from './provision-step.ts';

const PODS_TIMEOUT_MS = 300_000;

function starts(changes: Change[], unit: ComponentName): boolean {
  return changes.some(({ subject, action }) => subject === unit && action !== 'update');
}

/** A registry that only Docker could reach would otherwise take down one node after another. */
async function requirePodsBack(context: StepContext, node: NodeSpec, sinceMs: number): Promise<void> {
  const missing = await awaitPods(await context.kube(), {
    node: node.hostname_override,
    sinceMs,
    timeoutMs: PODS_TIMEOUT_MS,
    excused: (await context.plan()).unreadyPods,
  });
  if (!missing) return;
  throw new PermanentError({
    host: labelOf(node),
    cause: `These pods did not come back under containerd, so the takeover went no further: ${missing}.`,
    remedy: `Mend them or the spec, and run it again, which no longer waits for them. Or go back with 'keelson takeover --undo ${context.cluster.name}'.`,
  });
}

async function isNodeDeferred(context: StepContext, { hostname_override: name }: NodeSpec): Promise<boolean> {
  const { deferred = [] } = context.run.repair ? await context.plan() : {};
  return deferred.some(({ host, subject }) => host === name && subject === NODE_OBJECT);
}

/** A NoExecute taint knows no disruption budget, so the pods that it would delete are evicted before it is set. */
async function evictForTaints(context: StepContext, node: NodeSpec): Promise<void> {
  if (context.isRestore || !taintsOf(node).some(({ effect }) => effect === 'NoExecute')) return;
  if (await isNodeDeferred(context, node)) return;
  const kube = await context.kube();
  const taints = newEvictingTaints(
    node,
    await kube.get(`${NODES}/${node.hostname_override}`, kubeNodeSchema),
  );
  if (taints.length === 0) return;
  const options = withoutObjections((await context.generation()).spec.upgrade_strategy.node_drain_input);
  await moveOff(kube, node, options, context.run.id, (pod) => isEvictedBy(taints, pod));
}

async function updateNode(context: StepContext, node: NodeSpec): Promise<void> {
  if (!(await isNodeDeferred(context, node))) await ensureNode(await context.kube(), node);
}

/** A node that is excused from the gates is left to the patch that follows the upgrade. */
async function isPatchedToo(context: StepContext, spec: Spec, node: NodeSpec): Promise<boolean> {
  if (!context.run.upgrade?.patches) return false;
  return (
    !spec.upgrade_strategy.gates || ((await context.plan()).gated ?? []).includes(node.hostname_override)
  );
}

/** Every host is a node, whatever its roles. A new one is left to Verify; one that served must be back first. */
export default provisionStep(
  {
    name: 'workers',
    title: 'Provision worker',
    needs: [may.provision],
  },
  'node',
  {
    async before(context, node, { changes, facts }) {
      // Before the kubelet restarts, since no pod is waited for on a node that is not Ready.
      await evictForTaints(context, node);
      // The enforcer cannot start without the Node, and only a kubelet that starts registers a deleted one again.
      if (starts(changes, 'keelson-policy') && !starts(changes, 'kubelet')) await updateNode(context, node);
      // A repair or a restore moves no pod for a restart.
      if (!interruptsPods(changes) || context.run.repair || context.isRestore) return;
      const [kube, generation] = await Promise.all([context.kube(), context.generation()]);
      if (isDrained(generation, node, facts))
        await drain(kube, node, generation.spec.upgrade_strategy.node_drain_input, context.run.id);
      else await cordon(kube, node.hostname_override, context.run.id);
    },

    async after(context, node, { wasNode, changes, output }) {
      const kube = await context.kube();
      const hasStarted = starts(changes, 'kubelet');
      const startedAtMs = Number(tagged(output, 'started')[0]) * 1000;
      const { spec, manifests } = await context.generation();
      const isBusy = async (): Promise<boolean> => isKubeletBusy(await context.connections(spec).to(node));
      if (hasStarted) await awaitRegistration(kube, node, isBusy);
      await updateNode(context, node);
      // A restored Node object says Ready whatever has become of its host.
      if (wasNode || context.isRestore) {
        // A network plugin is installed, or mended, only after the workers.
        const comesLater = !usesBuiltinNetwork(spec) && appliesManifests(await context.plan(), manifests);
        await awaitNodeBack(kube, node, {
          kubeletRestartedAtMs: hasStarted ? startedAtMs : undefined,
          expectsNetwork: bringsNetwork(spec) && !comesLater,
          isBusy,
        });
      }
      if (leavesDocker(changes)) await requirePodsBack(context, node, startedAtMs);
      if (!(await isPatchedToo(context, spec, node))) await uncordon(kube, node.hostname_override);
    },

    legs: async (context, spec, node) =>
      (await isPatchedToo(context, spec, node)) ? rebootLegs(context, spec, node, 'patch') : [],
  },
);
