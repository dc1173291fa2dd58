// Flux's real CRDs on a real API server. No controller runs, so that no source or identity service is dialled.
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { sha256 } from '../../../shared/base/digest.ts';
import { nameOf, pathOf } from '../../../shared/base/kube-object.ts';
import { KubeClient } from '../../../shared/kube/client.ts';
import { readLive } from '../../../shared/kube/owned.ts';
import {
  controllerProblems,
  definitionProblems,
  foreignFaults,
} from '../../../shared/parts/flux/controllers.ts';
import { deployKeyName, deployKeysIn } from '../../../shared/parts/flux/deploy-keys.ts';
import { objectOf } from '../../../shared/parts/flux/kinds.ts';
import { applyInOrder, stamp, survey } from '../../../shared/parts/flux/ownership.ts';
import { planFlux } from '../../../shared/parts/flux/plan.ts';
import { unitsOf } from '../../../shared/parts/flux/wanted.ts';
import { CONTROLLERS } from '../../../shared/spec/blocks/flux.ts';
import {
  CERTIFICATE,
  CHART,
  GIT,
  HTTPS_URL,
  KNOWN_HOSTS,
  SSH_URL,
  textsOf,
} from '../../shared/parts/flux/fixtures.ts';
import { SOURCE_FORMS } from '../../shared/parts/flux/source-forms.ts';
import { specWith } from '../../support/fixtures.ts';
import { connectionTo } from '../../support/flux/processes.ts';
import { FLUX_MANIFEST, FLUX_VERSION, fluxManifestSkipReason } from '../../support/flux/programs.ts';
import { eventually } from '../../support/lab.ts';
import { newSshKey } from '../../support/loopback.ts';
import { type ApiServer, apiServerSkipReason, startApiServer } from '../../support/servers/api-server.ts';

const reason = apiServerSkipReason() ?? fluxManifestSkipReason();

const SYSTEM = {
  flux_system: { version: FLUX_VERSION, controllers: CONTROLLERS, registry: 'registry.example.com/mirror' },
  services: { kubelet: { cluster_domain: 'edge.internal' } },
  proxy: { https_proxy: 'http://me:hunter22@proxy.example.com:3128', no_proxy: ['git.example.com'] },
  private_registries: [{ url: 'registry.example.com', user: 'me', password: 'hunter22' }],
  trusted_ca: CERTIFICATE,
  nodes: undefined,
  connection: { host: 'https://192.0.2.1' },
};
const TENANT = { flux: { shop: { ...GIT, scope: 'namespace', namespace: 'shop' } } };

