import { DEFAULT_REBOOT_TIMEOUT, MAX_GATES } from '../blocks/upkeep.ts';
import { DEFAULT_KUBERNETES_VERSION, NEWEST_MINOR, OLDEST_MINOR } from '../version-table.ts';
import { under } from './group.ts';

const GROUP = 'node_groups.<name>';

export const CLUSTER = [
  ...under('', {
    extends:
      "Files whose settings go under this one's, by their paths from it. The command line merges them, and the API refuses this field.",
    node_groups: 'Settings for the nodes that name them in `groups`, by a name of your choice.',
    cluster_name: 'Up to 63 of `a-z`, `0-9`, `-` and `.`; lower-cased. Without it, commands need `--name`.',
    labels:
      'Up to 50 labels of the cluster in the home, by which grants, fleets and lists select it. Names and values have up to 63 letters, digits and `. \\ - _ @ +`.',
    kubernetes_version: `A full release from ${OLDEST_MINOR} to ${NEWEST_MINOR}, or of the next minor, with a warning. A minor alone, such as \`"${NEWEST_MINOR}"\`, keeps the patch that the cluster has, and otherwise means the newest. By default the cluster's current version, or ${DEFAULT_KUBERNETES_VERSION} for a new one. The \`v\` is optional, and a \`-rancher\` suffix is dropped.`,
    nodes: 'The machines. Required, unless `connection` names a cluster that exists.',
    bastion_host: 'A host that every SSH connection goes through. With an empty address there is none.',
    site: "The site whose connectors carry every connection to the hosts, to the bastion or to a linked cluster's API.",
    ssh_config_path: 'The SSH configuration to honour in place of `~/.ssh/config`, or `none`.',
    disable_port_check: 'Skips the check of ports between hosts.',
    install_packages:
      "With `false`, a host that lacks a package is refused. By default the host's package manager installs it.",
    prefix_path:
      'A folder that holds `var/lib/etcd` and `var/lib/kubelet`, which the usual paths then link to. It cannot change.',
    private_registries: 'Registries that need a login, or that replace the default ones.',
    system_images: 'Whole image references, used as written.',
    artifacts: 'Where hosts download programs from, and which.',
    proxy: 'The proxy for downloads and images.',
    trusted_ca: 'PEM certificates for the mirror, the registries and the proxy.',
    reconcile: 'Scheduled checks and repairs.',
    certificates: 'Lifetimes, and a CA of your own.',
    dind: 'Builds the cluster in the lab, with a host for each node.',
    custom_certs: 'Takes the CA and the service-account key of a new cluster from `cert_dir`.',
    cert_dir: 'The folder for `custom_certs`; by default `cluster_certs`.',
    rotate_certificates: 'Rotates certificates once, when this block appears or changes.',
    rotate_encryption_key: 'Rotates the key of the Secrets in etcd once, when this is set.',
    restore: 'Restores a snapshot once, when this block appears or changes.',
    secret_fields:
      'Only in a request to the API: the paths of the flags, variables and includes that came from a reference, and so are masked.',
    inline_fields:
      'For requests to the API, not for files. The paths, such as `trusted_ca`, of fields that take a reference but are not to be masked.',
    update_only: 'Has `up` change workers alone.',
    timeouts: 'Limits for a whole run, counted from the request.',
    upgrade_strategy: 'How many nodes a change takes at a time, and whether it drains them.',
  }),
  ...under(['', 'nodes', GROUP, 'bastion_host'], {
    ssh_key: 'The private key itself, in OpenSSH or traditional PEM format, not PKCS#8. Wins over the path.',
    ssh_key_path:
      'Relative to the spec. By default each `IdentityFile` is tried, then `~/.ssh/id_rsa`, `id_ed25519` and `id_ecdsa`.',
    ssh_key_passphrase: 'For an encrypted key.',
    ssh_cert:
      'An OpenSSH certificate for the key, which is also tried without it. Repairs end when it expires.',
    ssh_cert_path: 'The file that holds `ssh_cert`.',
    ssh_agent_auth: 'Also logs in through your SSH agent, so that no key is needed. Not on AWS.',
    ssh_agent_key: 'The `SHA256:` fingerprint of the key to ask your SSH agent for. Not on AWS.',
  }),
  ...under(['', 'nodes', 'bastion_host'], {
    ssh_client:
      'What the CLI found in `~/.ssh`. It serves one run, and is not stored. A file may not set it.',
  }),
  ...under('ssh_client', {
    identities: 'Keys to try. The one that a host accepts is stored as its `ssh_key` or `ssh_agent_key`.',
    revoked_host_keys: 'The fingerprints of keys that no host may show.',
  }),
  ...under('ssh_client.identities', {
    name: 'What messages call it.',
    'key passphrase cert agent_key': 'As the `ssh_` field of that name.',
    obstacle: 'Why it cannot be tried, which is said if a host refuses the others.',
  }),
  ...under(['nodes.ssh_client', 'bastion_host.ssh_client'], {
    identities: 'The keys to try for this host, as positions in the top-level `ssh_client.identities`.',
    known_host_keys: 'Fingerprints, one of which it must show on first contact.',
    strict_host_key_checking: 'Refuses a first contact with neither `known_host_keys` nor `host_key`.',
  }),
  ...under(['nodes', 'bastion_host'], {
    address: 'The IP address or host name that SSH connects to, or an alias in `~/.ssh/config`.',
    host_key:
      'An OpenSSH public key line, or a `SHA256:` fingerprint. By default checked against `known_hosts` and pinned on first contact.',
  }),
  ...under(['nodes', GROUP, 'bastion_host'], {
    port: 'The SSH port. By default that in `~/.ssh/config`, or 22.',
    user: 'The SSH login. Required, unless `~/.ssh/config` gives it.',
  }),
  ...under('nodes', {
    role: 'What the node runs. A cluster needs `controlplane`, and `etcd` unless that is external.',
    internal_address: 'How other nodes reach it: an IPv4 address or a host name. By default `address`.',
    hostname_override:
      "The node's name: a DNS name of up to 63 characters, lower-cased. By default `address`.",
    groups: "Names from `node_groups`. Their lists add up, and the node's own values win.",
    kube_vip: 'What differs on this node from the top-level `kube_vip`.',
  }),
  ...under(['nodes', GROUP], {
    labels: "The node's Kubernetes labels.",
    taints: "The node's Kubernetes taints.",
    'taints.key': "The taint's key.",
    'taints.value': "The taint's value.",
    'taints.effect': 'What happens to pods that do not tolerate it.',
    kubelet: 'What differs on this node from `services.kubelet`.',
    'kubelet.extra_args kubelet.extra_args_array': 'Flags, which replace those of the same names there.',
    'kubelet.extra_env': 'More variables, as `NAME=value`.',
  }),
  ...under('private_registries', {
    url: '`host[:port][/path]`, with `http://` in front for plain HTTP.',
    'user password': "The registry's login.",
    is_default: 'Replaces the host of each default image.',
  }),
  ...under('system_images', {
    pod_infra_container: 'The pause image.',
    coredns: 'CoreDNS.',
    haproxy: 'The balancer on nodes that have no API server.',
    'flannel flannel_cni': 'For `network.plugin: flannel`.',
    'calico_node calico_cni calico_controllers': 'For `network.plugin: calico`.',
    'canal_node canal_cni canal_controllers canal_flannel': 'For `network.plugin: canal`.',
    nodelocal: 'NodeLocal DNSCache.',
    metrics_server: 'metrics-server.',
    'ingress ingress_webhook ingress_backend': 'For `ingress.provider: nginx`.',
  }),
  ...under('artifacts', {
    mirror: 'An HTTP(S) URL, without credentials, to download programs and manifests from.',
    versions: 'Releases in place of those that go with the Kubernetes version.',
    'versions.etcd versions.containerd versions.runc versions.cni_plugins versions.kube_router':
      'A full release number.',
    sha256: 'A map from an upstream URL to the digest that its file must have.',
  }),
  ...under('proxy', {
    'http_proxy https_proxy': 'A URL such as `http://proxy.example.com:3128`, which may hold a login.',
    no_proxy: 'Hosts, domains, addresses and ranges that are reached directly.',
  }),
  ...under('reconcile', {
    interval: 'Between checks, from `5s` to `7d`.',
    policy: '`report` checks and changes nothing; `suspended` does not even check.',
    window:
      'When a scheduled repair may begin to restart things, and a staged rollout may begin a change. It has to outlast `interval` by 5 minutes.',
  }),
  ...under(['reconcile.window', 'upgrade_strategy.patch_window'], {
    'from until': 'A time of day, such as `02:00`.',
    days: 'The days on which it opens.',
    time_zone: 'An IANA name, such as `Europe/Berlin`.',
  }),
  ...under('certificates', {
    lifetime: "Of hosts' certificates. Changing it issues them again.",
    ca_lifetime: 'Of CAs that are made from now on.',
    ca_certificate: 'The Kubernetes CA of a new cluster, in PEM.',
    ca_key: "That CA's key, RSA or ECDSA.",
    service_account_key: "The key that signs a new cluster's tokens.",
  }),
  ...under('rotate_certificates', {
    cacertificates: 'Rotates the CAs too.',
    services: 'Only the certificates of these; by default all.',
  }),
  ...under('restore', { restore: 'Switches the block on.', snapshot_name: 'The snapshot to restore.' }),
  ...under('timeouts', {
    'create update': 'A Go duration, up to the default of `24h`.',
    delete: 'A Go duration. By default `6h`.',
  }),
  ...under('upgrade_strategy', {
    max_unavailable_worker: 'A count or a percentage. It rounds down, to between 1 and 50 nodes.',
    max_unavailable_controlplane: 'A count or a percentage of the control planes.',
    drain:
      'Whether pods are evicted first, within their disruption budgets. By default they are for a new minor, if they have somewhere to go.',
    node_drain_input: 'How a node is drained.',
    gates: `Up to ${MAX_GATES} checks of your own, which must pass before each node is interrupted and after it is back.`,
    patch_window: 'When `fleet patch` may begin on this cluster. By default `reconcile.window`.',
    reboot_timeout: `How long a host has to come back from a reboot, up to \`1h\`. By default \`${DEFAULT_REBOOT_TIMEOUT}\`.`,
  }),
  ...under('upgrade_strategy.gates', {
    name: 'What messages call it.',
    namespace: 'Of the workload, or for the Job.',
    ready: 'Passes once every pod of `deployment/NAME`, `statefulset/NAME` or `daemonset/NAME` is ready.',
    job: 'Passes once a Job succeeds. One that fails is run again.',
    'job.image': 'Runs as the user 65534, with no privileges.',
    'job.command': "A list of words, in place of the image's entry point.",
    'job.service_account': "By default the namespace's `default`.",
    'job.from_cron_job': 'In place of the three above: a CronJob whose template is run. It may be suspended.',
    timeout: 'How long it is tried for, up to `1h`.',
  }),
  ...under('upgrade_strategy.node_drain_input', {
    timeout: 'Seconds for each node. `0` stands for the default.',
    grace_period: "Seconds for each pod. `-1` and `0` leave it the pod's own.",
    force: 'Also evicts pods that no controller would start again.',
    delete_local_data: 'Also evicts pods that have an `emptyDir`.',
    ignore_daemonsets: "Leaves DaemonSets' pods. With `false`, one of them stops the drain.",
  }),
];
