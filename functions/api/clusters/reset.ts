import { Refusal } from '../../runtime/refusal.ts';
import type { Handlers } from '../handler.ts';
import { ownOrDraftId } from './lookup.ts';

export const resetHandlers = {
  async resetNode({ store, params: { name }, body, start, draftFrom }) {
    const { spec, node: given, mark } = body;
    const draft = await draftFrom(spec);
    const node = given.toLowerCase();
    if (!draft.nodes.some(({ hostname_override }) => hostname_override === node)) {
      const message = `The spec has no node "${node}". List the host in a copy of it, which says how to log in there.`;
      throw new Refusal(400, 'InvalidSpec', message);
    }
    return start({
      operation: 'reset',
      draft,
      nodes: [node],
      mark,
      // No cluster is put on record. One that is lends its pinned host keys.
      resolveClusterId: ownOrDraftId(store, name),
    });
  },
} satisfies Partial<Handlers>;
