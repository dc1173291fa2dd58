// The real machines, interpreter and waves for the largest cluster and rollout. No step runs: each answers at once.
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { largestPayload } from '../../bench/large-cluster/history.ts';
import { FUNCTION_ARN_PREFIX } from '../../infra/embedded/function-arns.ts';
import type { Event } from '../../infra/embedded/interpreter/history.ts';
import { MAX_HISTORY_EVENTS } from '../../infra/embedded/interpreter/limits.ts';
import { Run } from '../../infra/embedded/interpreter/run/run.ts';
import type { Change, Phase } from '../../shared/contract/plan.ts';
import { newRunId } from '../../shared/model/run.ts';
import { pollSeconds } from '../../shared/operations/fleet/waves.ts';
import { batchesOf } from '../../shared/plan/batches.ts';
import { mapItemsOf } from '../../shared/plan/map-items.ts';
import { planWaves } from '../../shared/plan/waves.ts';
import { MAX_NODES } from '../../shared/spec/limits.ts';
import { specSchema } from '../../shared/spec/schema.ts';
import { MAX_WAVES } from '../../shared/spec/waves.ts';
import { MAX_EVENTS, MAX_PAYLOAD_BYTES } from './limits.ts';

const { converge, rollout } = JSON.parse(readFileSync('dist/build.json', 'utf8')).machines;
const roster = Array.from({ length: MAX_NODES }, (_, at) => `n${at}-`.padEnd(63, 'x'));

/** A step's answer may depend on the time, in seconds, which passes only while the machine waits. */
function historyOf(
  definition: unknown,
  answers: Record<string, object | ((now: number) => object)>,
): Event[] {
  const input = JSON.stringify({ run: { cluster: 'c'.repeat(63), id: newRunId() } });
  const run = new Run({ machine: 'machine', name: 'run', startedAt: 0, definition, input });
  const history = [...run.advance(0)];
  let now = 0;
  for (const [id, { effect }] of run.pending) {
    if (effect.kind === 'sleep') now = effect.until;
    const answer = effect.kind === 'call' ? answers[effect.resource.slice(FUNCTION_ARN_PREFIX.length)] : {};
    const value = {
      summary: 's'.repeat(200),
      ...(typeof answer === 'function' ? answer(now / 1000) : answer),
    };
    history.push(...run.advance(now, { effect: id, outcome: { value } }));
  }
  return history;
}

function planOf(action: Change['action'], budget: string): object {
  const nodes = roster.map((address, at) => ({
    address,
    user: 'ops',
    role: at < 3 ? ['etcd', 'controlplane'] : ['worker'],
  }));
  const spec = specSchema.parse({ nodes, upgrade_strategy: { max_unavailable_worker: budget } });
  const hosts = spec.nodes.map(({ address, role: roles }, at) => {
    const phases: Phase[] = at < 3 ? ['etcd', 'controlplane', 'node'] : ['node'];
    const changes = phases.map((phase) => ({ phase, action, subject: 'x', details: [] }));
    return { name: address, address, roles, isNew: action === 'install', isAiling: false, changes };
  });
  return {
    isLinked: false,
    hasChanges: true,
    parts: { Addons: false, Agent: false, KubeVip: false, Flux: false },
    ...mapItemsOf({ waves: planWaves(hosts, spec, action === 'install'), removals: [] }, roster, {}),
  };
}

it.each([
  ['a create', 'install', '10%', 40],
  ['an upgrade', 'restart', '10%', 502],
  ['an upgrade of 40 workers at a time', 'restart', '40', 1000],
  ['an upgrade of one worker at a time', 'restart', '1', 1000],
] as const)('keeps the history and payloads of %s of 1,000 nodes in bounds', (_, action, budget, calls) => {
  const history = historyOf(converge, {
    validate: { hosts: batchesOf(roster, roster), checksFirst: false },
    plan: planOf(action, budget),
  });

  expect(history.at(-1)?.type).toBe('ExecutionSucceeded');
  expect(history.filter(({ details }) => details?.resource?.endsWith(':workers'))).toHaveLength(calls);
  expect(history.length).toBeLessThan(MAX_EVENTS);
  expect(largestPayload(history, converge)).toBeLessThan(MAX_PAYLOAD_BYTES);
});

it.for([10, 240, 600, 1700])(
  'keeps the history of a rollout in bounds if its waves take %i s, and the last one all the time that is left',
  (seconds) => {
    let [waves, since] = [0, 0];
    const history = historyOf(rollout, {
      'start-wave': (now) => {
        since = now;
        return { isStarted: ++waves <= MAX_WAVES };
      },
      'await-wave': (now) => ({
        done: waves < MAX_WAVES ? now - since >= seconds : now >= rollout.TimeoutSeconds,
        waitSeconds: pollSeconds(now - since),
      }),
    });

    expect([history.at(-1)?.type, waves]).toEqual(['ExecutionSucceeded', MAX_WAVES + 1]);
    // The rest is room for retries.
    expect(history.length).toBeLessThan(MAX_HISTORY_EVENTS - 1000);
  },
);

it('counts a result that a state collects and then discards', () => {
  const result = 'r'.repeat(500);
  const branch = (name: string): object => ({
    StartAt: name,
    States: { [name]: { Type: 'Pass', Result: result, End: true } },
  });
  const both = { Type: 'Parallel', Branches: [branch('A'), branch('B')], ResultPath: null, End: true };
  const definition = { StartAt: 'Both', States: { Both: both } };

  expect(largestPayload(historyOf(definition, {}), definition)).toBe(JSON.stringify([result, result]).length);
});
