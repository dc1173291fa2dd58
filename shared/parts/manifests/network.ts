// Fits flannel, canal and Calico to a cluster.

import type { KubeObject } from '../../base/kube-object.ts';
import { firstRangeOf, ipv6RangeOf, prefixLength } from '../../spec/cidr.ts';
import { flannelSettingsOf } from '../../spec/network-settings.ts';
import type { Spec } from '../../spec/schema.ts';
import { essentialTolerations } from '../addons/placement.ts';
import {
  containerOf,
  dataOf,
  find,
  literal,
  place,
  restartOnChange,
  setImages,
  setVariables,
  tolerate,
  UNCONFINED,
  workloadOf,
} from './workloads.ts';

const VXLAN_OVERHEAD = 50;
const NODE_ADDRESS = { valueFrom: { fieldRef: { fieldPath: 'status.hostIP' } } };

function podRangeOf({ services }: Spec): string {
  return services['kube-controller'].cluster_cidr;
}

function flannelConfiguration(spec: Spec): string {
  const { type, port, vni } = flannelSettingsOf(spec) ?? {};
  const { mtu } = spec.network;
  // flannel's MTU is that of the packets that leave the host.
  const backend =
    type === 'vxlan' ? { VNI: vni, Port: port, MTU: mtu && mtu + VXLAN_OVERHEAD } : { ListenPort: port };
  return JSON.stringify({ Network: podRangeOf(spec), Backend: { Type: type, ...backend } }, null, 2);
}

/** By default flannel would follow the default route, which need not lead to the other nodes. */
function flannelInterface(spec: Spec): { name: string } {
  const iface = flannelSettingsOf(spec)?.iface;
  return { name: 'FLANNELD_IFACE', ...(iface ? { value: iface } : NODE_ADDRESS) };
}

function fitAgents(daemonSet: KubeObject, config: KubeObject, spec: Spec, priorityClass?: string): void {
  place(daemonSet, { ...spec.network, tolerations: undefined }, priorityClass);
  restartOnChange(daemonSet, config);
}

function fitControllers(objects: KubeObject[], spec: Spec): void {
  const { tolerations, options } = spec.network;
  const controllers = find(objects, 'Deployment', 'calico-kube-controllers');
  tolerate(controllers, essentialTolerations(spec));
  place(controllers, { tolerations }, options.calico_kube_controllers_priority_class_name);
}

export function patchFlannel(objects: KubeObject[], spec: Spec): KubeObject[] {
  const config = find(objects, 'ConfigMap', 'kube-flannel-cfg');
  dataOf(config)['net-conf.json'] = flannelConfiguration(spec);
  const agents = find(objects, 'DaemonSet', 'kube-flannel-ds');
  setVariables(containerOf(workloadOf(agents), 'kube-flannel'), [flannelInterface(spec)]);
  // Unlike Calico's and canal's, its containers are not privileged.
  workloadOf(agents).template.spec.securityContext = UNCONFINED;
  // A node with etcd alone has a NoExecute taint.
  tolerate(agents, [{ operator: 'Exists', effect: 'NoExecute' }]);
  fitAgents(agents, config, spec, spec.network.options.kube_flannel_priority_class_name);
  setImages(objects, spec, {
    'flannel-io/flannel': 'flannel',
    'flannel-io/flannel-cni-plugin': 'flannel_cni',
  });
  return objects;
}

export function patchCanal(objects: KubeObject[], spec: Spec): KubeObject[] {
  const config = find(objects, 'ConfigMap', 'canal-config');
  Object.assign(dataOf(config), {
    'net-conf.json': flannelConfiguration(spec),
    veth_mtu: String(spec.network.mtu ?? 0),
  });
  const agents = find(objects, 'DaemonSet', 'canal');
  setVariables(containerOf(workloadOf(agents), 'kube-flannel'), [flannelInterface(spec)]);
  fitAgents(agents, config, spec, spec.network.options.canal_priority_class_name);
  fitControllers(objects, spec);
  setImages(objects, spec, {
    'calico/node': 'canal_node',
    'calico/cni': 'canal_cni',
    'calico/kube-controllers': 'canal_controllers',
    'flannel/flannel': 'canal_flannel',
  });
  return objects;
}

export function patchCalico(objects: KubeObject[], spec: Spec): KubeObject[] {
  const config = find(objects, 'ConfigMap', 'calico-config');
  const data = dataOf(config);
  const [ipv4, ipv6] = [firstRangeOf(podRangeOf(spec)), ipv6RangeOf(podRangeOf(spec))];
  data.veth_mtu = String(spec.network.mtu ?? 0);
  if (ipv6) {
    // It holds placeholders, and so is not JSON yet.
    data.cni_network_config = (data.cni_network_config ?? '').replace(
      '"type": "calico-ipam"',
      '$&, "assign_ipv4": "true", "assign_ipv6": "true"',
    );
  }
  const agents = find(objects, 'DaemonSet', 'calico-node');
  const variables = {
    CALICO_IPV4POOL_CIDR: ipv4,
    CALICO_IPV4POOL_BLOCK_SIZE: String(Math.max(26, prefixLength(ipv4))),
    IP_AUTODETECTION_METHOD: 'kubernetes-internal-ip',
    ...(ipv6 && {
      CALICO_IPV6POOL_CIDR: ipv6,
      CALICO_IPV6POOL_BLOCK_SIZE: String(Math.max(122, prefixLength(ipv6))),
      // Addresses in fc00::/7 are not routed outside.
      CALICO_IPV6POOL_NAT_OUTGOING: String(/^f[cd][0-9a-f]{2}:/i.test(ipv6)),
      IP6: 'autodetect',
      FELIX_IPV6SUPPORT: 'true',
    }),
  };
  setVariables(containerOf(workloadOf(agents), 'calico-node'), literal(variables));
  fitAgents(agents, config, spec, spec.network.options.calico_node_priority_class_name);
  fitControllers(objects, spec);
  setImages(objects, spec, {
    'calico/node': 'calico_node',
    'calico/cni': 'calico_cni',
    'calico/kube-controllers': 'calico_controllers',
  });
  return objects;
}
