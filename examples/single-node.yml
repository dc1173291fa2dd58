# yaml-language-server: $schema=../schema.json
# The smallest cluster: one machine with every role, reached with your default SSH key.
cluster_name: solo
nodes:
  - address: 203.0.113.11
    user: ubuntu
    role: [etcd, controlplane, worker]
