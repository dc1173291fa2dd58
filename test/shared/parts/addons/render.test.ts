import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { sha256 } from '../../../../shared/base/digest.ts';
import { yamlDocuments } from '../../../../shared/base/yaml.ts';
import { objectsOf } from '../../../../shared/model/manifests.ts';
import { inventoryOf } from '../../../../shared/operations/mirror/inventory.ts';
import { corednsObjects } from '../../../../shared/parts/addons/coredns.ts';
import { DIGESTS, UPSTREAMS, urlOf } from '../../../../shared/parts/manifests/catalogue.ts';
import { renderManifests } from '../../../../shared/parts/manifests/render.ts';
import { rowOf, VERSION_TABLE } from '../../../../shared/spec/version-table.ts';
import { generationOf, hostileLine, nodeAt, SEEDED, specWith } from '../../../support/fixtures.ts';
import { readUpstream, upstreamSkipReason } from '../../../support/upstream/manifests.ts';

const ROW = rowOf('1.34');
const offline = () => Promise.reject(new Error('It downloaded.'));
const manifestsOf = (fields, options = {}) =>
  renderManifests({
    spec: specWith(fields),
    kubernetesVersion: '1.34.3',
    download: readUpstream,
    ...options,
  });
const podOf = async (fields, options) =>
  objectsOf(await manifestsOf(fields, options)).find(({ kind }) => kind === 'DaemonSet').spec.template.spec;

describe("an add-on's version", () => {
  it('has a pinned digest wherever the file is in the repository, and no digest is left over', () => {
    const urls = Object.values(VERSION_TABLE).flatMap((row) =>
      Object.values(UPSTREAMS)
        .filter((upstream) => upstream !== UPSTREAMS.metrics && upstream !== UPSTREAMS.nodelocal)
        .map((upstream) => urlOf(upstream, row)),
    );
    expect(new Set(urls)).toEqual(new Set(Object.keys(DIGESTS)));
  });

  it.for([
    ['1.30.14', { network: { plugin: 'canal' } }, '/v3.29.7/manifests/canal.yaml'],
    ['1.33.1', { network: { plugin: 'calico' } }, '/v3.31.7/manifests/calico.yaml'],
    ['1.30.14', { monitoring: { provider: 'metrics-server' } }, '/v0.7.2/components.yaml'],
    ['1.38.0', { monitoring: { provider: 'metrics-server' } }, '/v0.9.0/components.yaml'],
  ])('follows Kubernetes %s, for %j', async ([kubernetesVersion, fields, path]) => {
    const download = (url) => Promise.reject(new Error(url));
    await expect(manifestsOf(fields, { kubernetesVersion, download })).rejects.toThrow(path);
  });

  it('moves forward with the minor', () => {
    const applied = [{ upstream: { url: urlOf(UPSTREAMS.calico, rowOf('1.30')) } }];
    expect(urlOf(UPSTREAMS.calico, ROW, applied)).toContain(`/v${ROW.calico}/`);
  });
});

describe.skipIf(upstreamSkipReason())(`upstream's manifests (${upstreamSkipReason() ?? 'present'})`, () => {
  it('never go back from a version that was applied, but do from one that failed', async () => {
    const fields = { network: { plugin: 'canal' }, monitoring: { provider: 'metrics-server' } };
    const stored = await manifestsOf(fields);
    const older = { kubernetesVersion: '1.32.3', download: offline, previous: stored };
    expect(await manifestsOf(fields, { ...older, applied: stored })).toEqual(stored);
    await expect(manifestsOf(fields, older)).rejects.toThrow('It downloaded.');
  });

  it.for(['flannel', 'canal', 'calico'])(
    "let %s write to the host's folders under SELinux",
    async (plugin) => {
      const pod = await podOf({ network: { plugin } });
      const onHost = pod.volumes.filter(({ hostPath }) => hostPath).map(({ name }) => name);
      const writers = [...pod.initContainers, ...pod.containers].filter(({ volumeMounts }) =>
        volumeMounts.some(({ name }) => onHost.includes(name)),
      );
      const isConfined = ({ securityContext: own }) =>
        !own?.privileged && (own?.seLinuxOptions ?? pod.securityContext?.seLinuxOptions)?.type !== 'spc_t';
      expect(writers.length).toBeGreaterThan(2);
      expect(writers.filter(isConfined)).toEqual([]);
    },
  );
});

