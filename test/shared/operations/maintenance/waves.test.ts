import fc from 'fast-check';
import { expect, it } from 'vitest';
import { PermanentError } from '../../../../shared/base/errors.ts';
import { maintenanceWaves } from '../../../../shared/operations/maintenance/waves.ts';
import { nodeAt, specWith } from '../../../support/fixtures.ts';

const nodes = Array.from({ length: 9 }, (_, at) =>
  nodeAt(at + 1, at < 3 ? ['etcd', 'controlplane'] : ['worker']),
);
const spec = specWith({
  nodes,
  upgrade_strategy: { max_unavailable_worker: '3', max_unavailable_controlplane: '2' },
});
const names = spec.nodes.map((node) => node.hostname_override);
const [servers, workers] = [names.slice(0, 3), names.slice(3)];

function wavesOf(action, targets, down = [], cordoned = []) {
  const chosen = spec.nodes.filter((node) => targets.includes(node.hostname_override));
  return maintenanceWaves(spec, action, chosen, { down: new Set(down), cordoned: new Set(cordoned) });
}

it('takes the members of etcd singly, and the workers by their budget', () => {
  expect(wavesOf('reboot', names)).toEqual([
    ...servers.map((name) => [name]),
    workers.slice(0, 3),
    workers.slice(3),
  ]);
});

it('counts a drained node against the budget for good', () => {
  expect(wavesOf('drain', workers.slice(0, 2), [], [workers[5]])).toEqual([workers.slice(0, 2)]);
  expect(() => wavesOf('drain', workers.slice(0, 3), [], [workers[5]])).toThrow(/At most 3 worker nodes/);
});

it('never takes a serving worker past the budget, whatever is down or cordoned', () => {
  const some = fc.subarray(workers, { maxLength: 3 });
  const property = fc.property(
    fc.subarray(names, { minLength: 1 }),
    some,
    some,
    (targets, down, cordoned) => {
      let waves;
      try {
        waves = wavesOf('patch', targets, down, cordoned);
      } catch (error) {
        return void expect(error).toBeInstanceOf(PermanentError);
      }
      expect(waves.flat().sort()).toEqual([...targets].sort());
      const out = new Set([...down, ...cordoned]);
      for (const wave of waves) {
        if (wave.some((name) => workers.includes(name) && !out.has(name)))
          expect(new Set([...out, ...wave]).size).toBeLessThanOrEqual(3);
        for (const name of wave) if (!cordoned.includes(name)) out.delete(name);
      }
    },
  );
  fc.assert(property, { seed: 22, numRuns: 500 });
});
