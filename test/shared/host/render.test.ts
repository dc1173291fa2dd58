import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { phaseSchema } from '../../../shared/contract/plan.ts';
import { cleanHost } from '../../../shared/host/clean.ts';
import { runJob } from '../../../shared/host/jobs.ts';
import { phaseScript } from '../../../shared/host/provision.ts';
import { componentOfPath, type HostRendering, renderHost } from '../../../shared/host/render.ts';
import { environmentFile, execWord } from '../../../shared/host/systemd.ts';
import { generateClusterKeys } from '../../../shared/pki/cluster-keys.ts';
import { completeCertificates } from '../../../shared/pki/node-certificates.ts';
import type { Spec } from '../../../shared/spec/schema.ts';
import type { Session } from '../../../shared/ssh/session.ts';
import { againstPaths } from '../../../shared/validate/flags/against-paths.ts';
import {
  ALL_ROLES,
  anyNodes,
  anyTraits,
  contentOf,
  generationOf,
  hostileLine,
  hostileText,
  nodeAt,
  render,
  renderInput,
  SEEDED,
  specWith,
} from '../../support/fixtures.ts';

const KUBELET_CONFIG = '/etc/keelson/kubelet/config.yaml';
const CONTAINERD_CONFIG = '/etc/keelson/keelson-containerd/config.toml';
const API_UNIT = '/etc/systemd/system/kube-apiserver.service';
const APPLIED = '/etc/keelson/system/applied';

const filesOf = ({ components }: HostRendering) => components.flatMap(({ files }) => files);
const namesOf = ({ components }: HostRendering) => components.map(({ name }) => name);

/** A spec with `text` in each service's flags and variables, and with a registry's `password`. */
function specHolding(text: string, password: string): Spec {
  const extra_env = [`NOTE=${text}`];
  const names = ['etcd', 'kube-api', 'kube-controller', 'scheduler', 'kubelet', 'kubeproxy'];
  const flagOf = (name) => (name === 'etcd' ? 'auth-token' : 'vmodule');
  const services = Object.fromEntries(
    names.map((name) => [name, { extra_args: { [flagOf(name)]: text }, extra_env }]),
  );
  return specWith({
    services: { ...services, containerd: { extra_env } },
    private_registries: [{ url: 'registry.example.com', user: 'ci', password }],
  });
}

