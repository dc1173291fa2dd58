import { expect } from 'vitest';
import { eventually, on } from '../lab.ts';

export function pod(name, nodeName, image, script, extra = {}) {
  const { container, ...spec } = extra;
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, labels: { app: name } },
    spec: {
      nodeName,
      terminationGracePeriodSeconds: 0,
      tolerations: [{ operator: 'Exists' }],
      containers: [{ name, image, command: ['sh', '-c', script], ...container }],
      ...spec,
    },
  };
}

/** A web server behind a Service on one node, and a pod to call it from on another. */
export async function deployWeb(me, image, serverNode, clientNode) {
  const serve =
    'mkdir -p /www && echo hello >/www/index.html && echo serving && exec httpd -f -p 8080 -h /www';
  const service = { selector: { app: 'web' }, ports: [{ port: 80, targetPort: 8080, nodePort: 30080 }] };
  await eventually(() => me.kubectl('get', 'serviceaccount', 'default'));
  await me.apply(
    pod('web', serverNode, image, serve, { container: { ports: [{ containerPort: 8080, hostPort: 8081 }] } }),
    pod('client', clientNode, image, 'exec sleep 9999'),
    { apiVersion: 'v1', kind: 'Service', metadata: { name: 'web' }, spec: { type: 'NodePort', ...service } },
  );
}

export function expectWebAnswers(me, domain = 'cluster.local') {
  const fetch = ['timeout', '5', 'wget', '-qO-', `http://web.default.svc.${domain}`];
  return eventually(async () => expect(await me.kubectl('exec', 'client', '--', ...fetch)).toBe('hello'));
}

/** A NetworkPolicy named deny-all, which lets nothing in to the pods with these labels, or to any pod. */
export function denyAll(matchLabels = {}) {
  return {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata: { name: 'deny-all' },
    spec: { podSelector: { matchLabels }, policyTypes: ['Ingress'] },
  };
}

const UNITS =
  'etcd kube-apiserver kube-controller-manager kube-scheduler keelson-containerd kubelet kube-proxy keelson-network keelson-policy';

/** systemd's id for each unit's present run, by `host/unit`. It changes with every restart. */
export async function invocations(hosts) {
  const script = `for unit in ${UNITS}; do echo "$unit $(systemctl show -P InvocationID $unit)"; done`;
  const entries = await Promise.all(
    hosts.map(async (host) => {
      const rows = (await on(host, script)).split('\n').map((line) => line.split(' '));
      return rows.filter(([, id]) => id).map(([unit, id]) => [`${host}/${unit}`, id]);
    }),
  );
  return Object.fromEntries(entries.flat());
}

export async function restartedDuring(hosts, action) {
  const before = await invocations(hosts);
  await action();
  const after = await invocations(hosts);
  return Object.keys(before)
    .filter((unit) => after[unit] !== before[unit])
    .sort();
}

/** Mounts are the kernel's, since systemd is slow to hear of one's end after a burst of others. */
const FOOTPRINT = String.raw`
find /etc /opt /srv /usr/local /usr/libexec /var /run /root /home /tmp -xdev \
  \( -path /run/systemd -o -path /run/log -o -path /run/user -o -path /var/log/journal -o -path /var/lib/systemd \) \
  -prune -o -printf 'file %p\n'
{
  systemctl list-units --all --plain --no-legend --type service,slice,scope
  systemctl list-units --failed --plain --no-legend --type mount
} | cut -d ' ' -f 1 | sed 's/^/unit /'
ps -eo comm= | sed 's/^/process /'
cut -d ' ' -f 5 /proc/self/mountinfo | sed 's/^/mount /'
ls /sys/class/net | sed 's/^/link /'
ip route | sed 's/^/route /'
find /sys/fs/cgroup -type d -name 'kube*' -printf 'cgroup %p\n'
{ iptables-save; ip6tables-save; } 2>/dev/null | { grep -E '^(-A|:\S+ -)' || true; } | sed 's/^/rule /'
`;

/** What logging in, and looking, bring and take by themselves. */
const PASSING = [
  /^process (sshd|ssh|systemd$|\(sd-pam\)|sudo|bash|ps|sed)/,
  /^unit (user[-@]|session-|run-user|systemd-|modprobe@)/,
  /^file (\/var)?\/tmp\/systemd-private-/,
  /^mount \/run\/(user|credentials)/,
  /^file \/(run\/(sudo|utmp|mount|motd|xtables)|var\/(log\/(wtmp|lastlog)|lib\/(sudo|wtmpdb|lastlog)))/,
];

/** Every file, unit, process, mount, interface, route, cgroup and rule on a host. */
export async function footprint(host) {
  const lines = (await on(host, FOOTPRINT)).split('\n').map((line) => line.trim());
  return new Set(lines.filter((line) => !PASSING.some((pattern) => pattern.test(line))));
}

export async function addedSince(host, before) {
  return [...(await footprint(host))].filter((line) => !before.has(line));
}
