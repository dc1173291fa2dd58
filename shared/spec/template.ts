import { clusterNameSchema } from './schema.ts';
import { DEFAULT_KUBERNETES_VERSION } from './version-table.ts';

/** It is kept beside the spec, so that an editor finds it offline and in anyone's clone. */
export const SCHEMA_FILE = 'keelson.schema.json';
export const SCHEMA_LINES = `# yaml-language-server: $schema=./${SCHEMA_FILE}
# After upgrading Keelson, refresh that file with "keelson init -f ${SCHEMA_FILE}".
`;

/** The file that `keelson init` writes. Throws if `name` is not a cluster name. */
export function starterSpec(name: string): string {
  return `# Check this file with "keelson validate", preview with "keelson plan", and build with "keelson up".
cluster_name: "${clusterNameSchema.parse(name)}"
kubernetes_version: ${DEFAULT_KUBERNETES_VERSION}

# By default the first of ~/.ssh/id_rsa, id_ed25519 and id_ecdsa.
# ssh_key_path: ~/.ssh/cluster
# ssh_key_passphrase: {env: SSH_KEY_PASSPHRASE}

# Replace these addresses with your Linux machines. The user is root, or has sudo without a password.
# To survive the loss of a machine, give three nodes the etcd and controlplane roles.
nodes:
  - address: 203.0.113.11
    user: ubuntu
    role: [etcd, controlplane, worker]
    # internal_address: 10.0.0.11   # if the nodes reach each other on another network
    # hostname_override: node-1     # the node's name, by default its address
  - address: 203.0.113.12
    user: ubuntu
    role: [worker]

# The built-in pod network enforces NetworkPolicy, unless enforce_policy is false. Choose "none" to install your own.
network:
  plugin: builtin

# Each of these add-ons is installed only if it is named.
# metrics-server, for "kubectl top" and autoscalers.
monitoring:
  provider: metrics-server

# Traefik serves Ingresses on ports 80 and 443 of every worker, to whoever can reach them.
# ingress:
#   provider: traefik

# A default StorageClass. Each volume is a folder on one node: it is not backed up, and is lost with that node.
# storage:
#   provider: local-path

# bastion_host:
#   address: bastion.example.com
#   user: ubuntu

# services:
#   kubelet:
#     extra_args:
#       max-pods: 200
`;
}