describe('rendering', () => {
  it("lets a flag name any file in the services' own folders", () => {
    const spec = specWith({ services: { 'kube-api': { pod_security_configuration: 'baseline' } } });
    const paths = filesOf(render(spec))
      .map(({ path }) => path)
      .filter((path) =>
        /^\/etc\/keelson\/(etcd|kubelet|kube-\w+(-manager)?)\/[^/]*(\.\w+|kubeconfig)$/.test(path),
      );
    expect(paths.length).toBeGreaterThan(30);
    expect(paths.filter((value) => againstPaths({ service: 'kubelet', name: 'lock-file', value }))).toEqual(
      [],
    );
  });

  it('is the same whatever the order of nodes and keys', () => {
    const flags = fc.dictionary(
      fc.constantFrom('event-qps', 'max-pods', 'v', 'runonce'),
      fc.constantFrom('0', '1'),
    );
    const property = fc.property(anyNodes, flags, (nodes, extra_args) => {
      const reversed = Object.fromEntries(Object.entries(extra_args).reverse());
      const one = specWith({
        nodes,
        services: { kubelet: { extra_args }, kubeproxy: { extra_args: { v: '1' } } },
      });
      const other = specWith({
        services: { kubeproxy: { extra_args: { v: '1' } }, kubelet: { extra_args: reversed } },
        nodes: nodes.toReversed(),
      });
      for (const { hostname_override: name } of one.nodes)
        expect(render(other, name)).toEqual(render(one, name));
    });
    fc.assert(property, { ...SEEDED, numRuns: 20 });
  });

  it('changes nothing on another host but its firewall when a worker is added', () => {
    const apartFromFirewall = ({ artifacts, components }) => [
      artifacts,
      components.filter(({ name }) => name !== 'firewall'),
    ];
    const property = fc.property(anyNodes, anyTraits, (nodes, has) => {
      const proxy = { https_proxy: 'http://proxy.example.com:3128' };
      const before = specWith({ nodes, proxy });
      const after = specWith({ nodes: [nodeAt(99, ['worker']), ...nodes], proxy });
      for (const { hostname_override: name } of before.nodes) {
        expect(apartFromFirewall(render(after, name, { has }))).toEqual(
          apartFromFirewall(render(before, name, { has })),
        );
      }
    });
    fc.assert(property, { ...SEEDED, numRuns: 20 });
  });

  it("changes a file only in the one escaped value that holds a spec's text", () => {
    const plain = filesOf(render(specHolding('PLAIN', 'SECRET')));
    const property = fc.property(hostileLine, hostileText, (text, tail) => {
      const password = `p${tail}q`;
      const expected = plain.map(({ content }) =>
        content
          .replace(/(--[\w-]+)=PLAIN/, (_, flag) => execWord(`${flag}=${text}`))
          .replace('NOTE="PLAIN"\n', () => environmentFile([`NOTE=${text}`]))
          .replace('"SECRET"', () => JSON.stringify(password)),
      );
      const actual = filesOf(render(specHolding(text, password))).map(({ content }) => content);
      expect(actual).toEqual(expected);
    });
    fc.assert(property, SEEDED);
  });

  it('keeps values that YAML 1.1 would read as something else as strings', () => {
    const taints = ['on', 'no', '0o17', '1e3', 'null'].map((value, index) => ({ key: `k${index}`, value }));
    const rendering = render(specWith({ nodes: [nodeAt(1, ALL_ROLES, { taints })] }));
    const dropIn = parse(contentOf(rendering, '/etc/keelson/kubelet/config.d/taints.conf'), {
      version: '1.1',
    });
    expect(dropIn.registerWithTaints).toMatchObject(taints);
  });

  it('gives each file to the one component that drift will credit it to', () => {
    const property = fc.property(anyNodes, anyTraits, (nodes, has) => {
      const rendering = render(specWith({ nodes }), `n${nodes.length}`, { has });
      const owners = rendering.components.flatMap(({ name, files }) => files.map(() => name));
      const paths = filesOf(rendering).map(({ path }) => path);
      expect(paths.map(componentOfPath)).toEqual(owners);
      expect(new Set(paths).size).toBe(paths.length);
    });
    fc.assert(property, SEEDED);
  });

  it("keeps a control plane's secrets to root, and the cluster's keys off workers", async () => {
    const spec = specHolding('text', 'hunter2');
    const keys = await generateClusterKeys('cluster.local');
    const filesOn = async (name: string) => {
      const input = renderInput(spec, name);
      const certificates = await completeCertificates(spec, input.node, keys, {});
      return filesOf(renderHost({ ...input, keys, certificates }));
    };
    const secret = (await filesOn('n1')).filter(({ content }) =>
      /PRIVATE KEY|hunter2|secretbox/.test(content),
    );
    // etcd's account is shown its own folder, which no other can reach through /etc/keelson.
    expect(secret.filter(({ mode }) => mode !== '600').map(({ path }) => path)).toEqual([
      '/etc/keelson/etcd/etcd.key',
    ]);

    const onWorker = (await filesOn('n2')).map(({ content }) => content).join('');
    const clusterSecrets = [
      ...Object.values(keys.authorities).map(({ entries }) => entries[0]?.key),
      keys.serviceAccount.entries[0]?.privateKey,
      keys.encryption.entries[0]?.secret,
    ];
    for (const text of clusterSecrets) expect(onWorker).not.toContain(text);
  });

  it('keeps NodeRestriction beside the admission plugins that a user enables', () => {
    const extra_args = { 'enable-admission-plugins': 'DenyServiceExternalIPs' };
    expect(contentOf(render(specWith({ services: { 'kube-api': { extra_args } } })), API_UNIT)).toContain(
      '--enable-admission-plugins=NodeRestriction,DenyServiceExternalIPs',
    );
  });

  it('points an API server at its own etcd member, or else at all of them', () => {
    const nodes = [nodeAt(1, ['etcd', 'controlplane']), nodeAt(2, ['etcd']), nodeAt(3, ['controlplane'])];
    const serversOf = (name: string) =>
      /--etcd-servers=(\S+)/.exec(contentOf(render(specWith({ nodes }), name), API_UNIT))?.[1];
    expect(serversOf('n1')).toBe('https://127.0.0.1:2379');
    expect(serversOf('n3')).toBe('https://192.0.2.1:2379,https://192.0.2.2:2379');
  });
});

