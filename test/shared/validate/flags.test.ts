import { expect, it } from 'vitest';
import { generationSchema } from '../../../shared/model/generation.ts';
import { convertSpec } from '../../../shared/operations/convert/convert.ts';
import { transitionFaults } from '../../../shared/plan/guards.ts';
import {
  DEFAULT_KUBERNETES_VERSION,
  NEWEST_MINOR,
  nextMinor,
  VERSION_TABLE,
} from '../../../shared/spec/version-table.ts';
import { resolveRelease } from '../../../shared/spec/versions.ts';
import { isCovered } from '../../../shared/validate/flags/table.ts';
import { parseSpec } from '../../../shared/validate/parse.ts';
import { specWith } from '../../support/fixtures.ts';
import { ONE_NODE, onlyProblem, specOf } from '../spec/fixtures.ts';

const TWO_NODES = `${ONE_NODE}  - {address: 192.0.2.2, user: ops, role: [worker]}\n`;
const NEXT = `${nextMinor(NEWEST_MINOR)}.0`;

const textOf = (service, flags, version = DEFAULT_KUBERNETES_VERSION, fields = '') =>
  `${TWO_NODES}kubernetes_version: ${version}\nservices: {${service}: {extra_args: {${flags}}, ${fields}}}\n`;

it('knows the flags of every minor that Keelson builds, and the gates of the default', () => {
  for (const [minor, { etcd }] of Object.entries(VERSION_TABLE))
    expect([isCovered('kubelet', minor), isCovered('etcd', etcd)], minor).toEqual([true, true]);
  expect(isCovered('gates', DEFAULT_KUBERNETES_VERSION.slice(1))).toBe(true);
});

it.each([
  ['kubelet', 'max-pod: 200', 'Did you mean "max-pods"?'],
  ['kubelet', 'containerd: /run/a.sock', 'removed in Kubernetes 1.37'],
  ['kubelet', 'fail-cgroupv1: false', 'came with Kubernetes 1.31', '1.30.3'],
  ['kubelet', 'experimental-allowed-unsafe-sysctls: net.*', '"allowed-unsafe-sysctls" now'],
  ['kubelet', 'network-plugin: cni', 'Docker', NEXT],
  ['kubelet', 'pod-infra-container-image: a', 'system_images.pod_infra_container', NEXT],
  ['kubelet', 'max-pods: lots', 'whole number'],
  ['kubelet', 'fail-swap-on: yes', 'true or false'],
  ['kubelet', 'cloud-provider: aws', '"external"'],
  ['kube-api', 'event-ttl: 60', 'with a unit'],
  ['kube-api', 'enable-admission-plugins: PersistentVolumeLabel', 'removed in Kubernetes 1.31'],
  ['kube-api', 'disable-admission-plugins: PodSecurty', 'Did you mean "PodSecurity"?'],
  ['kube-api', 'enable-admission-plugins: "LimitRanger, Priority"', 'space beside Priority'],
  ['scheduler', 'feature-gates: CPUManager=true', 'removed in Kubernetes 1.33'],
  ['scheduler', 'feature-gates: CPUManager=false', 'always true', '1.32.3'],
  ['scheduler', 'feature-gates: NodeSwap', 'Name=true'],
  ['etcd', 'enable-v2: true', 'removed in etcd 3.6'],
  ['etcd', 'election-timeout: 5s', 'whole number'],
  ['etcd', 'snapshot_count: 5', 'Did you mean "snapshot-count"?'],

  ['etcd', 'force-new-cluster: true', 'drop the others'],
  ['etcd', 'listen-metrics-urls: "http://0.0.0.0:2379"', 'has this port'],
  ['kube-api', 'service-node-port-range: 80-32767', 'service_node_port_range'],
  ['kube-api', 'bind-address: 192.0.2.1', 'loopback'],
  ['kube-api', 'admission-control: LimitRanger', 'enable-admission-plugins'],
  ['kube-api', 'enable-admission-plugins: EventRateLimit', 'event_rate_limit.enabled'],
  ['kube-api', 'disable-admission-plugins: Priority, enable-admission-plugins: Priority', 'both'],
  ['kube-api', 'authentication-config: /a, oidc-client-id: a', 'oidc flags'],
  ['kube-controller', 'allocate-node-cidrs: false', 'pod network'],
  ['scheduler', 'secure-port: 0', 'health'],
  ['kubelet', 'pod-manifest-path: /etc/kubernetes/manifests', '/etc/keelson/manifests'],
  ['kubelet', 'cgroup-driver: cgroupfs', 'containerd'],
  ['kubelet', 'node-ip: 192.0.2.1', 'internal_address'],
  ['kubeproxy', 'proxy-mode: userspace', 'nftables'],

  ['kube-api', 'kubelet-certificate-authority: /etc/kubernetes/ssl/kube-ca.pem', "RKE's"],
  ['kube-api', 'oidc-ca-file: /etc/keelson/kube-apiserver/idp.pem', 'deletes every file'],
  ['etcd', 'client-crl-file: /etc/keelson/revoked.pem', 'own folder'],
])('refuses for %s: %s', (service, flags, words, version?: string) => {
  expect(onlyProblem(textOf(service, flags, version))).toMatchObject({
    severity: 'error',
    path: `services.${service}.extra_args.${flags.split(':')[0]}`,
    message: expect.stringContaining(words),
  });
});

