import { describe, expect, it } from 'vitest';
import { nameOf } from '../../../../shared/base/kube-object.ts';
import { configurationStatusSchema, extensionStatusSchema } from '../../../../shared/contract/flux.ts';
import { fluxObjectSchema } from '../../../../shared/parts/flux/live.ts';
import { stamp } from '../../../../shared/parts/flux/ownership.ts';
import { unitStatusOf } from '../../../../shared/parts/flux/unit-status.ts';
import { unitsOf } from '../../../../shared/parts/flux/wanted.ts';
import { specWith } from '../../../support/fixtures.ts';
import { CHART, GIT } from './fixtures.ts';

const [CONFIGURATION, EXTENSION] = unitsOf(
  specWith({ flux: { apps: { ...GIT, kustomizations: { web: {} } } }, extensions: { web: CHART } }),
);

const ready = (status: string, reason = 'Because', message = 'Flux says so.') => ({
  type: 'Ready',
  status,
  reason,
  message,
  observedGeneration: 2,
});
const failed = (reason: string, ...types: string[]) => ({
  conditions: [ready('False', reason), ...types.map((type) => ({ type, status: 'True' }))],
});

const WELL = {
  GitRepository: { artifact: { revision: 'main@sha1:2', lastUpdateTime: '2026-01-01T00:00:00Z' } },
  Kustomization: { lastAppliedRevision: 'main@sha1:2' },
  HelmRepository: { artifact: { revision: 'sha256:2' } },
  HelmChart: { artifact: { revision: '1.2.3' }, observedSourceArtifactRevision: 'sha256:2' },
  HelmRelease: {
    history: [
      { version: 5, chartVersion: '1.3.0', status: 'failed' },
      { version: 4, chartVersion: '1.2.3', status: 'deployed' },
    ],
  },
};

function liveOf(object, { metadata = {}, spec = {}, ...status } = {}) {
  return fluxObjectSchema.parse({
    ...object,
    metadata: { ...stamp(object, 'id').metadata, uid: 'u', resourceVersion: '1', generation: 2, ...metadata },
    spec: { ...object.spec, ...spec },
    status: { conditions: [ready('True')], ...WELL[object.kind], ...status },
  });
}

/** All is well but for `changes`, by kind. Null takes an object away. */
function observe(unit, changes = {}, others = [], redact = (text: string) => text) {
  const own = unit.objects.filter(({ kind }) => kind in WELL && changes[kind] !== null);
  const all = [...own.map((object) => liveOf(object, changes[object.kind])), ...others];
  return unitStatusOf(unit, new Map(all.map((object) => [nameOf(object), object])), redact);
}

const nested = (name: string, changes = {}) =>
  liveOf(
    {
      apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
      kind: 'Kustomization',
      metadata: { name, namespace: 'team' },
    },
    changes,
  );
const inventoryOf = (...names: string[]) => ({
  inventory: {
    entries: names.map((name) => ({ id: `team_${name}_kustomize.toolkit.fluxcd.io_Kustomization` })),
  },
});

