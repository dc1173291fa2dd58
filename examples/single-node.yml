# yaml-language-server: $schema=../schema.json
# The smallest cluster: one machine with every role, reached with your default SSH key.
cluster_name: solo
nodes:
  - address: 203.0.113.11
    user: ubuntu
    role: [etcd, controlplane, worker]

# To serve Ingresses, keep data on the machine's disk, and have `kubectl top`:
# ingress: { provider: traefik }
# storage: { provider: local-path }
# monitoring: { provider: metrics-server }
