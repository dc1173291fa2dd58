// Plans with no API server to ask, as for a cluster that is yet to be built.
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { sha256 } from '../../../../shared/base/digest.ts';
import { nameOf } from '../../../../shared/base/kube-object.ts';
import { objectsOf, storedFluxSchema } from '../../../../shared/model/flux.ts';
import { objectOf } from '../../../../shared/parts/flux/kinds.ts';
import { planFlux } from '../../../../shared/parts/flux/plan.ts';
import { chooseVersion, fetchManifest, manifestUrl } from '../../../../shared/parts/flux/release.ts';
import { SEEDED, specWith } from '../../../support/fixtures.ts';
import { CHART, GIT } from './fixtures.ts';

const definition = (name: string, version = 'v1') =>
  objectOf('CustomResourceDefinition', `${name}.toolkit.fluxcd.io`, undefined, {
    spec: { versions: [{ name: version, served: true }] },
  });
const deployment = (name: string) =>
  objectOf('Deployment', name, 'flux-system', {
    spec: {
      template: {
        metadata: {},
        spec: { containers: [{ image: `example.com/fluxcd/${name}:v1`, args: ['--events-addr=x'] }] },
      },
    },
  });

/** Only as much of a manifest as planning reads. */
const MANIFEST = [
  ...[
    'gitrepositories.source',
    'helmrepositories.source',
    'helmcharts.source',
    'kustomizations.kustomize',
  ].map((name) => definition(name)),
  definition('helmreleases.helm', 'v2'),
  definition('ocirepositories.source', 'v1beta2'),
  ...['source', 'kustomize', 'helm'].map((name) => deployment(`${name}-controller`)),
]
  .map((object) => stringify(object))
  .join('---\n');

const serving =
  (manifest: string, digest = sha256(manifest)) =>
  async (url: string) =>
    url.endsWith('install.yaml')
      ? manifest
      : `${'0'.repeat(64)}  manifests.tar.gz\n${digest}  install.yaml\n`;

async function plan(fields: object, before?: object, options = {}) {
  const previous = before && { spec: specWith(before), flux: (await plan(before)).stored };
  return planFlux({
    cluster: { id: 'id' },
    state: { generation: async () => previous },
    spec: specWith(fields),
    previous,
    isRepair: false,
    kubernetesVersion: '1.34.3',
    download: serving(MANIFEST),
    ...options,
  });
}

const apps = (kustomizations = {}, fields = {}) => ({
  flux: { apps: { ...GIT, namespace: 'apps', kustomizations, ...fields } },
});
const PRUNES = { prune: true };
const offline = { download: () => Promise.reject(new Error('It downloaded.')) };

describe("Flux's version", () => {
  it.for([
    ['1.30.3', undefined, undefined, '2.5.1'],
    ['1.32.0', undefined, undefined, '2.7.5'],
    ['1.36.0', undefined, undefined, '2.9.5'],
    ['1.34.3', undefined, '2.6.4', '2.6.4'],
    ['1.34.3', '2.10.1', '2.6.4', '2.10.1'],
  ])(
    'on Kubernetes %s, with %s asked for and %s installed, is %s',
    ([kubernetes, asked, installed, version]) => {
      expect(chooseVersion(kubernetes, asked, installed)).toBe(version);
    },
  );

  it('is refused if it does not suit the cluster', () => {
    expect(() => chooseVersion('1.31.4', '2.7.0')).toThrow('needs Kubernetes 1.32');
    expect(() => chooseVersion('1.34.3', '2.4.0')).toThrow('older than any');
    expect(() => chooseVersion('1.29.0')).toThrow('installs no Flux');
  });
});

describe("Flux's manifest", () => {
  it('is refused if it differs from its checksum, or from a pin', async () => {
    await expect(fetchManifest(serving(MANIFEST, '1'.repeat(64)), '2.9.0')).rejects.toThrow(
      'has the SHA-256',
    );
    const artifacts = { sha256: { [manifestUrl('2.9.5')]: '2'.repeat(64) } };
    await expect(plan({ ...apps(), artifacts })).rejects.toThrow(`not ${'2'.repeat(64)}`);
  });

  it('is refused if it has changed under the version that is installed', async () => {
    const download = serving(`${MANIFEST}# changed\n`);
    await expect(plan({ ...apps(), extensions: { web: CHART } }, apps(), { download })).rejects.toThrow(
      `not ${sha256(MANIFEST)}`,
    );
  });

  it.for(['', '<html>', 'a: ['])('is refused if it is %j', async (text) => {
    await expect(fetchManifest(serving(text), '2.9.0')).rejects.toThrow('not a Kubernetes manifest');
  });

  it('is not downloaded again for a change of settings, or for a repair', async () => {
    const { stored } = await plan(
      { ...apps(), flux_system: { registry: 'mirror.example.com' } },
      apps(),
      offline,
    );
    expect(JSON.stringify(stored.installation.objects)).toContain(
      'mirror.example.com/fluxcd/source-controller:v1',
    );
    expect(await plan({}, apps(), { ...offline, isRepair: true })).toEqual({
      stored: (await plan(apps())).stored,
      changes: [],
    });
  });

  it('has to serve each kind that the spec uses', async () => {
    const flux = { image: { oci_repository: { url: 'oci://registry.example.com/apps' } } };
    await expect(plan({ flux })).rejects.toThrow('does not serve OCIRepository');
  });
});