describe('hosts as users have them', () => {
  const spec = specWith();

  it('labels containers and programs only where SELinux has a policy for them', () => {
    const labelled = render(spec, 'n2', { has: ['selinux', 'containerPolicy'] });
    expect(contentOf(labelled, CONTAINERD_CONFIG)).toContain('enable_selinux = true');
    expect(contentOf(labelled, APPLIED)).toContain("label_for_selinux 'container_runtime_exec_t'");
    expect(contentOf(labelled, '/etc/keelson/manifests/haproxy.yaml')).toContain('spc_t');

    const withoutPolicy = render(spec, 'n2', { has: ['selinux'] });
    expect(contentOf(withoutPolicy, CONTAINERD_CONFIG)).toContain('enable_selinux = false');
    expect(contentOf(withoutPolicy, APPLIED)).not.toContain('selinux');
  });

  it.each([
    ['127.0.0.53', '/run/systemd/resolve/resolv.conf'],
    ['192.0.2.53', '/etc/resolv.conf'],
  ])('with systemd-resolved and the name server %s, gives pods %s', (server, file) => {
    const rendering = render(spec, 'n1', { nameservers: [server], has: ['resolvedUpstream'] });
    expect(parse(contentOf(rendering, KUBELET_CONFIG)).resolvConf).toBe(file);
  });

  it('downloads only arm64 programs to an aarch64 host', () => {
    const urls = render(spec, 'n1', { machine: 'aarch64' }).artifacts.map(({ url }) => url);
    expect(urls).toHaveLength(11);
    expect(urls.filter((url) => !url.includes('arm64'))).toEqual([]);
  });

  it.each([
    ['2.28', true],
    ['2.34', true],
    ['2.4', true],
    [undefined, true],
    ['2.35', false],
  ])('with glibc %s, takes the static containerd: %s', (glibc, isStatic) => {
    const { artifacts } = render(spec, 'n1', { glibc });
    expect(artifacts.some(({ url }) => url.includes('/containerd-static-'))).toBe(isStatic);
  });

  it('leaves the standard CNI folders to the user with network.plugin none', () => {
    const rendering = render(specWith({ network: { plugin: 'none' } }), 'n1', { has: ['firewalld'] });
    expect(namesOf(render(spec))).toContain('keelson-network');
    expect(namesOf(rendering)).not.toContain('keelson-network');
    expect(contentOf(rendering, CONTAINERD_CONFIG)).toContain('conf_dir = "/etc/cni/net.d"');
    expect(contentOf(rendering, APPLIED)).toContain('share_cni_plugins');
    expect(contentOf(rendering, APPLIED)).not.toContain('8472');
  });
});

describe('generated scripts', () => {
  const complaintsAbout = (script: string): string =>
    spawnSync('bash', ['-n'], { input: script }).stderr.toString();

  it.each(['n1', 'n2'])('are valid bash in every phase on %s', (name) => {
    const spec = { ...specHolding('\'"$(', "'\n"), trusted_ca: "it's\n" };
    const input = renderInput(spec, name, {
      has: ['selinux', 'containerPolicy', 'firewalld', 'networkManager'],
    });
    for (const phase of phaseSchema.options) {
      expect(complaintsAbout(phaseScript(phase, generationOf(spec), renderHost(input), input.facts))).toBe(
        '',
      );
    }
  });

  it('are valid bash as jobs, and so are their launchers', async () => {
    const launchers: string[] = [];
    const run = async (script: string) => ({ code: 0, stdout: `${launchers.push(script)}`, stderr: '' });
    const recorder = { label: 'n1', run } as unknown as Session;
    const writer = { clusterId: 'id', node: 'n1', epoch: 1, generation: 1, tenure: 0, revision: 0 };

    await cleanHost(recorder, writer, { isEtcd: true });
    await runJob(recorder, writer, {
      name: 'prepare',
      script: 'true',
      claim: { keysId: 'k', clusterName: 'c' },
    });

    const jobs = launchers.map((script) => atob(/^job_script='(.+)'$/m.exec(script)?.[1] ?? '!'));
    expect([...launchers, ...jobs].map(complaintsAbout)).toEqual(['', '', '', '']);
  });
});
