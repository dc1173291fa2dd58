# yaml-language-server: $schema=../schema.json
# Three control planes and two workers on a private network, behind a bastion.
cluster_name: production
kubernetes_version: v1.37.3
ssh_key_path: ~/.ssh/production

bastion_host:
  address: bastion.example.com
  port: 2222
  user: jump

nodes:
  - { address: 10.0.0.11, hostname_override: c1, user: ops, role: [etcd, controlplane] }
  - { address: 10.0.0.12, hostname_override: c2, user: ops, role: [etcd, controlplane] }
  - { address: 10.0.0.13, hostname_override: c3, user: ops, role: [etcd, controlplane] }
  - address: 10.0.0.21
    hostname_override: w1
    user: ops
    role: [worker]
    labels:
      topology.kubernetes.io/zone: rack-a
  - address: 10.0.0.22
    hostname_override: w2
    user: ops
    role: [worker]
    labels:
      topology.kubernetes.io/zone: rack-b
    taints:
      - key: example.com/gpu
        value: "true"
        effect: NoSchedule

authentication:
  sans:
    - k8s.example.com

network:
  plugin: builtin
  mtu: 1450

services:
  kube-api:
    service_cluster_ip_range: 10.96.0.0/16
    always_pull_images: true
  kube-controller:
    cluster_cidr: 10.244.0.0/16
  kubelet:
    extra_args:
      max-pods: 200
      system-reserved: cpu=500m,memory=1Gi
  etcd:
    extra_env:
      - GOMAXPROCS=4

upgrade_strategy:
  max_unavailable_worker: 50%
