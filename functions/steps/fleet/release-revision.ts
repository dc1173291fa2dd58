import { counted } from '../../../shared/contract/counted.ts';
import { holds } from '../../../shared/parts/flux/fleet-standing.ts';
import { defineStep } from '../../runtime/definition.ts';
import * as may from '../../runtime/may.ts';
import { Store } from '../../runtime/services.ts';
import { requireCurrent, rolloutOf, stoppedError } from './rollout-context.ts';

/** Every wave has passed, so `up` may take the revision. A removed configuration is forgotten once no cluster has it. */
export default defineStep(
  {
    name: 'release-revision',
    title: 'Release revision',
    needs: [
      may.checkRollout,
      { query: ['FLEET', 'CLUSTERS'], put: ['FLEET'], delete: ['FLEET'], discard: ['spec'] },
    ],
  },
  async (event, services) => {
    const store = new Store(services);
    const rollout = rolloutOf(event);
    const { name } = rollout;
    // An earlier attempt has deleted it.
    if (!(await store.fleet.head(name))) return { summary: 'removed' };
    const { head } = await requireCurrent(store, rollout);
    const { latest } = head;
    if (latest && !(await store.fleet.replace(head, { ...head, released: latest }))) throw stoppedError(name);
    await store.fleet.discardSuperseded(head);
    if (latest) return { summary: `revision ${latest.revision} is released` };

    const holders = (await store.clusters.all()).filter((cluster) => holds(cluster, name));
    if (holders.length > 0)
      return { summary: `${counted(holders.length, 'cluster keeps', 'clusters keep')} it` };
    if (!(await store.fleet.delete(head))) throw stoppedError(name);
    return { summary: 'removed' };
  },
);
