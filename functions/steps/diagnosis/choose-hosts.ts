import { counted } from '../../../shared/contract/counted.ts';
import { batchesOf } from '../../../shared/plan/batches.ts';
import * as may from '../../runtime/may.ts';
import { clusterStep } from '../../runtime/step.ts';

export default clusterStep(
  {
    name: 'choose-hosts',
    title: 'Choose hosts',
    output: '$.plan',
    needsLock: false,
    needs: [may.listNodes],
  },
  async ({ state, run }) => {
    const roster = (await state.nodes()).map(({ name }) => name);
    const names = roster.filter((name) => run.nodes?.includes(name) ?? true);
    return {
      summary: `${names.length} of ${counted(roster.length, 'node')}`,
      hosts: batchesOf(names, roster),
      isFull: run.full === true,
    };
  },
);
