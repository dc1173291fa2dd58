import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { specSchema } from '../../../shared/spec/schema.ts';
import { starterSpec } from '../../../shared/spec/template.ts';
import { parseSpec } from '../../../shared/validate/parse.ts';
import { ONE_NODE, onlyProblem, specOf } from '../spec/fixtures.ts';

describe('defaults', () => {
  it('fills in a minimal spec', () => {
    const common = { extra_args: {}, extra_env: [] };
    const service_cluster_ip_range = '10.43.0.0/16';
    const address = '192.0.2.1';
    expect(specOf(ONE_NODE)).toStrictEqual({
      nodes: [
        {
          address,
          port: 22,
          user: 'ops',
          role: ['etcd', 'controlplane', 'worker'],
          internal_address: address,
          hostname_override: address,
          labels: {},
          taints: [],
        },
      ],
      disable_port_check: false,
      authentication: { sans: [] },
      network: { options: { vxlan_port: 8472, vxlan_id: 1 } },
      dns: { provider: 'coredns', upstreamnameservers: [] },
      services: {
        etcd: common,
        scheduler: common,
        kubeproxy: common,
        'kube-api': {
          ...common,
          service_cluster_ip_range,
          service_node_port_range: '30000-32767',
          always_pull_images: false,
        },
        'kube-controller': { ...common, service_cluster_ip_range, cluster_cidr: '10.42.0.0/16' },
        kubelet: {
          ...common,
          cluster_domain: 'cluster.local',
          cluster_dns_server: '10.43.0.10',
          fail_swap_on: false,
        },
        containerd: { extra_env: [], restrict_oom_score_adj: false },
      },
      private_registries: [],
      reconcile: { interval: '15m', policy: 'repair' },
      certificates: { lifetime: '36500d', ca_lifetime: '36500d' },
      update_only: false,
      system_images: {},
      artifacts: { versions: {}, sha256: {} },
      proxy: { no_proxy: [] },
      upgrade_strategy: {
        max_unavailable_worker: '10%',
        max_unavailable_controlplane: '1',
        node_drain_input: {
          timeout: 120,
          grace_period: -1,
          force: false,
          delete_local_data: false,
          ignore_daemonsets: true,
        },
      },
    });
  });

  it('derives the other service range and the DNS address from the one given', () => {
    const { services } = specOf(
      `${ONE_NODE}services: {kube-controller: {service_cluster_ip_range: 10.96.0.0/12}}`,
    );
    expect(services['kube-api'].service_cluster_ip_range).toBe('10.96.0.0/12');
    expect(services.kubelet.cluster_dns_server).toBe('10.96.0.10');
  });

  const examples = new URL('../../../examples/', import.meta.url);
  it.each(readdirSync(examples).filter((name) => name.endsWith('.yml')))(
    'reads examples/%s cleanly',
    (name) => {
      const spec = specOf(readFileSync(new URL(name, examples), 'utf8'));
      expect(specSchema.parse(spec)).toEqual(spec);
    },
  );

  it('writes a valid starter spec', () => {
    expect(specOf(starterSpec('Null')).cluster_name).toBe('null');
  });
});

