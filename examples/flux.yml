# yaml-language-server: $schema=../schema.json
# A cluster that keeps itself in step with Git. docs/guides/flux.md describes each field.
cluster_name: edge-1
nodes:
  - { address: 203.0.113.11, user: ops, role: [etcd, controlplane, worker] }

flux:
  # The platform's repository, which may create anything.
  platform:
    namespace: platform
    git_repository:
      url: https://git.example.com/platform.git
      repository_ref: { branch: main }
      https_user: flux
      https_key: { env: GIT_TOKEN }
      sync_interval_in_seconds: 60
    kustomizations:
      infra: { path: ./infra, prune: true }
      web:
        path: ./web
        depends_on: [infra]
        prune: true
        post_build:
          substitute: { region: north }
    wait_for_reconciliation: true

  # A team's repository, confined to its namespace. Keelson generates the deploy key.
  shop:
    scope: namespace
    namespace: shop
    git_repository:
      url: git@git.example.com:shop/deploy.git
      repository_ref: { semver: 2.x }
      ssh_known_hosts: { file: ./known_hosts }
    kustomizations:
      app: { path: ./production, prune: true }

extensions:
  metrics:
    chart: { repository: "https://charts.example.com", name: metrics-agent }
    major_version: 3
    scope:
      cluster: { release_namespace: monitoring }
    configuration_settings:
      replicaCount: 2
      remote.url: https://metrics.example.com
    configuration_protected_settings:
      remote.token: { env: METRICS_TOKEN }
