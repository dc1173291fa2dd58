import { counted } from '../shared/contract/counted.ts';
import { batchesOf } from '../shared/plan/batches.ts';
import { clusterStep } from './step.ts';

export const handler = clusterStep(
  'choose-hosts',
  async ({ state, run }) => {
    const roster = (await state.nodes()).map(({ name }) => name);
    const names = roster.filter((name) => run.nodes?.includes(name) ?? true);
    return {
      summary: `${names.length} of ${counted(roster.length, 'node')}`,
      hosts: batchesOf(names, roster),
      isFull: run.full === true,
    };
  },
  { needsLock: false },
);