describe('files as people write them', () => {
  it.each([
    ['a BOM and CRLF', `\ufeff${ONE_NODE.replaceAll('\n', '\r\n')}`],
    ['empty documents around it', `---\n# notes\n---\n${ONE_NODE}---\n`],
    [
      'JSON indented with tabs',
      JSON.stringify(
        { nodes: [{ address: '192.0.2.1', user: 'ops', role: ['worker', 'etcd', 'controlplane'] }] },
        null,
        '\t',
      ),
    ],
    ['roles in one scalar', ONE_NODE.replace(/\[.*\]/, 'Worker, control-plane, etcd, worker')],
    [
      'a quoted port and empty values',
      `${ONE_NODE}    port: "22"\n    labels:\n    ssh_key: ""\ncluster_name: ~\nbastion_host:\nnetwork: {mtu: 0}\ndns: null\nprivate_registries: []`,
    ],
    [
      'a bastion without an address',
      `${ONE_NODE}bastion_host: {address: "", port: "", ssh_agent_auth: false}`,
    ],
    [
      'merge keys',
      'x: &a {user: ops, port: 1}\ny: &b {user: other}\nnodes:\n- {<<: [*a, *b], port: 22, address: 192.0.2.1, role: [etcd, controlplane, worker]}',
    ],
    [
      'fields that ask for what happens anyway',
      `${ONE_NODE}dind: no\ncloud_provider: {name: '', awsCloudProvider: {global: {disable-strict-zone-check: false}}}\nauthorization: {mode: rbac}\ningress: {provider: none}\nprefix_path: /\nservices: {kube-api: {event_rate_limit: {enabled: false, configuration: {a: b}}}}`,
    ],
  ])('gives the clean result for %s', (_, text) => {
    expect(specOf(text)).toStrictEqual(specOf(ONE_NODE));
  });

  it("accepts Pulumi's spellings and leaves users' keys alone", () => {
    const spec = specOf(`${ONE_NODE}    hostnameOverride: Node-A
    labels: {myLabel: x, extraEnvs: y}
kubernetesVersion: 1.32.13-rancher1-2
dns: {upstreamNameservers: [192.0.2.53]}
services:
  kubeApi: {extraEnvs: ["a=b,c"], alwaysPullImages: yes, extraArgs: {--oidc_client_id: x}}
  kubelet: {infraContainerImage: "example.com/pause:3"}`);
    expect(spec).toMatchObject({
      kubernetes_version: 'v1.32.13',
      nodes: [{ hostname_override: 'node-a', labels: { myLabel: 'x', extraEnvs: 'y' } }],
      dns: { upstreamnameservers: ['192.0.2.53'] },
      services: {
        'kube-api': { extra_env: ['a=b,c'], always_pull_images: true, extra_args: { oidc_client_id: 'x' } },
      },
      system_images: { pod_infra_container: 'example.com/pause:3' },
    });
  });

  it('keeps bare and empty values as typed', () => {
    const spec = specOf(`${ONE_NODE}    labels: {a: 1.10, b: 0755, c: True, d: no, e: "", f: , g: 1e3}`);
    expect(spec.nodes[0]?.labels).toEqual({
      a: '1.10',
      b: '0755',
      c: 'True',
      d: 'no',
      e: '',
      f: '',
      g: '1e3',
    });
  });

  it('merges a repeated block', () => {
    const { ok, problems, spec } = parseSpec(
      `${ONE_NODE}services: {etcd: {extra_env: A=1}}\nservices: {kubelet: {extra_env: B=2}}`,
    );
    expect({ ok, problems }).toMatchObject({ ok: true, problems: [{ path: 'services', line: 6 }] });
    expect(spec?.services).toMatchObject({ etcd: { extra_env: ['A=1'] }, kubelet: { extra_env: ['B=2'] } });
  });
});

