// Ways to break a cluster of c1 to c3, w1 and w2. `names` is what a check has to say of each.
// One with no `undo` has to be mended by `keelson reconcile`. With `heals`, the cluster may get there first.
import { powerOff, powerOn } from '../../infra/lab/index.ts';
import { etcdctl } from '../support/cluster/operations.ts';
import { on } from '../support/lab.ts';

const SERVERS = ['c1', 'c2', 'c3'];

const onEach = (hosts, script) => () => Promise.all([hosts].flat().map((host) => on(host, script)));
const stop = (hosts, unit) => onEach(hosts, `systemctl stop ${unit}`);
const freeze = (hosts, unit) => onEach(hosts, `kill -STOP $(systemctl show -P MainPID ${unit})`);
const system =
  (...args) =>
  (me) =>
    me.kubectl('--namespace=kube-system', ...args);

/** The raw table comes before all that Keelson and Kubernetes keep, and none of them mends it. */
function blocking(hosts, rule) {
  return {
    cause: onEach(hosts, `iptables -t raw -A ${rule} -j DROP`),
    undo: onEach(hosts, `iptables -t raw -D ${rule} -j DROP`),
  };
}

function object(value) {
  const { kind, metadata } = value;
  return {
    cause: (me) => me.apply(value),
    undo: (me) =>
      me.kubectl('delete', `${kind}/${metadata.name}`, `--namespace=${metadata.namespace ?? 'default'}`),
  };
}

const UNITS = {
  'a stopped kubelet': { cause: stop('w1', 'kubelet'), names: /w1 .*kubelet is not running/ },
  'a hung kubelet': { cause: freeze('w1', 'kubelet'), names: /w1 .*kubelet runs, and does not answer/ },
  'a stopped containerd': {
    cause: stop('w2', 'keelson-containerd'),
    names: /w2 .*keelson-containerd is not running/,
  },
  'a hung containerd': {
    cause: freeze('w2', 'keelson-containerd'),
    names: /w2 .*keelson-containerd runs, and does not/,
  },
  'a stopped kube-proxy': { cause: stop('w1', 'kube-proxy'), names: /w1 .*kube-proxy is not running/ },
  'a hung kube-proxy': {
    cause: freeze('w1', 'kube-proxy'),
    names: /w1 .*kube-proxy runs, and does not answer/,
  },
  'a hung pod network': {
    cause: freeze('w2', 'keelson-network'),
    names: /w2 .*keelson-network runs, and does not/,
  },
  'a stopped policy enforcer': {
    cause: stop('w2', 'keelson-policy'),
    names: /w2 .*keelson-policy is not running/,
  },
  'a hung load balancer': {
    cause: onEach('w1', 'kill -STOP $(pidof haproxy)'),
    names: /w1 .*haproxy runs, and does not/,
  },
  'a stopped API server': {
    cause: stop('c1', 'kube-apiserver'),
    names: /c1 .*kube-apiserver is not running/,
  },
  'a hung API server': {
    cause: freeze('c1', 'kube-apiserver'),
    names: /c1 .*kube-apiserver runs, and does not/,
  },
  'every API server stopped': {
    cause: stop(SERVERS, 'kube-apiserver'),
    names: /No API server answered/,
    is: 'Down',
  },
  'every scheduler hung': {
    cause: freeze(SERVERS, 'kube-scheduler'),
    names: /kube-scheduler runs, and does not/,
    is: 'Down',
  },
  'every controller manager stopped': {
    cause: stop(SERVERS, 'kube-controller-manager'),
    names: /kube-controller-manager is not running/,
    is: 'Down',
  },
  'a missing runc': {
    cause: onEach('w1', 'rm /opt/keelson/runc-*/bin/runc'),
    names: /w1 .*missing or changed in .*runc/,
  },
  'a deleted probe pod': {
    cause: onEach('w2', 'rm /etc/keelson/manifests/keelson-probe.yaml'),
    names: /w2 .*has no probe pod/,
    lagMs: 5000,
    is: 'NotObserved',
  },
};

const ETCD = {
  'a stopped etcd member': { cause: stop('c2', 'etcd'), names: /c2 .*etcd is not running/, is: 'Degraded' },
  'a hung etcd member': {
    cause: freeze('c3', 'etcd'),
    names: /c3 .*etcd runs, and does not answer/,
    is: 'Degraded',
  },
  'a lost quorum': { cause: stop(['c2', 'c3'], 'etcd'), names: /c1 .*no quorum/, is: 'Down' },
  "etcd's NOSPACE alarm, raised by history": {
    cause: () =>
      on(
        'c1',
        `set -- /opt/keelson/etcd-*/bin/etcdctl --cacert /etc/keelson/etcd/ca.crt --cert /etc/keelson/etcd/etcd.crt --key /etc/keelson/etcd/etcd.key --endpoints https://127.0.0.1:2379
        for _ in $(seq 200); do head -c 1000000 /dev/zero | "$@" put filler &>/dev/null || exit 0; done; exit 1`,
      ),
    names: /NOSPACE/,
    is: 'Down',
  },
  'an etcd member that is in no spec': {
    cause: () => etcdctl('c1', 'member add stray --learner --peer-urls https://127.0.0.9:2380'),
    names: /etcd lists a member at https:\/\/127.0.0.9:2380/,
    undo: (_, said) => on('c1', /run '(.*member remove \w+)'/.exec(said)[1]),
  },
  'an etcd member cut off from its peers': {
    cause: onEach(
      'c3',
      'for chain in PREROUTING OUTPUT; do iptables -t raw -A $chain -p tcp -m multiport --ports 2380 -j DROP; done',
    ),
    names: /c3 .*no quorum/,
    undo: onEach('c3', 'iptables -t raw -F'),
  },
};

