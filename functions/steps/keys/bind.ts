import { type Fault, PermanentError, refuse } from '../../../shared/base/errors.ts';
import { describeRole } from '../../../shared/contract/kubeconfig.ts';
import { listed } from '../../../shared/contract/plan-text.ts';
import type { KubeClient } from '../../../shared/kube/client.ts';
import type { LiveObject } from '../../../shared/kube/owned.ts';
import { type Binding, unbound } from '../../../shared/model/binding.ts';
import type { Cluster } from '../../../shared/model/cluster.ts';
import { standingFaults } from '../../../shared/model/lifecycle.ts';
import { applyAddonChanges } from '../../../shared/parts/addons/addons.ts';
import {
  confinementOf,
  issuedChanges,
  listNamespaces,
  NAMESPACES,
} from '../../../shared/parts/addons/people.ts';
import { POD_SECURITY_LEVEL, whyNotConfinable } from '../../../shared/spec/admission.ts';
import type { Spec } from '../../../shared/spec/schema.ts';
import * as may from '../../runtime/may.ts';
import { present } from '../../runtime/services.ts';
import { clusterStep } from '../../runtime/step.ts';
import type { StepContext } from '../../runtime/step-context.ts';

/** They are kept in the cluster's item, which every list and check reads. */
const MAX_BINDINGS = 300;

async function faultIn(kube: KubeClient, spec: Spec, binding: Binding, live?: LiveObject): Promise<Fault[]> {
  const { role, namespace } = binding;
  if (!namespace) return [];
  if (!live || live.metadata.deletionTimestamp)
    return [{ cause: `The cluster has no namespace "${namespace}".`, remedy: 'Have it created first.' }];
  const obstacle = role !== 'view' && whyNotConfinable(spec, namespace);
  if (obstacle) return [{ cause: obstacle, remedy: 'Ask for the role view there.' }];

  const labels = confinementOf(spec, binding, live);
  const warnings = labels
    ? await kube.warningsFor(`${NAMESPACES}/${namespace}`, { metadata: { labels } })
    : [];
  if (warnings.length === 0) return [];
  const cause = `Whoever may write in "${namespace}" could take over a node, and the Pod Security level that prevents it would refuse pods that run there.`;
  return [
    {
      cause: [cause, ...listed(warnings, 5).map((warning) => `    ${warning}`)].join('\n'),
      remedy: `Correct them, or have an administrator choose the namespace's label ${POD_SECURITY_LEVEL}.`,
    },
  ];
}

/** At the limit, those of namespaces that are gone make room. */
function withAdded(
  { bindings = [] }: Cluster,
  added: Binding[],
  namespaces: Map<string, LiveObject>,
): Binding[] {
  const all = [...bindings, ...unbound(added, bindings)];
  const kept = all.filter(
    ({ namespace }) => all.length <= MAX_BINDINGS || !namespace || namespaces.has(namespace),
  );
  if (kept.length <= MAX_BINDINGS) return kept;
  throw new PermanentError({
    cause: `Keelson keeps at most ${MAX_BINDINGS} bindings of a role to a namespace in one cluster.`,
    remedy: 'Give more people their access through authentication.oidc.',
  });
}

async function keep(
  { store, cluster }: StepContext,
  added: Binding[],
  namespaces: Map<string, LiveObject>,
): Promise<void> {
  let latest: Cluster | undefined = cluster;
  while (latest?.id === cluster.id) {
    if (await store.clusters.steer(latest, { bindings: withAdded(latest, added, namespaces) })) return;
    latest = await store.clusters.get(cluster.name);
  }
}

/** Makes the bindings that a new kubeconfig needs. It takes no lock, and mends nothing else, so that anyone may cause it. */
export default clusterStep(
  { name: 'bind', title: 'Bind role', needsLock: false, needs: [may.dial, may.readKeys, may.updateCluster] },
  async (context) => {
    const { cluster, run } = context;
    refuse(standingFaults(cluster, run));
    const bindings = present(run.bindings, 'The list of bindings');
    const [{ spec }, kube] = await Promise.all([context.generation(), context.kube()]);
    const namespaces = await listNamespaces(kube);
    const faults = bindings.map((binding) =>
      faultIn(kube, spec, binding, namespaces.get(binding.namespace ?? '')),
    );
    refuse((await Promise.all(faults)).flat());
    // For its limit, before anything is written.
    withAdded(cluster, bindings, namespaces);

    await applyAddonChanges(kube, issuedChanges(spec, bindings, namespaces));
    await keep(context, bindings, namespaces);
    const described = bindings.map((binding) => {
      const isConfined = binding.namespace && confinementOf(spec, binding, namespaces.get(binding.namespace));
      const place = describeRole(binding.role, binding.namespace ? [binding.namespace] : undefined);
      return isConfined ? `${place}, which now enforces the baseline level of Pod Security` : place;
    });
    return { summary: described.join('; ') };
  },
);