it.each([
  ['kubelet', 'brand-new: 1', 'does not know', NEXT],
  ['kubelet', 'max-pod: 1', '"max-pods"', NEXT],
  ['kube-api', 'enable-admission-plugins: BrandNew', 'BrandNew', NEXT],
  ['kube-api', 'feature-gates: Backported=true', 'Backported', '1.34.99'],
  ['kube-api', 'client-ca-file: /etc/pki/bundle.pem', 'issues and rotates'],
  ['kube-api', 'audit-log-maxage: 5', 'max_age', undefined, 'audit_log: {configuration: {max_age: 9}}'],
  [
    'kube-api',
    'disable-admission-plugins: PodSecurity',
    'no effect',
    undefined,
    'pod_security_configuration: baseline',
  ],
  ['kubelet', 'cluster-domain: example.org', 'cluster_domain'],
])('warns for %s: %s', (service, flags, words, version?: string, fields?: string) => {
  expect(onlyProblem(textOf(service, flags, version, fields))).toMatchObject({
    severity: 'warning',
    message: expect.stringContaining(words),
  });
});

it.each([
  ['etcd', 'listen-metrics-urls: "http://0.0.0.0:2381", cors: "*", quota-backend-bytes: 8589934592'],
  ['kube-api', 'apiserver-count: 3, event-ttl: 0, feature-gates: "kube:AllBeta=false, AllAlpha=0"'],
  ['kube-api', 'enable-admission-plugins: EventRateLimit, admission-control-config-file: /etc/a.yaml'],
  ['kube-api', 'oidc-ca-file: /etc/keelson/kube-apiserver/ca.crt, service-node-port-range: 30000-32767'],
  ['kube-api', 'enable-admission-plugins: PersistentVolumeLabel', '1.30.3'],
  ['kubelet', 'max_pods: 200, node-ip: "::", cgroup-driver: systemd, pod-max-pids: -1'],
  ['kubelet', 'pod-infra-container-image: a', '1.34.3'],
])('accepts for %s: %s', (service, flags, version?: string) => {
  expect(parseSpec(textOf(service, flags, version)).problems).toEqual([]);
});

it('checks extra_args_array, and variables that etcd would get twice', () => {
  const array = 'services: {kube-api: {extra_args_array: {disable-admission-plugins: [NodeRestriction]}}}';
  expect(onlyProblem(ONE_NODE + array).message).toContain('both enabled and disabled');
  for (const variable of ['ETCD_LOG_LEVEL=info', 'ETCD_CERT_FILE=/a'])
    expect(
      onlyProblem(textOf('etcd', 'log-level: warn', undefined, `extra_env: [${variable}]`)),
    ).toMatchObject({
      severity: 'error',
      path: 'services.etcd.extra_env[0]',
    });
});

