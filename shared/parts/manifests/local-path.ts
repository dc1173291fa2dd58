// Fits Rancher's local-path provisioner to a cluster. Each volume is a folder on the node that first uses it.
import { z } from 'zod';
import type { KubeObject } from '../../base/kube-object.ts';
import { yaml } from '../../base/yaml.ts';
import { DEFAULT_VOLUME_PATH } from '../../spec/blocks/addons.ts';
import type { Spec } from '../../spec/schema.ts';
import type { VersionRow } from '../../spec/version-table.ts';
import { essentialTolerations } from '../addons/placement.ts';
import { parseManifest } from './parse.ts';
import {
  containerOf,
  dataOf,
  find,
  imageFor,
  PRIVILEGED,
  restartOnChange,
  setImages,
  tolerate,
  UNCONFINED,
  workloadOf,
} from './workloads.ts';

const PROVISIONER = 'local-path-provisioner';
const CONFIG = 'local-path-config';
const HELPER = 'helperPod.yaml';

/** It makes and deletes the folders, on whichever node has the volume. Upstream's names its image without a tag. */
function helperPod(spec: Spec, row: VersionRow): KubeObject {
  const image = imageFor(spec, `docker.io/library/busybox:${row.busybox}`, 'local_path_helper');
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'helper-pod' },
    spec: {
      priorityClassName: 'system-node-critical',
      tolerations: [{ operator: 'Exists' }],
      securityContext: UNCONFINED,
      containers: [{ name: 'helper-pod', image, imagePullPolicy: 'IfNotPresent' }],
    },
  };
}

/** The pods that a provisioner among `objects` will start, whose images no other object names. */
export function helperPodsIn(objects: KubeObject[]): KubeObject[] {
  return objects
    .filter(({ kind, metadata }) => kind === 'ConfigMap' && metadata.name === CONFIG)
    .flatMap(({ data }) => z.object({ [HELPER]: z.string() }).safeParse(data).data?.[HELPER] ?? [])
    .flatMap(parseManifest);
}

function fitProvisioner(deployment: KubeObject, config: KubeObject, spec: Spec): void {
  const workload = workloadOf(deployment);
  workload.template.spec.securityContext = {
    runAsNonRoot: true,
    runAsUser: 65_534,
    seccompProfile: { type: 'RuntimeDefault' },
  };
  containerOf(workload, PROVISIONER).securityContext = {
    allowPrivilegeEscalation: false,
    capabilities: { drop: ['ALL'] },
  };
  tolerate(deployment, essentialTolerations(spec));
  restartOnChange(deployment, config);
}

export function patchLocalPath(objects: KubeObject[], spec: Spec, row: VersionRow): KubeObject[] {
  const { path = DEFAULT_VOLUME_PATH, default_class = true } = spec.storage ?? {};
  const config = find(objects, 'ConfigMap', CONFIG);
  const data = dataOf(config);
  data['config.json'] = JSON.stringify({
    nodePathMap: [{ node: 'DEFAULT_PATH_FOR_NON_LISTED_NODES', paths: [path] }],
  });
  data[HELPER] = yaml(helperPod(spec, row));
  // A volume's mode is 777, which would open it to the host's users. A folder that the user chose may hold more.
  if (path === DEFAULT_VOLUME_PATH) data.setup += '\nchmod 700 "$VOL_DIR/.."';

  find(objects, 'Namespace', 'local-path-storage').metadata.labels = PRIVILEGED;
  find(objects, 'StorageClass', 'local-path').metadata.annotations = {
    'storageclass.kubernetes.io/is-default-class': String(default_class),
    // The kubelet gives a hostPath volume neither the pod's fsGroup nor its SELinux label.
    defaultVolumeType: 'local',
  };
  fitProvisioner(find(objects, 'Deployment', PROVISIONER), config, spec);
  setImages(objects, spec, { 'rancher/local-path-provisioner': 'local_path' });
  // Upstream has the ConfigMap last, and a pod that started before it changed would keep the old one.
  return objects.toSorted((a, b) => Number(a.kind === 'Deployment') - Number(b.kind === 'Deployment'));
}