describe('Traefik', () => {
  const traefik = (ingress) => podOf({ ingress: { provider: 'traefik', ...ingress } }, { download: offline });

  it.for([
    [{}, 65_532, [80, 443]],
    [{ network_mode: 'none' }, 65_532, [undefined, undefined]],
    [{ network_mode: 'hostNetwork', http_port: 8080, https_port: 8443 }, 65_532, [8080, 8443]],
    [{ network_mode: 'hostNetwork' }, 0, [80, 443]],
  ])('is root only where it has to be: %j', async ([ingress, user, ports]) => {
    const { securityContext, containers } = await traefik(ingress);
    expect([securityContext.runAsUser, containers[0].ports.map(({ hostPort }) => hostPort)]).toEqual([
      user,
      ports,
    ]);
  });

  it("takes a flag as text and in place of Keelson's, and none of ingress-nginx's", async () => {
    await fc.assert(
      fc.asyncProperty(hostileLine, async (text) => {
        const extra_args = { 'Log.Level': `x${text}x`, 'enable-ssl-passthrough': true };
        const { args } = (await traefik({ extra_args })).containers[0];
        expect(args.filter((flag) => /^--(log\.|enable)/i.test(flag))).toEqual([`--Log.Level=x${text}x`]);
      }),
      SEEDED,
    );
  });
});

it("lists Traefik's image, the local-path manifest, and the image of its helper pod for a mirror", async () => {
  const object = (kind, name, rest) => ({ apiVersion: 'v1', kind, metadata: { name }, ...rest });
  const containers = [
    { name: 'local-path-provisioner', image: 'docker.io/rancher/local-path-provisioner:v1' },
  ];
  const manifest = yamlDocuments([
    object('Namespace', 'local-path-storage'),
    object('StorageClass', 'local-path'),
    object('ConfigMap', 'local-path-config', { data: { setup: '' } }),
    object('Deployment', 'local-path-provisioner', {
      spec: { template: { metadata: {}, spec: { containers } } },
    }),
  ]);
  const url = urlOf(UPSTREAMS.localPath, ROW);
  const spec = specWith({
    ingress: { provider: 'traefik' },
    storage: { provider: 'local-path' },
    private_registries: [{ url: 'registry.example.com', is_default: true }],
    artifacts: { sha256: { [url]: sha256(manifest) } },
  });
  const { files, images } = await inventoryOf(spec, [], async () => manifest);

  expect(files.map((file) => file.url)).toEqual([url]);
  for (const path of [
    `library/traefik:v${ROW.traefik}`,
    `library/busybox:${ROW.busybox}`,
    'rancher/local-path-provisioner:v1',
  ])
    expect(images).toContainEqual({ source: `docker.io/${path}`, target: `registry.example.com/${path}` });
});

describe("CoreDNS's disruption budget", () => {
  const cluster = (workers, role = ['worker']) => [
    nodeAt(1, ['etcd', 'controlplane', ...(workers === 0 ? ['worker'] : [])]),
    ...Array.from({ length: workers }, (_, index) => nodeAt(index + 2, role)),
  ];

  it.for([
    ['one node', { nodes: cluster(0) }, 1, 1],
    ['no worker', { nodes: cluster(2, ['etcd', 'controlplane']) }, 2, 1],
    ['two workers', { nodes: cluster(2) }, 2, 1],
    [
      'two workers that are drained together',
      { nodes: cluster(2), upgrade_strategy: { max_unavailable_worker: 2 } },
      2,
      2,
    ],
    [
      'a pod that may have no node',
      { nodes: cluster(1), dns: { tolerations: [{ key: 'a', operator: 'Exists' }] } },
      2,
      2,
    ],
    ['a label that the spec does not set', { nodes: cluster(3), dns: { node_selector: { a: 'b' } } }, 2, 2],
    [
      'a pod on every worker',
      {
        nodes: cluster(6),
        dns: { linear_autoscaler_params: { min: 6 } },
        upgrade_strategy: { max_unavailable_worker: '50%' },
      },
      6,
      3,
    ],
  ])('lets a drain end, with %s', ([, fields, replicas, maxUnavailable]) => {
    const [deployment, budget] = corednsObjects(generationOf(specWith(fields))).slice(-2);
    expect([deployment.spec.replicas, budget.spec]).toEqual([
      replicas,
      { selector: deployment.spec.selector, maxUnavailable, unhealthyPodEvictionPolicy: 'AlwaysAllow' },
    ]);
  });
});
