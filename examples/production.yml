# yaml-language-server: $schema=../schema.json
# Survives the loss of any one machine: three control planes behind a virtual IP, with workloads from Git.
cluster_name: shop
kubernetes_version: v1.37.3

nodes:
  - { address: 10.0.0.11, hostname_override: c1, user: ops, role: [etcd, controlplane] }
  - { address: 10.0.0.12, hostname_override: c2, user: ops, role: [etcd, controlplane] }
  - { address: 10.0.0.13, hostname_override: c3, user: ops, role: [etcd, controlplane] }
  - { address: 10.0.0.21, hostname_override: w1, user: ops, role: [worker] }
  - { address: 10.0.0.22, hostname_override: w2, user: ops, role: [worker] }

kube_vip:
  # A free address in the nodes' network, outside any DHCP pool.
  address: 10.0.0.10
  vip_arp: true
  cp_enable: true

# On ports 80 and 443 of both workers.
ingress:
  provider: traefik

monitoring:
  provider: metrics-server

flux:
  platform:
    namespace: platform
    git_repository:
      url: https://git.example.com/platform.git
      repository_ref: { branch: main }
      https_user: flux
      https_key: { env: GIT_TOKEN }
    kustomizations:
      infra: { path: ./infra, prune: true }
      apps: { path: ./apps, prune: true, depends_on: [infra] }
    wait_for_reconciliation: true

services:
  etcd:
    backup_config:
      # Only the recovery key opens these without the home: keep what `keelson snapshot key shop` prints.
      s3backupconfig:
        bucket_name: example-etcd-backups
        access_key: { env: BACKUP_ACCESS_KEY }
        secret_key: { env: BACKUP_SECRET_KEY }

upgrade_strategy:
  drain: true
