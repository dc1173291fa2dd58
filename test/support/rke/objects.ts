// What RKE leaves in the cluster: marks on the nodes, its add-on and a copy of its state.
import { stringify } from 'yaml';
import type { Lab } from '../../../infra/lab/index.ts';
import { corednsObjects } from './coredns.ts';
import type { Kubectl } from './hosts.ts';
import type { RkeNode } from './nodes.ts';
import { JOB_DEPLOYER } from './rbac.ts';
import type { RkeState } from './state.ts';

const ROLE = 'node-role.kubernetes.io';
const ADDON = 'rke-coredns-addon';
const namespace = 'kube-system';

export const ADDON_JOB = `${ADDON}-deploy-job`;

export function send(kubectl: Kubectl, verb: 'apply' | 'create', items: object[]): Promise<string> {
  return kubectl(
    [verb, '--validate=false', '-f', '-'],
    JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
  );
}

export async function markNode(kubectl: Kubectl, { name, address, roles }: RkeNode): Promise<void> {
  const metadata = {
    labels: Object.fromEntries(roles.map((role) => [`${ROLE}/${role}`, 'true'])),
    annotations: { 'rke.cattle.io/external-ip': address, 'rke.cattle.io/internal-ip': address },
  };
  await kubectl(['patch', 'node', name, '--patch', JSON.stringify({ metadata })]);
  // kubelet has registered with the control plane's taint.
  if (roles.includes('etcd') && !roles.includes('worker')) {
    await kubectl(['taint', 'node', name, '--overwrite', `${ROLE}/etcd=true:NoExecute`]);
  }
}

/** It only completes: no image here has kubectl, so the add-on is applied from outside. */
function deployJob(image: string, nodeName: string): object {
  const spec = {
    nodeName,
    hostNetwork: true,
    serviceAccountName: JOB_DEPLOYER.name,
    restartPolicy: 'Never',
    tolerations: [{ operator: 'Exists' }],
    containers: [
      {
        name: `${ADDON}-pod`,
        image,
        command: ['true'],
        volumeMounts: [{ name: 'config-volume', mountPath: '/etc/config' }],
      },
    ],
    volumes: [
      { name: 'config-volume', configMap: { name: ADDON, items: [{ key: ADDON, path: `${ADDON}.yaml` }] } },
    ],
  };
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: ADDON_JOB, namespace },
    spec: { backoffLimit: 10, template: { metadata: { name: 'rke-deploy' }, spec } },
  };
}

export async function deployAddon(kubectl: Kubectl, { images }: Lab, controlPlane: RkeNode): Promise<void> {
  const objects = corednsObjects(images.coredns);
  const manifest = objects
    .map((object) => `---\n${stringify(object, { aliasDuplicateObjects: false })}`)
    .join('');
  await send(kubectl, 'create', [
    {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: ADDON, namespace },
      data: { [ADDON]: manifest },
    },
    deployJob(images.busybox, controlPlane.name),
  ]);
  await send(kubectl, 'apply', objects);
}

export async function storeState(kubectl: Kubectl, state: RkeState): Promise<void> {
  const name = 'full-cluster-state';
  const stringData = { [name]: JSON.stringify(state) };
  await send(kubectl, 'create', [
    { apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace }, stringData },
  ]);
}
