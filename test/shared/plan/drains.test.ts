import { expect, it } from 'vitest';
import { labelSelectorSchema, selects } from '../../../shared/kube/label-selector.ts';
import { isDrained } from '../../../shared/plan/drains.ts';
import { ALL_ROLES, factsOf, generationOf, nodeAt, nodeOf, specWith } from '../../support/fixtures.ts';

const SERVER = nodeAt(1, ['etcd', 'controlplane']);
const WORKERS = [nodeAt(2, ['worker']), nodeAt(3, ['worker'])];

it.each([
  ['a new minor drains', '1.35.1', {}, true],
  ['a new patch does not', '1.36.0', {}, false],
  ['a new patch drains where the spec says so', '1.36.0', { upgrade_strategy: { drain: true } }, true],
  ['a new minor does not where the spec says so', '1.35.1', { upgrade_strategy: { drain: false } }, false],
  ['the only worker is not drained', '1.35.1', { nodes: [SERVER, WORKERS[0]] }, false],
  [
    'a control plane that is a worker is somewhere to go',
    '1.35.1',
    { nodes: [nodeAt(1, ALL_ROLES), WORKERS[0]] },
    true,
  ],
  [
    'workers that all go at once are not drained',
    '1.35.1',
    { upgrade_strategy: { max_unavailable_worker: '100%' } },
    false,
  ],
])('%s', (_, running, fields, expected) => {
  const spec = specWith({ kubernetes_version: '1.36.2', nodes: [SERVER, ...WORKERS], ...fields });
  const node = nodeOf(spec, 'n2');
  expect(isDrained(generationOf(spec), node, factsOf(node, { programs: [`kubelet-${running}`] }))).toBe(
    expected,
  );
});

it.each([
  ['In', 'app', ['web'], true],
  ['In', 'tier', ['web'], false],
  ['NotIn', 'app', ['web'], false],
  ['NotIn', 'tier', ['web'], true],
  ['Exists', 'app', [], true],
  ['Exists', 'constructor', [], false],
  ['DoesNotExist', 'app', [], false],
  ['DoesNotExist', 'tier', [], true],
])("reads a budget's selector %s on %s", (operator, key, values, expected) => {
  expect(
    selects(labelSelectorSchema.parse({ matchExpressions: [{ key, operator, values }] }), { app: 'web' }),
  ).toBe(expected);
});
