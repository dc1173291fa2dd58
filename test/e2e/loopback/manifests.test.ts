// Add-ons against a real API server. It has no nodes, so no add-on's program runs here.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { yamlDocuments } from '../../../shared/base/yaml.ts';
import { manifestSchema } from '../../../shared/model/manifests.ts';
import { addonChanges, addonObjects, applyAddonChanges } from '../../../shared/parts/addons/addons.ts';
import { applyManifests } from '../../../shared/parts/manifests/apply.ts';
import { earlierManifests } from '../../../shared/parts/manifests/leftovers.ts';
import { planManifests } from '../../../shared/parts/manifests/part.ts';
import { generationOf, specWith } from '../../support/fixtures.ts';
import { apiServerSkipReason, startApiServer } from '../../support/servers/api-server.ts';
import { readUpstream, upstreamSkipReason } from '../../support/upstream/manifests.ts';

const skipReason = apiServerSkipReason() ?? upstreamSkipReason();

const object = (apiVersion, kind, name, rest = {}, namespace = undefined) => ({
  apiVersion,
  kind,
  metadata: { name, namespace },
  ...rest,
});
const configMap = (name, data = {}, namespace = undefined) =>
  object('v1', 'ConfigMap', name, { data }, namespace);
const podSpec = (image) => ({ containers: [{ name: 'a', image, resources: { limits: { cpu: '1000m' } } }] });
const job = (image) =>
  object('batch/v1', 'Job', 'once', {
    spec: { template: { spec: { ...podSpec(image), restartPolicy: 'Never' } } },
  });

