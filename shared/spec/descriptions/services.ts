import { under } from './group.ts';

const SERVICES = ['etcd', 'kube-api', 'kube-controller', 'scheduler', 'kubelet', 'kubeproxy'].map(
  (name) => `services.${name}`,
);

export const CONTROL_PLANE = [
  ...under('', {
    services: 'The settings of each program on the nodes.',
    authentication: 'How the API server knows its callers.',
    authorization: 'What they may do.',
  }),
  ...under('authentication', {
    sans: "More names and addresses for the API server's certificate.",
    strategy: '`x509`, or `x509|webhook` to send tokens to `webhook`.',
    oidc: 'Lets people sign in through an OpenID Connect provider.',
    webhook: 'The service that checks tokens.',
    'webhook.config_file': "The webhook's kubeconfig.",
    'webhook.cache_timeout': 'How long its answers are kept; by default `5s`.',
  }),
  ...under('authentication.oidc', {
    issuer_url:
      "The provider's URL, exactly as its tokens have it in `iss`. Control planes have to reach it.",
    client_id: 'The client that kubectl signs in as: a public one, with PKCE.',
    ca: "PEM certificates for the provider, in place of the system's.",
    username_claim: 'The claim that names the user. Kubernetes sees it after `oidc:`.',
    groups_claim: 'The claim that lists their groups. Kubernetes sees each after `oidc:`.',
    required_claims: 'Claims that a token must have, with these values.',
    scopes: 'What kubectl asks for besides `openid`, such as `email`, `groups` and `offline_access`.',
    bindings: 'What each group may do.',
    'bindings.group': 'As the provider names it, without `oidc:`.',
    'bindings.role': 'What its members may do.',
    'bindings.namespaces': 'Where. One that is missing is created.',
    'bindings.cluster_wide': 'In place of `namespaces`: in the whole cluster.',
  }),
  ...under('authorization', { mode: 'With `none`, everyone who is authenticated may do everything.' }),
  ...under('services', {
    etcd: 'etcd and its backups.',
    'kube-api': 'The API server.',
    'kube-controller': 'The controller manager.',
    scheduler: 'The scheduler.',
    kubelet: 'The kubelet of every node.',
    kubeproxy: 'kube-proxy.',
    containerd: 'The container runtime.',
    'containerd.restrict_oom_score_adj':
      'Lets pods start on hosts that may not lower OOM scores, such as nested containers.',
  }),
  ...under(SERVICES, {
    extra_args: 'Flags by name.',
    extra_args_array: 'Flags that are repeated, each with a list of values. They come after all others.',
  }),
  ...under([...SERVICES, 'services.containerd'], { extra_env: 'Variables, each as `NAME=value`.' }),
  ...under('services.etcd', {
    snapshot: "RKE's older form of `backup_config.enabled`.",
    creation: "RKE's older form of the interval between snapshots, as a Go duration.",
    retention: "RKE's older form of how long snapshots are kept, as a Go duration.",
    backup_config: 'Scheduled snapshots, which are on by default.',
    external_urls: 'The HTTPS endpoints of an etcd that Keelson does not run. No node then has that role.',
    ca_cert: "The external etcd's CA.",
    'cert key': 'The client certificate and key for the external etcd.',
    path: 'The prefix of keys in the external etcd.',
    'uid gid':
      'The account that etcd runs as, which is given the data folder. By default the account `etcd`.',
  }),
  ...under('services.etcd.backup_config', {
    enabled: '`false` removes the timers. Other snapshots still work.',
    interval_hours: 'Between snapshots; by default 12.',
    retention: 'How many scheduled snapshots each host keeps, on its disk and in S3; by default 6.',
    safe_timestamp: 'Names have `-` in place of `:`.',
    timeout: 'Seconds for a snapshot, and for an upload; by default 300.',
    s3backupconfig: 'Also uploads snapshots to a bucket.',
  }),
  ...under('services.etcd.backup_config.s3backupconfig', {
    endpoint: '`host[:port]`, with `http://` in front for plain HTTP.',
    bucket_name: 'It has to exist, and to allow listing, reading, writing and deleting.',
    region: "The bucket's region.",
    folder: 'Objects are `FOLDER/CLUSTER/NAME.backup`.',
    'access_key secret_key': "By default the hosts' EC2 instance role is used.",
    custom_ca: "The endpoint's CA, in PEM.",
  }),
  ...under(['services.kube-api', 'services.kube-controller'], {
    service_cluster_ip_range:
      'The range of Services, /12 to /28; by default `10.43.0.0/16`. If `kube-api` and `kube-controller` both have it, they must agree.',
  }),
  ...under('services.kube-api', {
    service_node_port_range: 'The ports of NodePort Services.',
    always_pull_images: 'Enables the AlwaysPullImages admission plugin.',
    audit_log: 'The audit log, which by default has the metadata of requests.',
    'audit_log.enabled': '`false` turns it off.',
    'audit_log.configuration': 'What is logged, where, and for how long.',
    event_rate_limit: 'The EventRateLimit admission plugin, which is off by default.',
    'event_rate_limit.enabled': 'Turns it on.',
    'event_rate_limit.configuration': 'Its Configuration. Without one, 5,000 events a second.',
    pod_security_configuration:
      'The Pod Security standard, everywhere but in `kube-system` and `ingress-nginx`.',
    admission_configuration:
      'An AdmissionConfiguration. For a plugin that it names, it replaces `event_rate_limit` and `pod_security_configuration`.',
    secrets_encryption_config: "Secrets are always encrypted in etcd, by default with Keelson's own key.",
    'secrets_encryption_config.custom_config':
      'An EncryptionConfiguration. Secrets from before it stay readable.',
  }),
  ...under('services.kube-api.audit_log.configuration', {
    max_age: 'Days that a file is kept; by default 30.',
    max_backup: 'Files that are kept; by default 10.',
    max_size: 'Megabytes in a file; by default 100.',
    path: 'The absolute path of the file, or `-` for the journal.',
    format: 'The format of its lines.',
    policy: 'An audit Policy.',
  }),
  ...under('services.kube-controller', {
    cluster_cidr: 'The range of pods. Each node takes a /24, or what the `node-cidr-mask-size` flag says.',
  }),
  ...under('services.kubelet', {
    cluster_domain: "The cluster's DNS domain.",
    cluster_dns_server:
      'Inside the service range, unless `dns.provider` is `none`. By default its tenth address.',
    fail_swap_on: 'Refuses a host with swap.',
    infra_container_image: 'The same as `system_images.pod_infra_container`, which wins.',
  }),
];
