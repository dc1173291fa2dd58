import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { LOOKS_PER_HEARTBEAT } from '../../shared/contract/heartbeat-limits.ts';
import { DEFAULT_CHECK_SECONDS } from '../../shared/model/schedule.ts';
import { clusterName, type FleetStage, TICK_SECONDS } from '../fleet/stage.ts';
import { OPEN_GATEWAY } from '../simulation/gateway.ts';
import { agentOf, type SendHeartbeat } from './agent.ts';
import { Ledger } from './ledger.ts';
import { type Counts, countsFrom } from './prices.ts';

const TICKS = DEFAULT_CHECK_SECONDS / TICK_SECONDS;
const HEARTBEAT_SECONDS = 60 * LOOKS_PER_HEARTBEAT;
/** More would only compete for the same cores. */
const BUILT_AT_ONCE = 4;

/** What a whole fleet uses from one check of a cluster to the next. */
export interface Period {
  checks: Counts;
  heartbeats: Counts;
  metricLines: number;
  cpuSeconds: number;
}

async function buildWithAgent(stage: FleetStage, name: string): Promise<SendHeartbeat> {
  const spec = await stage.specOf(name);
  const started = await stage.home.client.apply(name, { spec: { ...spec, agent: {} } });
  let send: SendHeartbeat | undefined;
  while (!send && stage.home.runtime.engine.describe(started.executionArn).status === 'RUNNING') {
    await sleep(50);
    send = await agentOf(stage, name);
  }
  await send?.();
  await stage.home.succeeded(started);
  if (!send) throw new Error(`${name} was built without an agent.`);
  return send;
}

/** The clusters fall due in turn, a third at each tick, which takes more batches than if all did at once. */
async function measurePeriod(stage: FleetStage, ledger: Ledger, agents: SendHeartbeat[]): Promise<Period> {
  const heartbeats = await ledger.during(async () => {
    for (let second = 0; second < DEFAULT_CHECK_SECONDS; second += HEARTBEAT_SECONDS)
      for (const send of agents) await ledger.request(send);
  });
  const ticks: Counts[] = [];
  const verdicts: string[] = [];
  await stage.reschedule((_, position) => Date.now() + 1000 * TICK_SECONDS * ((position % TICKS) + 1));
  for (let count = 0; count < TICKS; count++) {
    await stage.reschedule(({ nextCheckAt = 0 }) => nextCheckAt - 1000 * TICK_SECONDS);
    // Or on a slow machine the check would find that the agent has gone silent.
    for (const send of agents) await send();
    const used = await ledger.during(async () => {
      const tick = await stage.tick();
      ledger.addExecution(tick.history);
      verdicts.push(...Object.values(tick.verdicts));
    });
    ticks.push(used);
  }
  if (verdicts.length !== agents.length || verdicts.some((verdict) => verdict !== 'healthy'))
    throw new Error(
      `Each cluster should be found healthy once, but the verdicts were: ${verdicts.join(', ')}.`,
    );
  const checks = countsFrom((item) => ticks.reduce((sum, tick) => sum + tick[item], 0));
  return { checks, heartbeats, metricLines: ledger.metricLines, cpuSeconds: ledger.cpuSeconds };
}

/** Builds a fleet in which every cluster has an agent, and leaves it alone for one period. */
export async function measureIdleFleet(stage: FleetStage, clusters: number): Promise<Period> {
  stage.services.gateway = OPEN_GATEWAY;
  const names = Array.from({ length: clusters }, (_, number) => clusterName(number));
  const agents = await pMap(names, (name) => buildWithAgent(stage, name), { concurrency: BUILT_AT_ONCE });
  await stage.idle();
  const ledger = new Ledger(stage.home);
  try {
    return await measurePeriod(stage, ledger, agents);
  } finally {
    ledger.close();
  }
}
