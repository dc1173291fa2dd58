// The real engine is killed. The hosts are simulated, since it is the rollout's own records that are in question.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { Simulation } from '../../bench/simulation/simulation.ts';
import { socketTransport, stopEngine } from '../../infra/embedded/launcher.ts';
import { KeelsonClient } from '../../shared/contract/client.ts';
import { eventually, LocalOperator, succeeded } from '../support/lab.ts';

const NAMES = ['first', 'second', 'third'];
const HOOK = resolve('test/sweeps/rollout-crash-hook.mjs');

it('upgrades no cluster twice or out of turn, wherever the engine is killed', async () => {
  const simulation = new Simulation();
  const me = new LocalOperator({});
  onTestFinished(() => Promise.all([me.dispose(), simulation.close()]));
  for (const name of NAMES) {
    me.spec = {
      ...(await simulation.addCluster(name, { nodes: 1, servers: 1 })),
      kubernetes_version: 'v1.35.2',
    };
    succeeded(await me.tryUp());
    await simulation.takeCounts(name);
  }
  await eventually(async () => expect(await stopEngine(me.home)).toBe(true));

  const journal = me.write('crashes', '');
  const serve = () =>
    me.inLab([
      'env',
      `CRASH_JOURNAL=${journal}`,
      process.execPath,
      '--import',
      HOOK,
      me.cli,
      'serve',
      '--tick',
      '5s',
    ]);
  const client = new KeelsonClient(socketTransport(me.home));
  let engine = serve();
  await eventually(() => expect(engine.seen.stderr).toContain('Serving'));
  // The engine may die before it answers.
  await client.rollouts
    .start({ task: { kind: 'upgrade', to: '1.37' }, waves: ['1', '2'], soakSeconds: 15, approveAfter: [1] })
    .catch(() => {});

  let approvedAt;
  for (
    let rollout;
    rollout?.state !== 'Succeeded' || !readFileSync(journal, 'utf8').includes('after retiring');
  ) {
    const end = await Promise.race([engine.done, sleep(200)]);
    if (end) {
      expect(engine.child.signalCode, end.stderr).toBe('SIGKILL');
      engine = serve();
    }
    [rollout] = await client.rollouts.list().catch(() => []);
    expect(rollout?.state, rollout?.message).not.toBe('Halted');
    if (rollout?.state !== 'AwaitingApproval') continue;
    approvedAt ??= new Date().toISOString();
    await client.rollouts.steer(rollout.id, { action: 'approve' }).catch(() => {});
  }
  engine.child.kill();
  await engine.done;

  const points = readFileSync(journal, 'utf8').trim().split('\n');
  console.info(`The engine was killed ${points.length} times.`);
  for (const stage of [
    /claimed/,
    /storing the run/,
    /starting .*converge/,
    /starting .*check/,
    /Soaking/,
    /AwaitingApproval/,
    /Approved/,
    /Succeeded/,
  ])
    expect(points.filter((point) => stage.test(point)).length, String(stage)).toBeGreaterThan(1);
  for (const name of NAMES) {
    const runs = (await me.json('executions', name))
      .filter(({ requestedBy }) => requestedBy !== 'schedule')
      .reverse()
      .slice(1);
    expect(runs.map(({ operation, status, generation }) => [operation, status, generation])).toEqual([
      ['converge', 'SUCCEEDED', 2],
      ['converge', 'SUCCEEDED', 3],
      ['check', 'SUCCEEDED', undefined],
    ]);
    expect(name === 'first' ? runs[2].finishedAt < approvedAt : runs[0].startedAt > approvedAt).toBe(true);
    expect((await simulation.takeCounts(name)).hosts.c1.kubeletStarts).toBe(2);
    expect(await simulation.kubeletVersions(name)).toEqual({ c1: 'v1.37.4' });
  }
});
