import fc from 'fast-check';
import { expect, it } from 'vitest';
import {
  type KubeNode,
  kubeNodeSchema,
  nodePatch,
  notReadyReason,
  taintsOf,
} from '../../../shared/kube/node-metadata.ts';
import type { NodeSpec } from '../../../shared/spec/schema.ts';
import { anyRoles, nodeOf, SEEDED, specWith } from '../../support/fixtures.ts';

const base = nodeOf(specWith());

/** RFC 7386. */
function merge(target: unknown, patch: unknown): unknown {
  if (typeof patch !== 'object' || patch === null || Array.isArray(patch)) return patch;
  const result: Record<string, unknown> = { ...(target as object) };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else result[key] = merge(result[key], value);
  }
  return result;
}

function patched(live: KubeNode, node: NodeSpec): KubeNode {
  const next = kubeNodeSchema.parse(merge(live, nodePatch(node, live)?.patch ?? {}));
  // The API server leaves out an empty value.
  for (const taint of next.spec.taints) if (taint.value === '') delete taint.value;
  return next;
}

const key = fc.constantFrom('a', 'b', 'example.com/c', 'constructor');
const value = fc.constantFrom('', 'x', 'y');
const taint = fc.record({ key, value, effect: fc.constantFrom('NoSchedule', 'NoExecute') });
const anyNode = fc
  .record({
    role: anyRoles,
    labels: fc.dictionary(key, value),
    taints: fc.uniqueArray(taint, { selector: (t) => t.key + t.effect }),
  })
  .map((fields): NodeSpec => ({ ...base, ...fields }));

const theirLabels = { 'kubernetes.io/hostname': 'n1', team: 'web' };
const theirTaints = [
  { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule', timeAdded: '2024-01-01T00:00:00Z' },
  { key: 'a', value: 'theirs', effect: 'PreferNoSchedule' },
];
const registered = kubeNodeSchema.parse({
  metadata: { name: 'n1', resourceVersion: '7', labels: theirLabels },
  spec: { taints: theirTaints },
});

it("brings a Node to each spec in one patch, and leaves others' labels and taints alone", () => {
  const property = fc.property(fc.array(anyNode, { minLength: 2, maxLength: 4 }), (history) => {
    let live = registered;
    for (const node of history) {
      live = patched(live, node);
      const roles = Object.fromEntries(node.role.map((role) => [`node-role.kubernetes.io/${role}`, 'true']));
      const ours = taintsOf(node).map((each) => ({ ...each, value: each.value || undefined }));
      expect(Object.entries(live.metadata.labels).sort()).toEqual(
        Object.entries({ ...theirLabels, ...roles, ...node.labels }).sort(),
      );
      expect(new Set(live.spec.taints)).toEqual(new Set([...theirTaints, ...ours]));
      expect(nodePatch(node, live)).toBeUndefined();
    }
  });
  fc.assert(property, SEEDED);
});

it('patches only the version that it read, since taints are replaced as a whole', () => {
  expect(nodePatch(base, registered)?.patch).toMatchObject({ metadata: { resourceVersion: '7' } });
});

it('keeps workloads off a node that is not a worker', () => {
  expect(taintsOf(base)).toEqual([]);
  expect(taintsOf({ ...base, role: ['etcd', 'controlplane'] })).toMatchObject([
    { key: 'node-role.kubernetes.io/etcd', effect: 'NoExecute' },
    { key: 'node-role.kubernetes.io/controlplane', effect: 'NoSchedule' },
  ]);
});

it('excuses a missing pod network only where the user brings it', () => {
  const message = 'container runtime network not ready: NetworkReady=false';
  const live = { ...registered, status: { conditions: [{ type: 'Ready', status: 'False', message }] } };
  expect(notReadyReason(live, true)).toBe(message);
  expect(notReadyReason(live, false)).toBeUndefined();
  expect(notReadyReason(undefined, false)).toContain('has not reported');
});