describe.skipIf(reason)(`Flux's objects${reason ? ` (skipped: ${reason})` : ''}`, () => {
  let api: ApiServer;
  let kube: KubeClient;
  let flux;
  beforeAll(async () => {
    api = await startApiServer();
    kube = await KubeClient.direct(connectionTo(api));
  });
  afterAll(() => api?.stop());

  function plan(fields: object, kubernetesVersion = '1.34.3') {
    const manifest = readFileSync(FLUX_MANIFEST, 'utf8');
    const spec = specWith({ ...SYSTEM, ...fields });
    return planFlux({
      cluster: { id: 'id' },
      state: { generation: async () => undefined },
      previous: flux && { spec, flux },
      spec,
      kube,
      kubernetesVersion,
      isRepair: false,
      download: async (url) => (url.endsWith('.yaml') ? manifest : `${sha256(manifest)}  install.yaml\n`),
    });
  }

  /** Keelson applies under strict validation. A field that the server dropped or rewrote would show as drift. */
  async function applyAll(objects): Promise<void> {
    await applyInOrder(kube, objects);
    expect((await survey(kube, objects, false)).stale.map(nameOf)).toEqual([]);
  }

  async function applyUnits(fields: object) {
    const objects = (await plan(fields)).stored.units.flatMap((unit) => unit.objects);
    await applyAll(objects);
    return objects;
  }

  const live = async (kind: string, namespace: string, name: string) =>
    JSON.parse(await api.kubectl('get', kind, name, '-n', namespace, '-o', 'json'));

  it('are installed for all seven controllers, fitted to the registry, domain, proxy and CA', async () => {
    flux = (await plan({})).stored;
    await applyAll(flux.installation.objects);
    await eventually(async () =>
      expect(await definitionProblems(kube, flux.installation.objects)).toEqual([]),
    );

    const deployments = await api.kubectl('get', 'deployments', '-n', 'flux-system', '-o', 'json');
    const pods = JSON.parse(deployments).items.map(({ spec }) => spec.template.spec);
    expect(pods).toHaveLength(7);
    for (const { containers, imagePullSecrets } of pods) {
      expect(containers[0].image).toMatch(/^registry\.example\.com\/mirror\/fluxcd\/[a-z-]+:v/);
      expect(containers[0].envFrom).toEqual([{ secretRef: { name: 'keelson-proxy' } }]);
      expect(containers[0].env.map(({ name }) => name)).toEqual(
        expect.arrayContaining(['NO_PROXY', 'SSL_CERT_DIR']),
      );
      expect(imagePullSecrets).toEqual([{ name: 'keelson-registry' }]);
    }
    expect(deployments).toContain('.svc.edge.internal.');
    expect(deployments).not.toMatch(/cluster\.local|hunter22/);
    expect(await controllerProblems(kube, flux)).toContain(
      'source-controller is not running (it has no ready pod).',
    );
  });

  it('are accepted for every source and credential, and read back with no field lost', async () => {
    const forms = Object.entries(SOURCE_FORMS);
    for (const [namespace, { given }] of forms) {
      const spec = specWith({ flux: { it: { ...given, namespace } } });
      await applyAll(unitsOf(spec)[0].objects.map((object) => stamp(object, 'other')));
    }
    for (const [namespace, { kind, spec, secrets = {} }] of forms) {
      expect((await readLive(kube, objectOf(kind, 'it', namespace))).spec, namespace).toEqual(spec);
      for (const [name, data] of Object.entries(secrets))
        expect(textsOf(await readLive(kube, objectOf('Secret', name, namespace))), namespace).toEqual(data);
    }
  });

  it('give a recovery the deploy keys that were generated, and no key of the spec', async () => {
    const objectsOf = (name, key) => {
      const git_repository = { url: SSH_URL, ssh_known_hosts: KNOWN_HOSTS, ssh_private_key: key };
      return unitsOf(specWith({ flux: { [name]: { git_repository } } }))[0].objects;
    };
    const [generated, own] = [newSshKey(), newSshKey()];
    await applyAll(
      [...objectsOf('made', generated), ...objectsOf('given', own)].map((each) => stamp(each, 'lost')),
    );

    expect(await deployKeysIn(kube, 'lost', [own])).toEqual({ [deployKeyName('made')]: generated });
  });

  it('would be refused with a field that the CRD lacks', async () => {
    const object = objectOf('Bucket', 'wrong', 'default', {
      spec: { ...SOURCE_FORMS['blob-public'].spec, containerName: 'c' },
    });
    await expect(kube.apply(pathOf(object), object)).rejects.toThrow('containerName');
  });

  it('are accepted with every field of a kustomization, an extension and a translation', async () => {
    const post_build = {
      substitute: { a: '1' },
      substitute_from: [{ kind: 'ConfigMap', name: 'c', optional: true }],
    };
    const web = {
      path: 'web',
      depends_on: ['infra'],
      sync_interval_in_seconds: 1,
      timeout_in_seconds: 2,
      retry_interval_in_seconds: 3,
      prune: true,
      force: true,
      wait: false,
      post_build,
    };
    const login = { username: 'me', password: 'hush', ca_cert: CERTIFICATE };
    await applyUnits({
      flux: { apps: { ...GIT, suspend: true, kustomizations: { infra: {}, web } } },
      extensions: {
        pinned: {
          ...CHART,
          chart: { ...CHART.chart, ...login },
          values: 'a: [{b: 1.5}, []]\nc: null\nd: {}',
          configuration_protected_settings: { e: 'f' },
        },
        rolling: {
          chart: { repository: 'oci://registry.example.com/charts', insecure: true, local_auth_ref: 'mine' },
          major_version: 1,
          scope: { namespace: {} },
        },
      },
      source_control_configurations: {
        old: { repository_url: HTTPS_URL, operator_params: '--sync-garbage-collection' },
      },
    });
    expect((await live('kustomization', 'default', 'apps-web')).spec).toEqual({
      sourceRef: { kind: 'GitRepository', name: 'apps' },
      path: 'web',
      dependsOn: [{ name: 'apps-infra' }],
      interval: '1s',
      timeout: '2s',
      retryInterval: '3s',
      prune: true,
      force: true,
      wait: false,
      postBuild: { substitute: { a: '1' }, substituteFrom: post_build.substitute_from },
      serviceAccountName: 'flux-applier',
      suspend: true,
    });
    expect((await live('helmrelease', 'keelson-extensions', 'pinned')).spec.values).toEqual({
      a: [{ b: 1.5 }, []],
      c: null,
      d: {},
    });
  });

  it('are refused for a Kubernetes that this Flux does not support', async () => {
    await expect(plan(TENANT, '1.32.3')).rejects.toThrow('Flux 2.9.0 needs Kubernetes 1.33');
  });

  it("go to someone else's Flux, which is left as it is, and takes no tenant that it would not confine", async () => {
    const upstream = parseAllDocuments(readFileSync(FLUX_MANIFEST, 'utf8')).map((each) => each.toJS());
    await api.kubectl('delete', 'deployments', '--all', '-n', 'flux-system');
    await api.apply(...upstream.filter(({ kind }) => kind === 'Deployment'));
    expect(await foreignFaults(kube, flux)).toMatchObject([
      { cause: expect.stringContaining('Someone else has installed') },
    ]);

    const { stored, changes } = await plan({ flux: { apps: GIT } });
    expect(stored.installation).toBeUndefined();
    expect(changes.filter(({ object }) => /flux-system|CustomResourceDefinition/.test(object))).toEqual([]);
    await expect(plan(TENANT)).rejects.toThrow(
      'kustomize-controller would let flux/shop out of its namespace',
    );

    const confine = ['--default-service-account=flux-applier', '--no-cross-namespace-refs'].map((value) => ({
      op: 'add',
      path: '/spec/template/spec/containers/0/args/-',
      value,
    }));
    await api.kubectl(
      'patch',
      'deployment',
      'kustomize-controller',
      'helm-controller',
      '-n',
      'flux-system',
      '--type=json',
      '-p',
      JSON.stringify(confine),
    );
    expect((await plan(TENANT)).stored.borrowed).toContain('kustomize-controller');
  });
});