it.each(['labels: {a: 1}', 'annotations: {a: true}'])(
  'says to quote a value in a manifest with %s',
  (line) => {
    const manifest = `{apiVersion: v1, kind: Namespace, metadata: {name: a, ${line}}}`;
    expect(onlyProblem(`${ONE_NODE}addons: "${manifest}"`).message).toContain('Quote it');
  },
);

it('never repeats an entry that is no name', () => {
  const { problems } = parseSpec(
    textOf('kube-api', 'enable-admission-plugins: "s3cr3t/+", feature-gates: s3cr3t=1'),
  );
  expect(problems).toHaveLength(2);
  expect(JSON.stringify(problems)).not.toContain('s3cr3t');
});

it("holds a spec that names no version to its cluster's", () => {
  const withFlag = (flag) => `${ONE_NODE}services: {kubelet: {extra_args: {${flag}}}}`;
  const faultsOn = (version, flag) => {
    const spec = specOf(`${ONE_NODE}kubernetes_version: ${version}`);
    const draft = parseSpec(withFlag(flag), { unsetVersion: 'stored' });
    expect(draft.problems).toEqual([]);
    return transitionFaults({ spec, release: resolveRelease(spec) }, draft.spec).map(({ cause }) => cause);
  };

  expect(faultsOn('1.34.3', 'pod-infra-container-image: a')).toEqual([]);
  expect(faultsOn('1.35.12', 'pod-infra-container-image: a')).toEqual([expect.stringContaining('1.35.12')]);
  expect(faultsOn('1.30.3', 'fail-cgroupv1: false')).toEqual([expect.stringContaining('came with')]);
  expect(onlyProblem(withFlag('pod-infra-container-image: a')).message).toContain('set kubernetes_version');
  expect(parseSpec(withFlag('max-pod: 1'), { unsetVersion: 'stored' }).ok).toBe(false);
});

it('still loads a stored spec that it would now refuse', () => {
  const spec = specWith();
  spec.services.kubelet.extra_args = { 'cgroup-driver': 'cgroupfs', 'max-pod': '1' };
  const stored = { spec, release: resolveRelease(spec), digests: {}, rendering: '', hostDigests: [] };
  expect(generationSchema.parse(JSON.parse(JSON.stringify(stored))).spec).toEqual(spec);
});

it('converts each flag that has one right answer, and leaves the others', () => {
  const { spec, problems, text } = convertSpec(`${TWO_NODES}services:
  kube-api:
    extra_args:
      --admission-control: LimitRanger, EventRateLimit,Initializers
      service_node_port_range: 80-32767
      kubelet-certificate-authority: /etc/kubernetes/ssl/kube-ca.pem
  kubelet:
    extra_args: {experimental-allowed-unsafe-sysctls: net.*, max-pods: lots}
    extra_args_array: {feature-gates: [PodPriority=true, "AllBeta=false,CPUManager=true"]}
`);

  expect(spec.services['kube-api']).toMatchObject({
    service_node_port_range: '80-32767',
    event_rate_limit: { enabled: true },
  });
  expect(spec.services['kube-api'].extra_args).toEqual({
    'enable-admission-plugins': 'LimitRanger,EventRateLimit',
  });
  expect(spec.services.kubelet.extra_args).toEqual({ 'allowed-unsafe-sysctls': 'net.*', 'max-pods': 'lots' });
  expect(spec.services.kubelet.extra_args_array).toEqual({ 'feature-gates': ['AllBeta=false'] });
  expect(problems).toMatchObject([{ path: 'services.kubelet.extra_args.max-pods' }]);
  expect(convertSpec(text).changes).toEqual([]);
});