describe('a configuration', () => {
  it.for<[string, string, object | null]>([
    ['Compliant', 'all is applied', {}],
    [
      'Non-Compliant',
      'Flux retries a failure, and is still Healthy',
      failed('BuildFailed', 'Reconciling', 'Healthy'),
    ],
    ['Pending', 'it waits for a dependency', failed('DependencyNotReady')],
    ['Pending', 'Flux is at work', { conditions: [ready('Unknown')] }],
    ['Pending', 'Flux has not seen it', { conditions: [] }],
    ['Pending', 'the status is of an older spec', { metadata: { generation: 3 } }],
    ['Pending', 'it is behind its source', { lastAppliedRevision: 'main@sha1:1' }],
    [
      'Pending',
      'a request is unanswered',
      { metadata: { annotations: { 'reconcile.fluxcd.io/requestedAt': 'now' } } },
    ],
    [
      'Suspended',
      'it is suspended, though it had failed',
      { spec: { suspend: true }, ...failed('BuildFailed') },
    ],
    ['Unknown', 'it is missing', null],
    ['Unknown', "it is someone else's", { metadata: { labels: {} } }],
  ])('is %s when %s', ([state, , changes]) => {
    expect(
      configurationStatusSchema.parse(observe(CONFIGURATION, { Kustomization: changes }).status)
        .complianceState,
    ).toBe(state);
  });

  it("names the object that fails, with Flux's message and the synced revision", () => {
    expect(observe(CONFIGURATION, { Kustomization: failed('BuildFailed') }).status).toMatchObject({
      message: 'Kustomization default/apps-web: Flux says so.',
      sourceSyncedCommitId: 'main@sha1:2',
      provisioningState: 'Succeeded',
    });
  });

  it('answers for the Flux objects that its repository made, and for no others', () => {
    const others = [
      nested('child', inventoryOf('grandchild')),
      nested('grandchild', { ...failed('BuildFailed'), ...inventoryOf('child') }),
      nested('stranger'),
    ];
    const { status } = observe(CONFIGURATION, { Kustomization: inventoryOf('child') }, others);
    expect(status.complianceState).toBe('Non-Compliant');
    expect(status.statuses.slice(2).map(({ name, appliedBy }) => [name, appliedBy.name])).toEqual([
      ['child', 'apps-web'],
      ['grandchild', 'child'],
    ]);
  });

  it('keeps the failing object when the list is too long to store', () => {
    const names = Array.from({ length: 2000 }, (_, index) => `k${index}`);
    const others = names.map((name) => nested(name, name === 'k1999' ? failed('BuildFailed') : {}));
    const { status } = observe(CONFIGURATION, { Kustomization: inventoryOf(...names) }, others);
    expect(status.objectCount).toBe(2002);
    expect(status.statuses.at(-1).name).toBe('k1999');
    expect(JSON.stringify(status).length).toBeLessThan(60_000);
  });

  it('masks a secret before it cuts a message short', () => {
    const conditions = [ready('False', 'Failed', `${'x'.repeat(996)}hunter22`)];
    const { status } = observe(CONFIGURATION, { Kustomization: { conditions } }, [], (text) =>
      text.replace('hunter22', ''),
    );
    expect(JSON.stringify(status)).not.toContain('hunt');
  });
});

describe('an extension', () => {
  const NO_VERSION = failed('InvalidChartReference', 'Stalled');

  it("has the version that is deployed, and statuses in Azure's form", () => {
    const conditions = [{ ...ready('False', 'UpgradeFailed'), lastTransitionTime: '2026-01-01T00:00:00Z' }];
    const status = extensionStatusSchema.parse(
      observe(EXTENSION, { HelmRelease: { conditions, upgradeFailures: 1 } }).status,
    );
    expect(status.currentVersion).toBe('1.2.3');
    expect(status.statuses.at(-1)).toEqual({
      code: 'UpgradeFailed',
      displayStatus: 'HelmRelease is Non-Compliant',
      level: 'Error',
      message: 'Flux says so.',
      time: '2026-01-01T00:00:00Z',
    });
    expect(status.objects.at(-1).helmReleaseProperties).toMatchObject({
      lastRevisionApplied: 4,
      upgradeFailureCount: 1,
    });
  });

  it('is stalled by a missing version only once the newest index has been read', () => {
    expect(observe(EXTENSION).status.complianceState).toBe('Compliant');
    expect(observe(EXTENSION, { HelmChart: NO_VERSION }).isStalled).toBe(true);
    expect(
      observe(EXTENSION, { HelmChart: NO_VERSION, HelmRepository: { conditions: [ready('Unknown')] } })
        .isStalled,
    ).toBe(false);
    expect(
      observe(EXTENSION, { HelmChart: { ...NO_VERSION, observedSourceArtifactRevision: 'sha256:1' } })
        .isStalled,
    ).toBe(false);
  });
});
