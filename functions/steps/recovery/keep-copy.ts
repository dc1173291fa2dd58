import { z } from 'zod';
import { call } from '../../../shared/base/shell.ts';
import { counted } from '../../../shared/contract/counted.ts';
import { runFenced, TurnedAwayError } from '../../../shared/host/jobs.ts';
import { controlPlanesOf } from '../../../shared/model/generation.ts';
import { COPY_PATH, writeCopy } from '../../../shared/operations/recovery/copy.ts';
import { gatherState } from '../../../shared/operations/recovery/state.ts';
import { withoutNodes } from '../../../shared/plan/skip-node.ts';
import { afterSuccess } from '../../runtime/conclude.ts';
import * as may from '../../runtime/may.ts';
import { clusterStep } from '../../runtime/step.ts';

const eventSchema = z.object({ isLast: z.boolean().default(false) });

/**
 * Gives each control plane what `keelson recover` needs: before new keys are used, and again as the run ends. One that
 * is down misses it, and a recovery takes the newest.
 */
export default clusterStep(
  {
    name: 'keep-copy',
    title: 'Keep copy',
    needs: [may.dial, may.readKeys, may.listKeys, may.listNodes, may.readPlan, may.readAgent],
  },
  async (context, event) => {
    const { cluster, state, store, run } = context;
    if (cluster.linked) return { summary: 'there are no hosts to keep it' };
    const outcome = eventSchema.parse(event).isLast ? afterSuccess(cluster, run) : {};
    const [{ spec }, agent, plan] = await Promise.all([
      context.generation(),
      store.agents.get(cluster.id),
      context.data.plan(),
    ]);
    const copy = writeCopy(await gatherState({ ...cluster, ...outcome }, state, agent), cluster.epoch);
    const script = `${call('printf', '%s', copy)} | ${call('write_atomically', COPY_PATH, 600)}`;

    // A node on hold is not repaired, and still has to have the copy.
    const leftOut = (plan?.skipped ?? run.skipNodes)?.filter((name) => !cluster.heldNodes?.includes(name));
    const holders = controlPlanesOf(withoutNodes(spec, leftOut));
    const results = await Promise.allSettled(
      holders.map(async (node) =>
        runFenced(await context.connections(spec).to(node), context.writer(node.hostname_override), script),
      ),
    );
    const errors = results.flatMap((result) => (result.status === 'rejected' ? [result.reason] : []));
    const refusal = errors.find((error) => error instanceof TurnedAwayError);
    if (refusal || (errors.length > 0 && errors.length === holders.length)) throw refusal ?? errors[0];
    const missed = holders
      .filter((_, index) => results[index]?.status === 'rejected')
      .map((node) => node.hostname_override);
    const kept = `on ${counted(holders.length - missed.length, 'control plane')}`;
    return { summary: missed.length > 0 ? `${kept}; not on ${missed.join(', ')}` : kept };
  },
);
