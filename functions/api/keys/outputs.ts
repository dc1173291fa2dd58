import { yaml } from '../../../shared/base/yaml.ts';
import type { Outputs } from '../../../shared/contract/cluster.ts';
import { renderKubeconfig } from '../../../shared/kube/kubeconfig.ts';
import { isExported } from '../../../shared/model/lifecycle.ts';
import { isOffered, objectsOf } from '../../../shared/model/manifests.ts';
import { agentStatus } from '../../../shared/parts/agent/status.ts';
import { repositoryPublicKeys } from '../../../shared/parts/flux/reports.ts';
import { containersOf } from '../../../shared/parts/manifests/workloads.ts';
import { trustBundle } from '../../../shared/pki/cluster-keys.ts';
import { isServer } from '../../../shared/plan/guards.ts';
import type { Role, Spec } from '../../../shared/spec/schema.ts';
import { maskSecrets } from '../../../shared/spec/secrets.ts';
import type { ClusterState } from '../../../shared/store/cluster-state.ts';
import { present } from '../../runtime/services.ts';
import { requireCluster } from '../clusters/lookup.ts';
import type { Handlers } from '../handler.ts';
import { type Access, issueAccess } from './credentials.ts';

async function certificatesOf(
  state: ClusterState,
  spec: Spec,
): Promise<NonNullable<Outputs['certificates']>> {
  const keys = present(await state.keys(), "The cluster's key set");
  const authorities = [
    { id: 'kube-ca', certificate: trustBundle(keys, 'kubernetes') },
    { id: 'kube-etcd-ca', certificate: trustBundle(keys, 'etcd') },
    { id: 'kube-apiserver-requestheader-ca', certificate: trustBundle(keys, 'frontProxy') },
  ];
  // A thousand workers' would outgrow a response.
  const ofServers = spec.nodes.filter(isServer).map(async ({ hostname_override: node }) =>
    Object.entries(await state.certificates(node)).map(([name, { certificate }]) => ({
      id: `${node}/${name}`,
      certificate,
    })),
  );
  return [...authorities, ...(await Promise.all(ofServers)).flat()];
}

async function rkeOutputs(state: ClusterState, spec: Spec): Promise<Partial<Outputs>> {
  const [certificates, records] = await Promise.all([certificatesOf(state, spec), state.nodes()]);
  const rkeConfig = maskSecrets(spec);
  const bundle = certificates.map(({ id, certificate }) => [id, { certificatePEM: certificate }]);
  return {
    certificates,
    inactiveHosts: records
      .filter((node) => node.state !== 'Ready')
      .map(({ address, name }) => ({ address, nodeName: name })),
    rkeClusterYaml: yaml(rkeConfig),
    rkeState: JSON.stringify({ desiredState: { rkeConfig, certificatesBundle: Object.fromEntries(bundle) } }),
  };
}

async function builtOutputs(state: ClusterState, { options, generation }: Access): Promise<Outputs> {
  const { spec, release, manifests = [] } = generation;
  const kubeconfig = yaml(renderKubeconfig(options));
  const addonImages = containersOf(objectsOf(manifests.filter(isOffered))).map(({ name, image }) => [
    name,
    image,
  ]);
  const hostsWith = (role: Role): Outputs['etcdHosts'] =>
    spec.nodes
      .filter((node) => node.role.includes(role))
      .map((node) => ({ address: node.address, nodeName: node.hostname_override }));
  return {
    apiServerUrl: options.server,
    caCrt: options.ca,
    clientCert: options.credentials.certificate,
    clientKey: options.credentials.key,
    kubeAdminUser: options.user,
    kubeConfigYaml: kubeconfig,
    internalKubeConfigYaml: kubeconfig,
    clusterCidr: spec.services['kube-controller'].cluster_cidr,
    clusterDomain: spec.services.kubelet.cluster_domain,
    clusterDnsServer: spec.services.kubelet.cluster_dns_server,
    etcdHosts: hostsWith('etcd'),
    controlPlaneHosts: hostsWith('controlplane'),
    workerHosts: hostsWith('worker'),
    runningSystemImages: { ...Object.fromEntries(addonImages), ...release.images },
    ...(await rkeOutputs(state, spec)),
  };
}

/** What only the cluster's builder knows is empty. */
function linkedOutputs({ connection }: Spec): Outputs {
  return {
    apiServerUrl: connection?.host ?? '',
    caCrt: connection?.cluster_ca_certificate ?? '',
    clientCert: '',
    clientKey: '',
    kubeAdminUser: '',
    kubeConfigYaml: '',
    clusterCidr: '',
    clusterDomain: '',
    clusterDnsServer: '',
    etcdHosts: [],
    controlPlaneHosts: [],
    workerHosts: [],
    runningSystemImages: {},
  };
}

export const outputHandlers = {
  async outputs(call) {
    const { store, params } = call;
    const cluster = await requireCluster(store, params.name);
    const state = store.stateOf(cluster);
    const request = { action: 'outputs', role: 'admin' } as const;
    const outputs =
      cluster.linked && !isExported(cluster)
        ? linkedOutputs(present(await state.generation(), 'The spec').spec)
        : await builtOutputs(state, await issueAccess(call, cluster.name, request));
    const agent = await agentStatus(store, cluster);
    return {
      id: cluster.id,
      agentNamespace: agent?.namespace,
      agentRuntimeId: agent?.runtimeId,
      agentExternallyManaged: agent?.externallyManaged,
      lastHeartbeat: agent?.lastHeartbeat,
      repositoryPublicKeys: await repositoryPublicKeys(state),
      ...outputs,
    };
  },
} satisfies Partial<Handlers>;