/** The network's own unit would mend these within seconds, so it is stopped first. */
const unmended = (host, script) => onEach(host, `systemctl stop keelson-network; ${script}`);

const NETWORK = {
  'a deleted VXLAN device': {
    cause: unmended('w1', 'ip link delete keelson-vxlan'),
    names: /cannot reach those on w1/,
  },
  'a deleted bridge': { cause: unmended('w2', 'ip link delete keelson0'), names: /cannot reach those on w2/ },
  'flushed routes': {
    cause: unmended('w1', 'ip route flush dev keelson-vxlan'),
    names: /cannot reach those on w1/,
  },
  'a flushed firewall': { cause: onEach('w1', 'nft flush ruleset'), names: /Pods on w1 cannot/, heals: true },
  'a bridge that is down': {
    cause: onEach('w2', 'ip link set keelson0 down'),
    names: /cannot reach those on w2/,
    heals: true,
  },
  'forwarding turned off': {
    cause: onEach('w1', 'sysctl -q net.ipv4.ip_forward=0'),
    names: /cannot reach those on w1/,
    // The bridge plugin turns it on again for the next pod.
    heals: true,
  },
  'VXLAN dropped by a firewall': {
    ...blocking('w2', 'PREROUTING -p udp --dport 8472'),
    names: /cannot reach those on w2/,
  },
  'pods rejected by a firewall': {
    cause: onEach(
      'w2',
      "nft 'add table ip owner; add chain ip owner forward { type filter hook forward priority 5; }; add rule ip owner forward iifname keelson-vxlan tcp flags syn reject'",
    ),
    names: /cannot reach those on w2/,
    undo: onEach('w2', 'nft delete table ip owner'),
  },
  'large packets dropped': {
    cause: onEach(
      'w2',
      "nft 'add table ip owner; add chain ip owner input { type filter hook input priority -400; }; add rule ip owner input udp dport 8472 meta length > 1200 drop'",
    ),
    names: /Full-sized packets .* are lost/,
    undo: onEach('w2', 'nft delete table ip owner'),
  },
  "the API's port closed to a worker": {
    ...blocking('w1', 'PREROUTING -p tcp --sport 6443'),
    names: /Pods on w1 cannot reach the API/,
  },
  "a kubelet's port closed": {
    ...blocking('w1', 'PREROUTING -p tcp --dport 10250'),
    names: /w1 .*cannot reach its kubelet/,
  },
  'a worker that has lost power': {
    cause: () => powerOff('w2'),
    names: /cannot reach those on w2/,
    undo: () => powerOn('w2'),
  },
};

const DNS = {
  'CoreDNS scaled to none': {
    cause: system('scale', 'deployment/coredns', '--replicas=0'),
    names: /CoreDNS is not available|cannot resolve/,
  },
  "CoreDNS's Service deleted": {
    cause: system('delete', 'service/kube-dns'),
    names: /cannot resolve .* through 10\.43\.0\.10/,
    lagMs: 2000,
  },
  'one CoreDNS pod hung': {
    cause: onEach('w1', 'kill -STOP $(pidof coredns)'),
    names: /cannot resolve .* through CoreDNS on w1/,
    undo: onEach('w1', 'kill -CONT $(pidof coredns)'),
  },
  "DNS dropped on one node's pods": {
    ...blocking('w1', 'PREROUTING -i keelson0 -p udp --dport 53'),
    names: /Pods on w1 cannot resolve/,
  },
  'a policy that shuts CoreDNS off': {
    ...object({
      apiVersion: 'networking.k8s.io/v1',
      kind: 'NetworkPolicy',
      metadata: { name: 'closed', namespace: 'kube-system' },
      spec: { podSelector: {}, policyTypes: ['Ingress'] },
    }),
    names: /cannot resolve/,
    lagMs: 4000,
  },
};

const KUBERNETES = {
  'a webhook that does not answer': {
    ...object({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name: 'gone' },
      webhooks: [
        {
          name: 'gone.example.test',
          clientConfig: { service: { namespace: 'default', name: 'gone' } },
          rules: [{ operations: ['CREATE'], apiGroups: [''], apiVersions: ['v1'], resources: ['pods'] }],
          sideEffects: 'None',
          admissionReviewVersions: ['v1'],
        },
      ],
    }),
    names: /No pod can be created.*gone\.example\.test/,
    is: 'Down',
  },
  'every worker cordoned': {
    cause: (me) => me.kubectl('cordon', 'w1', 'w2'),
    names: /Every worker .* is cordoned/,
    undo: (me) => me.kubectl('uncordon', 'w1', 'w2'),
  },
  'a deleted Node': {
    cause: (me) => me.kubectl('delete', 'node/w2'),
    names: /4 of 5 nodes are Ready, and not w2/,
  },
  "the schedulers' rights taken away": {
    cause: (me) =>
      me
        .kubectl('patch', 'clusterrolebinding/system:kube-scheduler', '--type=merge', '-p={"subjects":[]}')
        .then(() =>
          system(
            'patch',
            'rolebinding/system::leader-locking-kube-scheduler',
            '--type=merge',
            '-p={"subjects":[]}',
          )(me),
        ),
    names: /No kube-scheduler has renewed its lease/,
    lagMs: 21_000,
    undo: async (me) => {
      const subjects = `-p=${JSON.stringify({ subjects: [{ kind: 'User', name: 'system:kube-scheduler' }] })}`;
      await me.kubectl('patch', 'clusterrolebinding/system:kube-scheduler', '--type=merge', subjects);
      await system(
        'patch',
        'rolebinding/system::leader-locking-kube-scheduler',
        '--type=merge',
        subjects,
      )(me);
    },
  },
};

export const FAULTS = { ...UNITS, ...ETCD, ...NETWORK, ...DNS, ...KUBERNETES };
