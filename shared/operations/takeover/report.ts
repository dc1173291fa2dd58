// What the report of a takeover says, beyond the plan.
import { someOf } from '../../contract/plan-text.ts';
import type { Inheritance } from '../../contract/takeover.ts';
import { hasExternalEtcd, type Spec } from '../../spec/schema.ts';
import type { PodSurvey } from './pods.ts';

const MAX_PODS_NAMED = 10;

export function keptNotes(inheritance: Inheritance): string[] {
  const { kubernetesVersion, issuer, encryption } = inheritance;
  return [
    `Kept: Kubernetes ${kubernetesVersion}, both CAs, the service-account key and its issuer "${issuer}", the ranges${encryption ? ' and the encryption keys' : ''}.`,
    "RKE's network plugin, DNS, ingress and metrics run on as they are. Keelson neither repairs nor upgrades them.",
    "As under RKE, etcd accepts every certificate from the cluster's CA. 'keelson rotate ca' gives it its own.",
    ...(encryption ? [] : ["Secrets stay unencrypted until 'keelson rotate encryption-key'."]),
  ];
}

export function inPlaceNotes(spec: Spec, pods: PodSurvey | undefined): string[] {
  const naming = (names: string[] = [], note: string): string[] =>
    names.length > 0 ? [`${note}: ${someOf(names, MAX_PODS_NAMED)}.`] : [];
  return [
    `Each node's pods ${spec.upgrade_strategy.drain ? 'are drained, or else ' : ''}start again under containerd, which pulls their images anew. It knows only the logins and mirrors of the spec, not Docker's.`,
    "Until a node has moved, 'kubectl logs' and 'exec' may not reach it. Do not run 'rke up' from now on.",
    ...(hasExternalEtcd(spec)
      ? ['Keelson takes no snapshot of an external etcd. Save one yourself first.']
      : []),
    ...naming(
      pods?.usingDocker,
      "These pods mount Docker's socket or data, where they will find no other pods",
    ),
    ...naming(pods?.withLocalImages, 'These pods never pull their images, and will not start'),
    ...naming(pods?.unready, 'These pods are not ready now, and are not waited for'),
  ];
}

export function snapshotNotes({ nodes }: Inheritance, spec: Spec): string[] {
  const gone = nodes.filter(({ name }) => !spec.nodes.some((node) => node.hostname_override === name));
  return [
    "Every workload of the snapshot starts on these hosts. Stop the old ones first, or it runs twice. Data on the old hosts' disks does not move.",
    'Old kubeconfigs work once their address leads to a new control plane, and is one of its own or in authentication.sans.',
    ...(gone.length > 0
      ? [`Nodes that the spec does not name are forgotten: ${gone.length} of ${nodes.length}.`]
      : []),
  ];
}
