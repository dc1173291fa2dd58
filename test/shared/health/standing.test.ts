import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { summaryOf } from '../../../functions/api/clusters/status.ts';
import { healthTypeSchema } from '../../../shared/contract/health.ts';
import { migrateItem } from '../../../shared/format/migrations.ts';
import { currentNodes, hasNews, healthNotice, verdictOn } from '../../../shared/health/standing.ts';
import { blankCluster, clusterSchema } from '../../../shared/model/cluster.ts';
import { healthOf, SEEDED } from '../../support/fixtures.ts';

const ago = (minutes) => new Date(Date.now() - minutes * 60_000).toISOString();
const built = (health) => ({
  ...blankCluster('a'),
  generation: 1,
  appliedGeneration: 1,
  nodeCount: 2,
  health,
});
const readyOf = (cluster, agent?) => summaryOf(cluster, agent).conditions[0];

function agentSaying(lastHeartbeat, states, fields = {}) {
  const items = Object.entries(states).map(([name, ready]) => ({ name, ready, kubeletVersion: '' }));
  const nodes = { total: items.length, ready: items.filter(({ ready }) => ready).length, items };
  return {
    state: 'Connected',
    message: '',
    externallyManaged: false,
    lastHeartbeat,
    inventory: { nodes },
    ...fields,
  };
}

it('is Ready only if every check is healthy, and takes the reason of the worst', () => {
  const statuses = {
    Down: 'False',
    Degraded: 'False',
    NotObserved: 'Unknown',
    Stale: 'Unknown',
    Healthy: 'True',
  };
  const worstFirst = Object.keys(statuses);
  const anyReasons = fc.array(fc.constantFrom(...worstFirst), { minLength: 1, maxLength: 7 });
  const property = fc.property(anyReasons, (reasons) => {
    const checks = reasons.map((reason, index) => {
      return {
        type: healthTypeSchema.options[index],
        status: statuses[reason],
        reason,
        message: '',
        observedAt: ago(1),
      };
    });
    const worst = worstFirst.find((reason) => reasons.includes(reason));
    expect(verdictOn(checks)).toMatchObject({
      status: statuses[worst],
      reason: worst.replace('Healthy', 'Verified'),
    });
  });
  fc.assert(property, SEEDED);
});

it('stops saying Ready once two checks have been missed, and goes on saying what was wrong', () => {
  expect(readyOf(built(healthOf(true, '', ago(34))))).toMatchObject({ status: 'True' });
  expect(readyOf(built(healthOf(true, '', ago(36))))).toMatchObject({ status: 'Unknown', reason: 'Stale' });
  expect(readyOf({ ...built(healthOf(true, '', ago(36))), checkSeconds: 3600 })).toMatchObject({
    status: 'True',
  });
  const observedAt = ago(600);
  expect(readyOf(built(healthOf(false, '', observedAt)))).toMatchObject({ reason: 'Degraded', observedAt });
});

it.for([true, false])('reads the one verdict that release 2a9e923 stored, here %s', (ready) => {
  const stored = { pk: 'CLUSTERS', format: 1, ...built({ ready, message: 'as it was', checkedAt: ago(1) }) };
  const cluster = clusterSchema.parse(migrateItem(stored));
  expect(readyOf(cluster)).toMatchObject({ status: ready ? 'True' : 'False', message: 'as it was' });
});

describe('with an agent', () => {
  const [well, ill] = [true, false].map((isWell) => built(healthOf(isWell, 'checked', ago(5))));

  it('names a node that has died since the last check, and brings the next check forward', () => {
    const agent = agentSaying(ago(1), { c1: true, w1: false });

    expect(readyOf(well, agent)).toMatchObject({
      reason: 'Degraded',
      message: '1 of 2 nodes are Ready, and not w1',
      observedAt: agent.lastHeartbeat,
    });
    expect(currentNodes([{ name: 'w1', state: 'Ready' }], well, agent)).toMatchObject([
      { state: 'NotReady' },
    ]);
    expect(hasNews(well, agent)).toBe(true);
    expect(hasNews(ill, agent)).toBe(false);
  });

  it('goes by the check where that is the fresher', () => {
    const agent = agentSaying(ago(6), { c1: true, w1: false });

    expect(readyOf(well, agent)).toMatchObject({ status: 'True' });
    expect(hasNews(well, agent)).toBe(false);
  });

  it('misses a Node that was deleted', () => {
    expect(readyOf(well, agentSaying(ago(1), { c1: true })).message).toBe('1 of 2 nodes are Ready');
  });

  it("lets good news of the nodes outdate only the nodes' check", () => {
    const agent = agentSaying(ago(1), { c1: true, w1: true });
    const dns = { type: 'DNS', status: 'False', reason: 'Down', message: 'silent', observedAt: ago(5) };

    expect(readyOf(ill, agent)).toMatchObject({ status: 'True' });
    expect(readyOf(built({ ...ill.health, checks: [...ill.health.checks, dns] }), agent)).toMatchObject({
      reason: 'Down',
    });
  });

  it('doubts good health when the agent falls silent, and forgets no bad health', () => {
    const agent = agentSaying(ago(4), { c1: true, w1: true }, { state: 'Disconnected', silentSince: ago(1) });

    expect(readyOf(well, agent)).toMatchObject({ status: 'Unknown', reason: 'NotObserved' });
    expect(readyOf(ill, agent)).toMatchObject({ status: 'False' });
    expect(hasNews(well, agent)).toBe(true);
    expect(readyOf(built(healthOf(true)), agent)).toMatchObject({ status: 'True' });
  });
});

it('announces each change of health once', () => {
  const [well, ill] = [true, false].map((isWell) => healthOf(isWell, 'why').checks);

  expect(healthNotice(undefined, well)).toBeUndefined();
  expect(healthNotice(undefined, ill)).toEqual({ kind: 'HealthDegraded', message: 'why' });
  expect(healthNotice('HealthDegraded', ill)).toBeUndefined();
  expect(healthNotice('HealthDegraded', well)).toMatchObject({ kind: 'HealthRestored' });
});