describe('a plan', () => {
  it('has nothing, and stores nothing, for a spec without Flux', async () => {
    expect(await plan({}, undefined, offline)).toEqual({ changes: [] });
  });

  it('confines tenants unless told not to', async () => {
    const flagsOf = async (fields: object) =>
      (await plan({ ...apps(), ...fields })).stored.installation.objects.at(-1).spec.template.spec
        .containers[0].args;
    expect(await flagsOf({})).toEqual([
      '--default-service-account=flux-applier',
      '--no-cross-namespace-refs=true',
      '--no-remote-bases=true',
      '--requeue-dependency=5s',
    ]);
    expect(await flagsOf({ flux_system: { multi_tenancy: false } })).toEqual(['--requeue-dependency=5s']);
  });

  it.for<[string, object, object, string[]]>([
    ['a configuration that prunes', apps({ a: PRUNES, b: PRUNES }), {}, ['flux/apps']],
    ['one kustomization that prunes', apps({ a: PRUNES, b: PRUNES }), apps({ a: PRUNES }), ['flux/apps/b']],
    ['a configuration that does not prune', apps(), {}, []],
    ['an extension', { extensions: { web: CHART } }, {}, ['extensions/web']],
    [
      'a release from its namespace',
      { extensions: { web: CHART } },
      { extensions: { web: { ...CHART, scope: { cluster: { release_namespace: 'other' } } } } },
      ['extensions/web'],
    ],
  ])('asks for confirmation as it should when it removes %s', async ([, before, after, prunes]) => {
    expect((await plan(after, before)).prunes).toEqual(prunes);
  });

  it('refuses to change the scope or the namespace', async () => {
    await expect(plan(apps({}, { scope: 'namespace' }), apps())).rejects.toThrow('neither can change');
    await expect(plan(apps({}, { namespace: 'other' }), apps())).rejects.toThrow('neither can change');
  });

  it('warns that a new path prunes what the old one had', async () => {
    const { notes } = await plan(apps({ a: { ...PRUNES, path: 'new' } }), apps({ a: PRUNES }));
    expect(notes).toEqual([expect.stringContaining('Flux will prune')]);
  });

  it('removes exactly what is no longer wanted, never a namespace or a controller, and rights last', async () => {
    const configuration = fc.record({
      namespace: fc.constantFrom('x', 'y'),
      git_repository: fc.constant(GIT.git_repository),
      kustomizations: fc.dictionary(fc.constantFrom('p', 'q'), fc.constant(PRUNES)),
    });
    await fc.assert(
      fc.asyncProperty(
        fc.dictionary(fc.constantFrom(...'abc'), configuration, { minKeys: 1 }),
        fc.subarray([...'abc']),
        async (flux, kept) => {
          const before = (await plan({ flux })).stored;
          const { stored, changes } = await plan(
            { flux: Object.fromEntries(Object.entries(flux).filter(([name]) => kept.includes(name))) },
            { flux },
          );
          expect(storedFluxSchema.parse(JSON.parse(JSON.stringify(stored)))).toEqual(stored);
          expect(stored.installation).toEqual(before.installation);

          const wanted = objectsOf(stored).map(nameOf);
          const gone = objectsOf(before)
            .map(nameOf)
            .filter((name) => !wanted.includes(name) && !name.startsWith('Namespace'));
          const removed = changes.filter(({ action }) => action === 'remove').map(({ object }) => object);
          expect(new Set(removed)).toEqual(new Set(gone));
          const kinds = removed.map((name) => name.split(' ')[0]).join(' ');
          expect(`${kinds} `).toMatch(
            /^(Kustomization )*(GitRepository )*(ClusterRoleBinding )*(ServiceAccount )* ?$/,
          );
        },
      ),
      SEEDED,
    );
  });
});
