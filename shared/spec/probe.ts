// The idle pod on each node, from inside which the pod network is tried.

import type { KubeObject } from '../base/kube-object.ts';
import type { Spec } from './schema.ts';

export const PROBE_LABELS = { 'k8s-app': 'keelson-probe' };

export function probesNetwork({ network }: Spec): boolean {
  return network.probe !== false;
}

/** A default of denial in kube-system would otherwise look like a broken network. Nothing listens in the pod. */
export const PROBE_POLICY: KubeObject = {
  apiVersion: 'networking.k8s.io/v1',
  kind: 'NetworkPolicy',
  metadata: { name: 'keelson-probe', namespace: 'kube-system' },
  spec: {
    podSelector: { matchLabels: PROBE_LABELS },
    policyTypes: ['Ingress', 'Egress'],
    ingress: [{}],
    egress: [{}],
  },
};
