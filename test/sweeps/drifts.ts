// Ways in which the worker w1 and its cluster can drift. Each says how to cause it, and how to tell that it lasts.
import { on } from '../support/lab.ts';

const onWorker = (cause, check) => ({
  cause: () => on('w1', cause),
  lasts: async () => (await on('w1', `if ${check}; then echo yes; fi`)) === 'yes',
});

const inCluster = (cause, read, drifted) => ({
  cause: (me) => me.kubectl('--namespace=kube-system', ...cause),
  lasts: async (me) =>
    drifted(await me.kubectl('--namespace=kube-system', 'get', '--ignore-not-found', ...read)),
});

const CONFIG = '/etc/keelson/kubelet/config.yaml';
const UNIT = '/etc/systemd/system/keelson-network.service';

export const DRIFTS = {
  'a changed file': onWorker(`echo 'maxPods: 1' >>${CONFIG}`, `grep -q 'maxPods: 1$' ${CONFIG}`),
  'a missing file': onWorker(
    'rm /etc/keelson/kubelet/config.json',
    '[[ ! -e /etc/keelson/kubelet/config.json ]]',
  ),
  'a stray file': onWorker('touch /etc/keelson/kubelet/stray', '[[ -e /etc/keelson/kubelet/stray ]]'),
  'a readable key': onWorker(
    'chmod 644 /etc/keelson/kube-proxy/kube-proxy.key',
    '[[ $(stat -c %a /etc/keelson/kube-proxy/kube-proxy.key) == 644 ]]',
  ),
  'a missing program': onWorker(
    'rm /opt/keelson/runc-*/bin/runc',
    '! ls /opt/keelson/runc-*/bin/runc &>/dev/null',
  ),
  'a changed program': onWorker(
    'cd /opt/keelson/cni-plugins-*/bin; rm bandwidth; echo broken >bandwidth',
    'grep -qx broken /opt/keelson/cni-plugins-*/bin/bandwidth',
  ),
  'a stopped unit': onWorker('systemctl stop kube-proxy', '! systemctl is-active --quiet kube-proxy'),
  'a disabled unit': onWorker(
    'systemctl disable keelson-containerd',
    '! systemctl is-enabled --quiet keelson-containerd',
  ),
  'an edited unit': onWorker(`echo '# edited' >>${UNIT}`, `grep -q edited ${UNIT}`),
  'forwarding turned off': onWorker(
    'sysctl -q net.ipv4.ip_forward=0',
    '[[ $(sysctl -n net.ipv4.ip_forward) == 0 ]]',
  ),
  'a removed label': inCluster(
    ['label', 'node', 'w1', 'tier-'],
    ['nodes', '-l', 'tier=web'],
    (found) => !found,
  ),
  'a removed taint': inCluster(
    ['taint', 'node', 'w1', 'tier-'],
    ['node/w1', '-o=jsonpath={.spec.taints}'],
    (found) => !found.includes('tier'),
  ),
  'a deleted add-on': inCluster(['delete', 'service/kube-dns'], ['service/kube-dns'], (found) => !found),
  'an edited add-on': inCluster(
    ['patch', 'configmap/coredns', '-p', '{"data":{"Corefile":".:53 {\\n health\\n ready\\n whoami\\n}"}}'],
    ['configmap/coredns', '-o=jsonpath={.data}'],
    (found) => found.includes('whoami'),
  ),
};

export async function causeDrift(me, drifts) {
  for (const { cause } of Object.values(drifts)) await cause(me);
}

/** The names of those that are still there. */
export async function lastingDrift(me, drifts) {
  const found = await Promise.all(Object.values(drifts).map(({ lasts }) => lasts(me)));
  return Object.keys(drifts).filter((_, index) => found[index]);
}
