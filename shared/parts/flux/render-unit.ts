// What configurations and extensions have in common.
import type { KubeObject } from '../../base/kube-object.ts';
import type { Unit } from '../../model/flux.ts';
import type { FluxConfiguration, Scope } from '../../spec/blocks/flux.ts';
import { secondsOfWait } from '../../spec/blocks/flux-values.ts';
import { APPLIER, LABELS, labelled, objectOf } from './kinds.ts';

const DEFAULT_WAIT = '10m';

/** The account that Flux impersonates, and its rights. The units of one namespace share them. */
function accessObjects(namespace: string, scope: Scope): KubeObject[] {
  const grant = {
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [{ kind: 'ServiceAccount', name: APPLIER, namespace }],
  };
  return [
    objectOf('ServiceAccount', APPLIER, namespace),
    scope === 'cluster'
      ? objectOf('ClusterRoleBinding', `keelson:${APPLIER}:${namespace}`, undefined, grant)
      : objectOf('RoleBinding', `keelson:${APPLIER}`, namespace, grant),
  ].map((object) => labelled(object, { [LABELS.role]: 'access' }));
}

export type Waiting = Pick<FluxConfiguration, 'wait_for_reconciliation' | 'reconciliation_wait_duration'>;

type Draft = Omit<Unit, 'objects' | 'waitSeconds' | 'properties'> & {
  objects: (KubeObject | undefined)[];
  properties: Record<string, string | undefined>;
};

export function completeUnit(draft: Draft, waiting: Waiting): Unit {
  const { role, name, scope, namespace } = draft;
  const labels = { [LABELS.role]: role, [LABELS.name]: name };
  const unit = {
    ...draft,
    objects: [
      objectOf('Namespace', namespace),
      ...accessObjects(namespace, scope),
      ...draft.objects
        .filter((object) => object !== undefined)
        .map((object) => (object.kind === 'Namespace' ? object : labelled(object, labels))),
    ],
    waitSeconds: waiting.wait_for_reconciliation
      ? secondsOfWait(waiting.reconciliation_wait_duration ?? DEFAULT_WAIT)
      : undefined,
  };
  // Drops what is undefined, so that a unit equals its stored form.
  return JSON.parse(JSON.stringify(unit));
}
