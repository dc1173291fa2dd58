# yaml-language-server: $schema=../schema.json
# Three control planes that share one address for the API, and announce LoadBalancer Services.
cluster_name: edge
kubernetes_version: v1.37.3

nodes:
  - { address: 10.0.0.11, hostname_override: c1, user: ops, role: [etcd, controlplane, worker] }
  - { address: 10.0.0.12, hostname_override: c2, user: ops, role: [etcd, controlplane, worker] }
  - address: 10.0.0.13
    hostname_override: c3
    user: ops
    role: [etcd, controlplane, worker]
    kube_vip:
      vip_interface: bond0

kube_vip:
  # A free address in the nodes' network, outside any DHCP pool.
  address: 10.0.0.10
  vip_arp: true
  cp_enable: true
  svc_enable: true
