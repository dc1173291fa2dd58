import { stringify } from 'yaml';
import { readRkeState } from '../../../../shared/operations/takeover/rke-state.ts';
import { successorSpec } from '../../../../shared/operations/takeover/successor-spec.ts';
import { rkeState } from '../../../support/rke/state.ts';

export const { state, clusterYml } = await rkeState({
  nodes: [
    { name: 'n1', address: '192.0.2.1', roles: ['etcd', 'controlplane'] },
    { name: 'n2', address: '192.0.2.2', roles: ['worker'] },
  ],
});

export function stateWith(edit = undefined) {
  const copy = structuredClone(state);
  edit?.(copy.currentState);
  return readRkeState(JSON.stringify(copy));
}

export function successorWith(edit = undefined) {
  const copy = structuredClone(clusterYml);
  edit?.(copy);
  return successorSpec(stringify(copy), stateWith()).spec;
}