describe.skipIf(skipReason)(`add-ons${skipReason ? ` (skipped: ${skipReason})` : ''}`, () => {
  let api;
  let kube;
  beforeAll(async () => {
    api = await startApiServer();
    kube = await api.client();
  });
  afterAll(() => api?.stop());

  const read = async (...args) => JSON.parse(await api.kubectl('get', '-o=json', ...args));
  const exists = async (...args) =>
    (await api.kubectl('get', '--ignore-not-found', '-o=name', ...args)) !== '';

  /** The two steps of a run, with generations kept in memory. */
  function newCluster(download = readUpstream) {
    const generations = [undefined];
    const cluster = { generation: 0, appliedGeneration: 0 };
    const state = { generation: async (number) => generations[number] };
    const plan = (spec, isRepair = false) =>
      planManifests({
        spec,
        state,
        cluster,
        previous: generations.at(-1),
        isRepair,
        kube,
        download,
        kubernetesVersion: '1.34.3',
      });
    const drift = async () =>
      (await plan(generations.at(-1).spec, true)).changes.map((change) => change.object);

    /** Ends once every object is applied: nothing here would make upstream's pods available. */
    async function up(fields, isRepair = false) {
      const spec = isRepair ? generations.at(-1).spec : specWith(fields);
      const planned = await plan(spec, isRepair);
      const generation = { spec, manifests: manifestSchema.array().optional().parse(planned.stored) };
      cluster.generation = generations.push(generation) - 1;
      const addons = planned.changes.map((change) => ({ ...change, part: 'Addons' }));
      const input = { kube, generation, plan: { addons }, earlier: () => earlierManifests(state, cluster) };
      for (let stage = '', since = Date.now(); ; await sleep(200)) {
        const result = await applyManifests(input, { stage, elapsedSeconds: (Date.now() - since) / 1000 });
        if (result.done || result.stage === 'rollout') {
          cluster.appliedGeneration = cluster.generation;
          return { ...planned, ...result };
        }
        if (result.stage !== stage) [stage, since] = [result.stage, Date.now()];
      }
    }
    return { plan: (fields) => plan(specWith(fields)), up, drift, repair: () => up({}, true) };
  }

  const placement = {
    node_selector: { zone: 'a' },
    tolerations: [{ key: 'special', operator: 'Exists' }],
    update_strategy: { strategy: 'RollingUpdate', rolling_update: { maxUnavailable: 2 } },
  };
  const variablesOf = ({ spec }, name) =>
    Object.fromEntries(
      spec.template.spec.containers
        .find((each) => each.name === name)
        .env.map((each) => [each.name, each.value ?? each.valueFrom]),
    );

  async function install(fields) {
    const cluster = newCluster();
    expect((await cluster.up(fields)).waiting).toContain('is not available');
    expect([await cluster.drift(), (await cluster.plan(fields)).changes]).toEqual([[], []]);
    return cluster;
  }

  it('accepts flannel, from a private registry', async () => {
    await install({
      private_registries: [{ url: 'registry.example.com', is_default: true }],
      network: {
        plugin: 'flannel',
        mtu: 1400,
        options: { flannel_backend_port: 4789, flannel_iface: 'eth1' },
      },
    });
    const agents = await read('-n', 'kube-flannel', 'daemonset/kube-flannel-ds');
    expect(
      JSON.parse((await read('-n', 'kube-flannel', 'configmap/kube-flannel-cfg')).data['net-conf.json']),
    ).toEqual({
      Network: '10.42.0.0/16',
      Backend: { Type: 'vxlan', Port: 4789, VNI: 1, MTU: 1450 },
    });
    expect(variablesOf(agents, 'kube-flannel').FLANNELD_IFACE).toBe('eth1');
    expect(agents.spec.template.spec.initContainers[0].image).toMatch(
      /^registry\.example\.com\/flannel-io\//,
    );
  });

  it('accepts canal', async () => {
    await install({
      network: { plugin: 'canal', mtu: 1400, ...placement },
      system_images: { canal_node: 'mine/node:1' },
    });
    const agents = await read('-n', 'kube-system', 'daemonset/canal');
    expect(agents.spec).toMatchObject({
      updateStrategy: { rollingUpdate: { maxUnavailable: 2 } },
      template: { spec: { nodeSelector: { zone: 'a' }, containers: [{ image: 'mine/node:1' }, {}] } },
    });
    expect(variablesOf(agents, 'kube-flannel').FLANNELD_IFACE).toMatchObject({
      fieldRef: { fieldPath: 'status.hostIP' },
    });
    expect((await read('-n', 'kube-system', 'configmap/canal-config')).data.veth_mtu).toBe('1400');
  });

  it('accepts Calico with dual stack', async () => {
    const ranges = {
      cluster_cidr: '10.42.0.0/16,fd00:42::/56',
      service_cluster_ip_range: '10.43.0.0/16,fd00:43::/112',
    };
    await install({ network: { plugin: 'calico', ...placement }, services: { 'kube-controller': ranges } });
    expect(
      variablesOf(await read('-n', 'kube-system', 'daemonset/calico-node'), 'calico-node'),
    ).toMatchObject({
      CALICO_IPV4POOL_CIDR: '10.42.0.0/16',
      CALICO_IPV6POOL_CIDR: 'fd00:42::/56',
      FELIX_IPV6SUPPORT: 'true',
    });
    const { data } = await read('-n', 'kube-system', 'configmap/calico-config');
    expect(JSON.parse(data.cni_network_config.replace('__CNI_MTU__', '0')).plugins[0].ipam.assign_ipv6).toBe(
      'true',
    );
  });

  it('accepts CoreDNS with its options, the node cache and metrics-server', async () => {
    const dns = {
      ...placement,
      stubdomains: { 'corp.example': ['192.0.2.53'] },
      linear_autoscaler_params: { min: 1, max: 1 },
      nodelocal: { ip_address: '169.254.20.10', node_selector: { zone: 'a' } },
    };
    await api.apply(...addonObjects(generationOf(specWith({ dns }))).map((change) => change.object));
    await install({
      dns,
      monitoring: {
        provider: 'metrics-server',
        replicas: 2,
        options: { 'metric-resolution': '30s' },
        ...placement,
      },
    });

    expect((await read('-n', 'kube-system', 'deployment/coredns')).spec).toMatchObject({
      replicas: 1,
      template: { spec: { nodeSelector: { zone: 'a' } } },
    });
    const { Corefile } = (await read('-n', 'kube-system', 'configmap/node-local-dns')).data;
    expect(Corefile).toMatch(/bind 169\.254\.20\.10\n\s*forward \. 10\.43\.0\.10/);
    expect(Corefile).not.toContain('__');
    const { spec } = await read('-n', 'kube-system', 'deployment/metrics-server');
    expect([
      spec.replicas,
      spec.template.spec.containers[0].args.filter((flag) => flag.includes('resolution')),
    ]).toEqual([2, ['--metric-resolution=30s']]);
    await api.kubectl('delete', 'apiservice', 'v1beta1.metrics.k8s.io');
  });

  it("takes CoreDNS's disruption budget away while another covers its pods", async () => {
    const generation = generationOf(specWith());
    const changes = async () =>
      (await addonChanges(kube, generation)).filter(({ object }) => object.kind === 'PodDisruptionBudget');
    const theirs = (app) =>
      object(
        'policy/v1',
        'PodDisruptionBudget',
        'coredns',
        { spec: { selector: { matchLabels: { 'k8s-app': app } } } },
        'kube-system',
      );
    await api.apply(theirs('other'));
    await applyAddonChanges(kube, await changes());
    expect(await changes()).toEqual([]);

    await api.apply(theirs('kube-dns'));
    expect(await changes()).toMatchObject([
      { action: 'remove', object: { metadata: { name: 'keelson-coredns' } } },
    ]);
    await api.kubectl('delete', '-n', 'kube-system', 'pdb/keelson-coredns');
    expect(await changes()).toEqual([]);
    await api.kubectl('delete', '-n', 'kube-system', 'pdb/coredns');
    expect(await changes()).toMatchObject([{ action: 'apply' }]);
  });

  it('accepts ingress-nginx in each mode, and repeats its Jobs only when something else is mended', async () => {
    const ingress = {
      provider: 'nginx',
      ...placement,
      http_port: 8080,
      default_backend: true,
      options: { 'use-gzip': true },
      extra_args: { 'enable-ssl-passthrough': true },
      extra_envs: [{ name: 'TZ', value: 'UTC' }],
      extra_volumes: [{ name: 'more', emptyDir: {} }],
      extra_volume_mounts: [{ name: 'more', mountPath: '/more' }],
    };
    const pod = async () =>
      (await read('-n', 'ingress-nginx', 'daemonset/ingress-nginx-controller')).spec.template.spec;
    const cluster = await install({ ingress });
    expect((await pod()).containers[0].ports).toContainEqual(
      expect.objectContaining({ containerPort: 80, hostPort: 8080 }),
    );
    expect((await read('-n', 'ingress-nginx', 'configmap/ingress-nginx-controller')).data).toEqual({
      'use-gzip': 'true',
    });

    await api.kubectl('delete', '-n', 'ingress-nginx', 'jobs', '--all');
    expect(await cluster.drift()).toEqual([]);
    await api.kubectl('delete', 'validatingwebhookconfiguration', 'ingress-nginx-admission');
    expect(await cluster.drift()).toContain('Job ingress-nginx/ingress-nginx-admission-patch');

    await cluster.up({ ingress: { ...ingress, network_mode: 'hostNetwork' } });
    expect(await pod()).toMatchObject({
      hostNetwork: true,
      containers: [{ args: expect.arrayContaining(['--http-port=8080']) }],
    });
    await cluster.up({ ingress: { provider: 'nginx', network_mode: 'none' } });
    expect(JSON.stringify(await pod())).not.toMatch(/hostPort|hostNetwork|"more"/);
    expect((await cluster.plan({})).prunes).toEqual(['namespace/ingress-nginx']);
  });

  it("accepts Traefik in each mode, and frees the hosts' ports of ingress-nginx before it waits for it", async () => {
    const cluster = await install({ ingress: { provider: 'nginx' } });
    const ingress = {
      provider: 'traefik',
      ...placement,
      extra_envs: [{ name: 'TZ', value: 'UTC' }],
      extra_volumes: [{ name: 'more', emptyDir: {} }],
      extra_volume_mounts: [{ name: 'more', mountPath: '/more' }],
    };
    expect(await cluster.up({ ingress })).toMatchObject({
      waiting: expect.stringContaining('DaemonSet traefik/traefik is not available'),
      prunes: ['namespace/ingress-nginx'],
      notes: [expect.stringContaining('the class "nginx" stay unserved')],
    });
    expect(await exists('-n', 'ingress-nginx', 'daemonset/ingress-nginx-controller')).toBe(false);
    expect((await read('-n', 'traefik', 'daemonset/traefik')).spec).toMatchObject({
      updateStrategy: { rollingUpdate: { maxUnavailable: 2 } },
      template: {
        spec: {
          nodeSelector: { zone: 'a' },
          tolerations: placement.tolerations,
          containers: [{ env: ingress.extra_envs, volumeMounts: [{}, { name: 'more' }] }],
        },
      },
    });

    for (const network_mode of ['hostNetwork', 'none', 'hostPort']) {
      await cluster.up({ ingress: { ...ingress, network_mode } });
      expect(await cluster.drift()).toEqual([]);
    }
  });

  it("refuses an upstream file that is not the pinned one, and a user's that is empty", async () => {
    await expect(newCluster(async () => 'other').plan({ network: { plugin: 'canal' } })).rejects.toThrow(
      'has the SHA-256',
    );
    await expect(
      newCluster(async () => '').plan({ addons_include: ['https://example.com/a'] }),
    ).rejects.toThrow('holds no object');
  });

  it("applies the user's in order, repairs them, and prunes what it created once data is confirmed", async () => {
    const names = { kind: 'Mouse', plural: 'mice' };
    const versions = [
      { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } },
    ];
    const definition = object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'mice.example.com', {
      spec: { group: 'example.com', scope: 'Namespaced', names, versions },
    });
    const labels = { app: 'web' };
    const web = object(
      'apps/v1',
      'Deployment',
      'web',
      { spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: podSpec('a') } } },
      'apps',
    );
    const first = [
      object('v1', 'Namespace', 'apps'),
      definition,
      configMap('twice', { from: 'first' }),
      configMap('theirs', { a: 'b' }),
      job('a'),
    ];
    const second = [
      object('example.com/v1', 'Mouse', 'one', {}, 'apps'),
      web,
      configMap('twice', { from: 'second' }),
    ];
    const cluster = newCluster(async () => yamlDocuments(second));
    const fields = (objects) => ({
      addons: yamlDocuments(objects),
      addons_include: ['https://example.com/second.yaml'],
    });
    await api.kubectl('create', '-n', 'kube-system', 'configmap', 'theirs');

    expect((await cluster.up(fields(first))).done).toBe('7 objects applied, 0 removed');
    expect((await read('-n', 'kube-system', 'configmap/twice')).data.from).toBe('second');
    expect(await cluster.drift()).toEqual([]);

    await api.kubectl('delete', '-n', 'kube-system', 'job/once');
    await api.kubectl('delete', '-n', 'apps', 'mice/one');
    await api.kubectl('set', 'image', '-n', 'apps', 'deployment/web', 'a=edited');
    expect(await cluster.drift()).toEqual(['Mouse apps/one', 'Deployment apps/web']);
    await cluster.repair();
    expect([await cluster.drift(), await exists('-n', 'kube-system', 'job/once')]).toEqual([[], false]);

    for (const image of ['b', 'c']) await cluster.up(fields([...first.slice(0, -1), job(image)]));
    expect((await read('-n', 'kube-system', 'job/once')).spec.template.spec.containers[0].image).toBe('c');

    // The namespace and the definition still hold what the spec wants.
    const { changes, prunes } = await cluster.up(fields([configMap('new')]));
    expect([changes.filter(({ action }) => action === 'remove'), prunes]).toEqual([
      [{ action: 'remove', object: 'Job kube-system/once' }],
      [],
    ]);
    expect([
      await exists('-n', 'kube-system', 'job/once'),
      await exists('-n', 'kube-system', 'configmap/theirs'),
    ]).toEqual([false, true]);

    await cluster.up(fields(first));
    expect((await cluster.plan({})).prunes.sort()).toEqual([
      'customresourcedefinition/mice.example.com',
      'namespace/apps',
      'spec/addons',
      'spec/addons_include',
    ]);
  });

  it('fails at once for a wrong field, after the timeout for a missing kind, and prunes what a failed run made', async () => {
    const cluster = newCluster();
    const up = (...objects) => cluster.up({ addons: yamlDocuments(objects), addon_job_timeout: 1 });
    await expect(up(configMap('made'), { ...configMap('wrong'), dta: {} })).rejects.toThrow(/dta/);
    await expect(up(object('example.com/v9', 'Absent', 'a'))).rejects.toThrow(
      'After 1 s, Absent a is not applied: the cluster has no Absent',
    );
    await expect(up(configMap('coredns'))).rejects.toThrow('which Keelson applies itself');
    await up(configMap('fine'));
    expect(await exists('-n', 'kube-system', 'configmap/made')).toBe(false);
  });
});
