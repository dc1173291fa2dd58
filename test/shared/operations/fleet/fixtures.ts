import type { Labels } from '../../../../shared/contract/selector.ts';
import { blankCluster, type Cluster } from '../../../../shared/model/cluster.ts';
import type { Proposal } from '../../../../shared/operations/fleet/preview.ts';
import type { Definition, FleetHead } from '../../../../shared/store/fleet.ts';

/** Never fetched: the tests that use it have no Flux. */
const URL = 'http://127.0.0.1:9/apps.git';

export function configurationAt(tag: string, fields: object = {}): object {
  return { namespace: 'apps', git_repository: { url: URL, repository_ref: { tag } }, ...fields };
}

export function fleetFile(tag = 'v1', fleet: object = {}, fields: object = {}) {
  return { fleet: { selector: 'env=prod', ...fleet }, flux: { apps: configurationAt(tag, fields) } };
}

/** Applied whole, at generation 3. */
export function clusterWith(
  name: string,
  labels: Labels,
  revision?: string,
  fields: Partial<Cluster> = {},
): Cluster {
  const fleet = revision ? { pins: [{ name: 'apps', revision, pruning: ['web'] }], own: [] } : undefined;
  return { ...blankCluster(name), generation: 3, appliedGeneration: 3, labels, fleet, ...fields };
}

function definitionAt(revision: string): Definition {
  return { revision, selector: 'env=prod', fingerprint: { wrappedKey: '', data: '' } };
}

export function headAt(latest: string, released: string | undefined): FleetHead {
  return {
    name: 'apps',
    version: 1,
    revisionCount: 2,
    latest: definitionAt(latest),
    released: released ? definitionAt(released) : undefined,
    waves: ['1', '25%'],
    timeout: '10m',
    rollout: { id: 'earlier', claimedAt: 0 },
  };
}

/** By default, a new revision follows 1-a, which is released. */
export function proposalOf(
  wanted: Partial<Proposal['wanted']> = {},
  fields: Partial<Proposal> = {},
): Proposal {
  return {
    name: 'apps',
    head: headAt('1-a', '1-a'),
    wanted: { selector: 'env=prod', waves: ['1', '25%'], timeout: '10m', kustomizations: ['web'], ...wanted },
    confirm: [],
    skip: [],
    ...fields,
  };
}
