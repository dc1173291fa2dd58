import pMap from 'p-map';
import { counted } from '../../../shared/contract/counted.ts';
import { needsCheck } from '../../../shared/health/due.ts';
import { chunks } from '../../../shared/plan/waves.ts';
import { defineStep } from '../../runtime/definition.ts';
import * as may from '../../runtime/may.ts';
import { tendRollouts } from '../../runtime/rollouts/tend.ts';
import { Store } from '../../runtime/services.ts';

const CLUSTERS_PER_BATCH = 10;
/** Keeps the payload under its limit. Whatever is left is first in line at the next tick. */
const MAX_PER_TICK = 1500;

/** It also wakes the staged rollouts, since a state of their own would cost every tick of every home a transition. */
export default defineStep(
  {
    name: 'list-due',
    title: 'List due clusters',
    passes: [],
    output: '$',
    needs: [{ query: ['CLUSTERS', 'CONNECTORS'], describe: ['advance'] }, may.readAgent, may.manageRollouts],
  },
  async (_event, services) => {
    const store = new Store(services);
    const clusters = await store.clusters.all();
    await tendRollouts(services, clusters);
    const needs = await pMap(clusters, (cluster) => needsCheck(store, cluster, Date.now()), {
      concurrency: 25,
    });
    const due = clusters
      .filter((cluster, index) => cluster.lock || needs[index])
      .sort((a, b) => (a.nextCheckAt ?? 0) - (b.nextCheckAt ?? 0))
      .slice(0, MAX_PER_TICK)
      .map((cluster) => cluster.name);
    return {
      summary: `${due.length} of ${counted(clusters.length, 'cluster is', 'clusters are')} due`,
      batches: chunks(due, CLUSTERS_PER_BATCH),
    };
  },
);
