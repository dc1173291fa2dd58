import { Command } from 'commander';
import pMap from 'p-map';
import { count } from '../../cli/program/define.ts';
import { print, printJson, table, tell } from '../../cli/terminal/output.ts';
import type { StagedRequest } from '../../shared/contract/staged.ts';
import { largestPayload } from '../large-cluster/history.ts';
import { Meter } from '../large-cluster/meter.ts';
import { takeTurns } from '../large-cluster/placement.ts';
import { clusterName, FleetStage } from './stage.ts';

const [FROM, TO] = ['v1.36.8', 'v1.37.3'];
const KIB = 1024;

const ROWS = {
  previewSeconds: ['Preview, s', 1, 5],
  startSeconds: ['The request that starts it, s', 1, 29],
  seconds: ['The whole rollout, s', 1, undefined],
  waves: ['Waves', 1, 50],
  stepSeconds: ['Longest call of its step, s', 1, 900],
  events: ['Most events in one execution', 1, 25_000],
  payloadBytes: ['Largest payload, KiB', KIB, 256],
  itemBytes: ['Largest item, KiB', KIB, 400],
  answerBytes: ['Largest answer of the API, KiB', KIB, 6 * KIB],
  mostAtOnce: ['Most executions started by one call', 1, 800],
  wrong: ['Clusters not upgraded exactly once', 1, 0],
} as const;

export type RolloutFigures = Record<keyof typeof ROWS, number>;

async function timed<Result>(work: Promise<Result>): Promise<[Result, seconds: number]> {
  const startedAt = performance.now();
  return [await work, (performance.now() - startedAt) / 1000];
}

/** Every cluster is built and upgraded for itself, on one simulated host. */
export async function measureRollout(stage: FleetStage, clusters: number): Promise<RolloutFigures> {
  const { home, simulation, services, store } = stage;
  const { client, runtime } = home;
  const names = Array.from({ length: clusters }, (_, number) => clusterName(number));
  const build = async (name: string): Promise<unknown> => {
    const spec = await simulation.addCluster(name, { nodes: 1, servers: 1 });
    return home.succeeded(client.apply(name, { spec: { ...spec, kubernetes_version: FROM } }));
  };
  await pMap(names, build, { concurrency: 8 });

  const drivers: string[] = [];
  const start = services.workflows.start.bind(services.workflows);
  services.workflows.start = (run) => {
    if (run.operation === 'advance') drivers.push(run.executionArn);
    return start(run);
  };
  const meter = new Meter(services);
  meter.start();
  const request: StagedRequest = { task: { kind: 'upgrade', to: TO }, soakSeconds: 1 };
  const [preview, previewSeconds] = await timed(client.rollouts.plan(request));
  const [{ id }, startSeconds] = await timed(client.rollouts.start(request));
  const [, seconds] = await timed(stage.idle());
  const { itemBytes } = meter.stop();

  const rollout = await client.rollouts.get(id);
  const troubled = rollout.waves.flat().find(({ message }) => message);
  if (rollout.state !== 'Succeeded')
    throw new Error(`The rollout is ${rollout.state}: ${JSON.stringify(troubled)}`);
  const histories = drivers.map((arn) => ({
    events: runtime.engine.history(arn),
    definition: runtime.engine.definitionOf(arn),
  }));
  const timesOf = (type: string): number[] =>
    histories.flatMap(({ events }) =>
      events.filter((event) => event.type === type).map(({ at }) => at / 1000),
    );
  const [entered, exited] = [timesOf('TaskStateEntered'), timesOf('TaskStateExited')];
  const isRight = new Set(
    (await store.clusters.all())
      .filter(
        (each) => each.appliedGeneration === 2 && each.generation === 2 && each.kubernetesVersion === TO,
      )
      .map(({ name }) => name),
  );
  return {
    previewSeconds,
    startSeconds,
    seconds,
    waves: rollout.waves.length,
    stepSeconds: Math.max(...exited.map((at, index) => at - (entered[index] ?? at))),
    events: Math.max(...histories.map(({ events }) => events.length)),
    payloadBytes: Math.max(...histories.map(({ events, definition }) => largestPayload(events, definition))),
    itemBytes,
    answerBytes: Math.max(...[preview, rollout].map((answer) => JSON.stringify(answer).length)),
    mostAtOnce: Math.max(...rollout.waves.map((wave) => wave.length)),
    wrong: names.filter((name) => !isRight.has(name)).length,
  };
}

export const rollout = new Command('rollout')
  .description('Upgrades simulated clusters in a staged rollout. It needs no lab.')
  .option('--clusters <count>', 'each of one host', count, 1000)
  .option('--json', 'print every figure')
  .action(async (_, command: Command) => {
    const { clusters, json } = command.optsWithGlobals<{ clusters: number; json?: boolean }>();
    if (clusters < 1) command.error('--clusters must be at least 1.');
    tell(`Building ${clusters} clusters at ${FROM}, and taking them to ${TO}.`);
    // One process cannot shake hands with a wave's hundred hosts before SSH gives up.
    takeTurns(undefined, 16);
    const stage = await FleetStage.open();
    const figures = await measureRollout(stage, clusters).finally(() => stage.close());
    const rows = Object.entries(ROWS).map(([name, [title, unit, limit]]) => [
      title,
      `${Number((figures[name as keyof RolloutFigures] / unit).toFixed(1))}`,
      `${limit ?? ''}`,
    ]);
    (json ? tell : print)(table([['', 'MEASURED', 'LIMIT'], ...rows]));
    if (json) printJson(figures);
  });