describe('problems', () => {
  const node = (fields: string): string => `  - {user: ops, role: worker, ${fields}}`;
  const service = (name: string, fields: string): string => `services: {${name}: {${fields}}}`;

  it.each([
    ['    hostname_override: kube_master_2', 'nodes[0].hostname_override', '"kube-master-2"'],
    ['    address: 192.0.2.2', 'nodes[0].address', 'start a new entry'],
    ['    port: 022', 'nodes[0].port', 'whole number'],
    ['    internal_address: 2001:db8::1', 'nodes[0].internal_address', 'IPv4'],
    ['    internal_address: 10.42.3.4', 'nodes[0].internal_address', 'inside the pod range'],
    ['    labels: {a: b c}', 'nodes[0].labels.a', 'at most 63'],
    ['    taints: [{key: a, effect: Never}]', 'nodes[0].taints[0].effect', 'NoSchedule'],
    ['    host_key: abc', 'nodes[0].host_key', 'SHA256'],
    [node('address: 192.0.2.1'), 'nodes[1].address', 'Duplicate address and port'],
    [node('address: a, internal_address: 192.0.2.1'), 'nodes[1].internal_address', 'Duplicate'],
    [node('address: a, hostname_override: 192.0.2.1'), 'nodes[1].hostname_override', 'Duplicate name'],
    [node('address: "ops@a"'), 'nodes[1].address', 'without a user'],
    [node('address: 192.0.2.010'), 'nodes[1].address', 'leading zeros'],
    [node('port: 22'), 'nodes[1].address', 'required'],
    ['kubernetes_version: 1.3', 'kubernetes_version', 'not supported'],
    ['kubernetes_version: latest', 'kubernetes_version', 'Must be a release'],
    ['kubernetes_version: v1.29.1', 'kubernetes_version', '1.30 to 1.37'],
    ['kubernetes_version: v1.39.0', 'kubernetes_version', '1.30 to 1.37'],
    ['kubernetes_version: "1.38"', 'kubernetes_version', 'knows no release of 1.38'],
    [
      service('kube-controller', 'cluster_cidr: 172.17.0.1/24'),
      'services.kube-controller.cluster_cidr',
      '172.17.0.0/24',
    ],
    [
      service('kube-controller', 'cluster_cidr: 10.0.0.0/8'),
      'services.kube-controller.cluster_cidr',
      'overlap',
    ],
    [
      service('kube-controller', 'cluster_cidr: 10.42.0.0/25'),
      'services.kube-controller.cluster_cidr',
      'room for 0',
    ],
    [service('kubelet', 'cluster_dns_server: 10.96.0.10'), 'services.kubelet.cluster_dns_server', 'outside'],
    [service('kubelet', 'extra_args: {v: "1\\n2"}'), 'services.kubelet.extra_args.v', 'one line'],
    [
      service('kubelet', 'extra_args: {hostname_override: a}'),
      'services.kubelet.extra_args.hostname_override',
      "node's hostname_override",
    ],
    [
      service('kube-api', 'extra_args: {cloud-provider: a}'),
      'services.kube-api.extra_args.cloud-provider',
      '1.33',
    ],
    [service('etcd', 'extra_env: [ETCD_DATA_DIR=/a]'), 'services.etcd.extra_env[0]', 'sets this flag itself'],
    [
      'services: {kube-api: {service_cluster_ip_range: 10.1.0.0/16}, kube-controller: {service_cluster_ip_range: 10.2.0.0/16}}',
      'services.kube-controller.service_cluster_ip_range',
      'differs',
    ],
    ['private_registries: [{url: a, password: b}]', 'private_registries[0].user', 'both'],
    ['artifacts: {mirror: "https://a:b@example.com"}', 'artifacts.mirror', 'password'],
    ['upgrade_strategy: {max_unavailable_worker: 0%}', 'upgrade_strategy.max_unavailable_worker', '1%'],
    ['network: {plugin: weave}', 'network.plugin', 'Use "canal"'],
    ['\tcluster_name: a', '', 'tab'],
    ['\u00a0\u00a0port: 2', '', 'special space'],
    ['ssh_key_passphrase: “a”', '', 'typographic'],
    ['ssh_key_passphrase: !vault a', '', 'tags'],
    ['ssh_key_passphrase: caf\ufffd', '', 'UTF-8'],
    [': false', '', 'name before the colon'],
    ['--- {a: b}', '', 'second YAML document'],
  ])('refuses %s', (added, path, words) => {
    expect(onlyProblem(ONE_NODE + added)).toEqual({
      severity: 'error',
      path,
      line: 5,
      message: expect.stringContaining(words),
    });
  });

  it.each([
    [
      'upgradeStrategy: {drain: false, drainInput: {force: true}}',
      'upgrade_strategy.node_drain_input',
      'no effect',
    ],
    ['network: {plugin: none, mtu: 1400}', 'network.mtu', 'no effect'],
    ['bastion_host: {address: "", user: ops}', 'bastion_host', 'no effect'],
  ])('warns of %s', (added, path, words) => {
    expect(onlyProblem(ONE_NODE + added)).toEqual({
      severity: 'warning',
      path,
      line: 5,
      message: expect.stringContaining(words),
    });
  });

  it('takes two names that differ only in case for one', () => {
    const text = `${ONE_NODE}    hostname_override: Node-A\n  - {user: ops, role: worker, address: a, hostname_override: node-a}`;
    expect(onlyProblem(text)).toMatchObject({ line: 6, message: expect.stringContaining('Duplicate name') });
  });

  it('notices a list entry that YAML would join to the one above', () => {
    const text = `${ONE_NODE}services:\n  etcd:\n    extra_env:\n    - A=1\n      - B=2\n`;
    expect(onlyProblem(text)).toMatchObject({ severity: 'error', line: 9 });
  });

  it('reports bad values and cross-checks together, and still gives the nodes', () => {
    const { ok, problems, spec } = parseSpec(`nodes:
  - {address: a, user: ops, role: etcd, port: x}
  - {address: b, user: ops, role: etcd, hostname_override: A}
dns: {provider: bind}`);
    expect(ok).toBe(false);
    expect(spec?.nodes).toHaveLength(2);
    expect(problems.map(({ line, severity, path }) => `${line} ${severity} ${path}`)).toEqual([
      '1 error nodes',
      '1 warning nodes',
      '1 warning nodes',
      '2 error nodes[0].port',
      '3 error nodes[1].hostname_override',
      '4 error dns.provider',
    ]);
  });

  it.each(['', '# nothing', 'nodes: []', 'nodes:\n  address: a', '[1]'])('gives no spec for %j', (text) => {
    expect(parseSpec(text)).toEqual({ ok: false, problems: [expect.objectContaining({ line: 1 })] });
  });
});

describe('limits', () => {
  const withNodes = (count: number): string =>
    ONE_NODE +
    Array.from({ length: count - 1 }, (_, n) => `  - {address: n${n}, user: ops, role: worker}\n`).join('') +
    'services: {kube-controller: {cluster_cidr: 10.128.0.0/14}}';
  const aliases = Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n');

  it('reads 1000 nodes', () => {
    expect(specOf(withNodes(1000)).nodes).toHaveLength(1000);
  });

  it.each([
    ['nodes', withNodes(1001), '1000'],
    ['size', `${ONE_NODE}#${'é'.repeat(600_000)}`, '1 MiB'],
    ['aliases', `a0: &a0 x\n${aliases}`, 'aliases'],
    ['an alias to itself', 'a: &a [*a]', 'anchor'],
    ['depth', `a: ${'['.repeat(20_000)}${']'.repeat(20_000)}`, 'nested'],
  ])('refuses a spec past the limit on %s', (_, text, words) => {
    expect(onlyProblem(text).message).toContain(words);
  });
});
