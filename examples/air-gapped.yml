# yaml-language-server: $schema=../schema.json
# Hosts without internet access: binaries come from a mirror, and images from a private registry.
# `keelson artifacts --output FOLDER` downloads the former, and lists the latter.
# The secrets are references, so this file can live in Git.
cluster_name: edge-1
kubernetes_version: v1.37.3
ssh_key: { env: EDGE_SSH_KEY }

nodes:
  - address: 192.0.2.11
    user: ops
    role: [etcd, controlplane, worker]
  - address: 192.0.2.12
    user: ops
    role: [worker]

artifacts:
  mirror: https://mirror.example.com/keelson

private_registries:
  - url: registry.example.com:5000
    user: edge
    password: { env: REGISTRY_PASSWORD }
    is_default: true

trusted_ca: { file: ./company-ca.pem }

# Volumes are folders on the nodes. The mirror and the registry hold what these need, too.
storage:
  provider: local-path
  path: /srv/volumes
ingress:
  provider: traefik

dns:
  upstreamnameservers: [192.0.2.53]
