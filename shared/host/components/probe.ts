import { yaml } from '../../base/yaml.ts';
import { PROBE_LABELS } from '../../spec/probe.ts';
import { type Component, type RenderInput, staticPodPath } from './component.ts';

const NOBODY = 65_535;

/** It runs the sandbox's own image, so nothing is pulled. A static pod, unlike a DaemonSet's, stands in no drain's way. */
export function renderProbe({ release }: RenderInput): Component {
  const name = 'keelson-probe';
  const container = {
    name,
    image: release.images.pause,
    imagePullPolicy: 'IfNotPresent',
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
    },
  };
  const pod = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, namespace: 'kube-system', labels: PROBE_LABELS },
    spec: {
      priorityClassName: 'system-node-critical',
      priority: 2_000_001_000,
      terminationGracePeriodSeconds: 1,
      enableServiceLinks: false,
      securityContext: {
        runAsNonRoot: true,
        runAsUser: NOBODY,
        runAsGroup: NOBODY,
        seccompProfile: { type: 'RuntimeDefault' },
      },
      containers: [container],
    },
  };
  const files = [{ path: staticPodPath(name), mode: '600', content: yaml(pod), isPassive: true }];
  return { name, phase: 'node', isUnit: false, ports: [], files };
}
