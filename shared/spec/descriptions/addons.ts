import { under } from './group.ts';

const PRIORITY = 'The PriorityClass of those pods.';
const PLACED = ['network', 'dns', 'ingress', 'monitoring'];

export const ADDONS = [
  ...under('', {
    network: 'The pod network.',
    dns: "The cluster's DNS.",
    ingress: 'An ingress controller, which is installed only if `provider` names it.',
    storage: "A StorageClass on the nodes' own disks, which is installed only if `provider` names it.",
    monitoring: 'metrics-server, which is installed only if `provider` names it.',
    cloud_provider:
      "Runs kubelets with an external cloud provider, and writes that provider's configuration to a Secret.",
    addons: 'Manifests of your own, as text.',
    addons_include: 'Manifests of your own, as URLs or as paths relative to the spec.',
    addon_job_timeout:
      'Seconds that an object may wait for a kind, a namespace or a webhook; by default 300.',
  }),
  ...under(PLACED, { tolerations: 'A list of Kubernetes tolerations for its pods.' }),
  ...under([...PLACED, 'dns.nodelocal'], {
    node_selector: 'The labels of the nodes that its pods run on.',
    update_strategy: 'How its pods are replaced.',
    'update_strategy.strategy': "The type of the workload's strategy.",
    'update_strategy.rolling_update': 'The limits of a rolling update.',
    'update_strategy.rolling_update.max_unavailable update_strategy.rolling_update.max_surge':
      'A number of pods, or a percentage.',
  }),
  ...under('network', {
    plugin:
      'By default `builtin`, which is VXLAN with NetworkPolicy. With `none`, you install one. It cannot change.',
    enforce_policy: 'With `false`, the built-in network ignores NetworkPolicy, and runs no enforcer.',
    probe:
      'With `false`, no probe pod runs on the nodes, and health checks try neither the pod network nor DNS.',
    mtu: "Of a pod's interface. The built-in network's default fits the node with the smallest MTU.",
    options: "The plugins' own settings.",
    'canal_network_provider flannel_network_provider': 'Another place for the interface in `options`.',
    'canal_network_provider.iface flannel_network_provider.iface options.flannel_iface options.canal_iface':
      'The interface between nodes; by default that of `internal_address`.',
  }),
  ...under('network.options', {
    'flannel_backend_type canal_flannel_backend_type': '`vxlan`, the default, or `host-gw` or `wireguard`.',
    'flannel_backend_port canal_flannel_backend_port': 'The UDP port; by default 8472.',
    'flannel_backend_vni canal_flannel_backend_vni': 'The VXLAN id; by default 1.',
    'kube_flannel_priority_class_name canal_priority_class_name': PRIORITY,
    'calico_node_priority_class_name calico_kube_controllers_priority_class_name': PRIORITY,
    vxlan_port: 'The UDP port of the built-in network.',
    vxlan_id: 'The VXLAN id of the built-in network.',
  }),
  ...under('dns', {
    provider: 'With `none`, you install one.',
    upstreamnameservers: 'Where CoreDNS forwards to.',
    reversecidrs: 'The ranges that it answers reverse lookups for; by default all.',
    stubdomains: 'A map from a domain to its own servers.',
    options: "CoreDNS's own settings.",
    'options.coredns_priority_class_name nodelocal.node_local_dns_priority_class_name': PRIORITY,
    linear_autoscaler_params: "Has CoreDNS's replicas follow the spec's nodes. Without it there are two.",
    nodelocal: 'A DNS cache on each node.',
    'nodelocal.ip_address': 'The link-local address that it listens on.',
  }),
  ...under('dns.linear_autoscaler_params', {
    nodes_per_replica: 'By default 4.',
    min: 'The fewest replicas.',
    max: 'The most replicas.',
    prevent_single_point_failure: 'At least two replicas where there is room, unless this is `false`.',
  }),
  ...under('ingress', {
    provider: 'The controller to install. `nginx` is ingress-nginx, which is retired.',
    options: "ingress-nginx's ConfigMap.",
    extra_args: "The controller's flags by name.",
    'extra_envs extra_volumes extra_volume_mounts': 'A list for its pod, as Kubernetes writes it.',
    dns_policy: "Its pod's DNS policy.",
    network_mode: 'By default `hostPort`. `none` gives a NodePort Service.',
    http_port: 'On the hosts; by default 80.',
    https_port: 'On the hosts; by default 443.',
    default_backend: 'With ingress-nginx, a separate pod answers for unknown hosts.',
    default_ingress_class: 'It is the default class, unless this is `false`.',
    'default_http_backend_priority_class_name nginx_ingress_controller_priority_class_name': PRIORITY,
  }),
  ...under('monitoring', {
    provider: 'The server to install.',
    options: 'Its flags by name.',
    replicas: 'Its number of pods.',
    metrics_server_priority_class_name: PRIORITY,
  }),
  ...under('storage', {
    provider: 'The provisioner to install.',
    path: 'The folder on each node that holds new volumes; by default `/opt/local-path-provisioner`.',
    default_class: 'It is the default class, unless this is `false`.',
  }),
  ...under('system_images', {
    traefik: 'For `ingress.provider: traefik`.',
    local_path: 'The local-path provisioner.',
    local_path_helper: "Makes and deletes the local-path provisioner's folders. It needs a shell.",
  }),
  ...under('cloud_provider', {
    name: 'Such as `aws` or `external`.',
    'awsCloudProvider azureCloudProvider openstackCloudProvider vsphereCloudProvider':
      "The provider's configuration, in the names of its own file.",
    'harvesterCloudProvider customCloudProvider': "The provider's configuration, which is passed on as text.",
  }),
];
