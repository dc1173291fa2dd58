import { describeFault } from '../../../shared/base/errors.ts';
import type { Operation } from '../../../shared/contract/execution.ts';
import type { Run } from '../../../shared/model/run.ts';
import { takeoverFaults } from '../../../shared/operations/takeover/guards.ts';
import { isLinked, labelsOf } from '../../../shared/spec/schema.ts';
import { Refusal } from '../../runtime/refusal.ts';
import type { CallOf, Handlers } from '../handler.ts';
import { requireSameAsPlanned } from './draft.ts';
import { ownOrDraftId, requireCluster } from './lookup.ts';

function end(
  { store, params: { name }, query, start }: CallOf<'finishTakeover'>,
  operation: Operation,
): Promise<Run> {
  const resolveClusterId = async (): Promise<string> => {
    const { id, takeover } = await requireCluster(store, name);
    if (takeover) return id;
    throw new Refusal(409, 'NoTakeover', `"${name}" has no takeover in place to finish or undo.`);
  };
  return start({ operation, force: query.force === 'true', resolveClusterId });
}

export const takeoverHandlers = {
  async takeover({ store, params: { name }, body, start, draftFrom }) {
    const { spec, inheritance, snapshot, reportOnly, plan, ...approval } = body;
    const draft = await draftFrom(spec);
    if (isLinked(draft)) throw new Refusal(400, 'InvalidSpec', 'A takeover needs a spec with nodes.');
    const faults = takeoverFaults(inheritance, draft, !snapshot);
    if (faults.length > 0)
      throw new Refusal(400, 'InvalidSpec', faults.slice(0, 20).map(describeFault).join('\n'));
    return start({
      ...approval,
      operation: reportOnly ? 'plan' : 'takeover',
      draft,
      takeover: { inheritance, snapshot },
      shownPlan: plan,
      async resolveClusterId(runId) {
        if (plan) await requireSameAsPlanned(store, name, plan, draft);
        return reportOnly
          ? ownOrDraftId(store, name)(runId)
          : (await store.clusters.getOrCreate(name, labelsOf(draft))).id;
      },
    });
  },

  finishTakeover: (call) => end(call, 'retire'),
  undoTakeover: (call) => end(call, 'handback'),
} satisfies Partial<Handlers>;
