import type { Recovery } from '../../../shared/contract/recovery.ts';
import { blankCluster } from '../../../shared/model/cluster.ts';
import { isLinked, type Spec } from '../../../shared/spec/schema.ts';
import { Refusal } from '../../runtime/refusal.ts';
import type { Store } from '../../runtime/services.ts';
import { busy, ownOrDraftId, refuseTwin } from '../clusters/lookup.ts';
import type { Handlers } from '../handler.ts';

function withHosts(draft: Spec): Spec {
  if (!isLinked(draft)) return draft;
  throw new Refusal(
    400,
    'InvalidSpec',
    "A recovery needs a spec with nodes. Link a cluster again with 'keelson up'.",
  );
}

async function readSurvey(
  store: Store,
  cluster: string,
  id: string,
): Promise<{ recovery: Recovery; startedAt: string }> {
  const run = await store.runs.get({ cluster, id });
  const recovery =
    run?.operation === 'survey' && run.status === 'SUCCEEDED' && (await store.dataOf(run).recovery());
  if (!recovery)
    throw new Refusal(409, 'NoSuchSurvey', `"${id}" is no finished survey of "${cluster}". Start one.`);
  if (recovery.source === 'home')
    throw new Refusal(409, 'UpToDate', `This home has "${cluster}", and is up to date.`);
  return { recovery, startedAt: run.startedAt };
}

/** The cluster keeps its id, which its hosts and its backups know. */
async function makeRoom(
  store: Store,
  name: string,
  { clusterId, seen: { epoch } }: Recovery,
): Promise<string> {
  const { clusters } = store;
  await refuseTwin(store, { name, id: clusterId });
  const existing = await clusters.get(name);
  if (existing && existing.id !== clusterId && existing.generation > 0)
    throw new Refusal(409, 'AlreadyExists', `This home has another cluster named "${name}".`);
  const isReady =
    existing?.id === clusterId
      ? existing.epoch >= epoch || (await clusters.updateIfIdle(existing, { epoch }))
      : await clusters.replace(existing, { ...blankCluster(name, clusterId), epoch });
  if (!isReady) throw busy(name);
  return clusterId;
}

export const recoveryHandlers = {
  async survey({ store, params: { name }, body, start, draftFrom }) {
    const { spec, ...fields } = body;
    return start({
      ...fields,
      operation: 'survey',
      draft: withHosts(await draftFrom(spec)),
      resolveClusterId: ownOrDraftId(store, name),
    });
  },

  async recover({ store, params: { name }, body, start, draftFrom }) {
    const { spec, survey, ...fields } = body;
    const draft = withHosts(await draftFrom(spec));
    const { recovery, startedAt } = await readSurvey(store, name, survey);
    const { tenure, revision, generation } = recovery.seen;
    return start({
      ...fields,
      operation: 'recover',
      draft,
      // By the survey's time, so that a repeated request is the same one.
      claim: { tenure: Math.max(tenure + 1, Date.parse(startedAt)), revision, generation },
      expectsKeys: !recovery.lacksKeys,
      resolveClusterId: () => makeRoom(store, name, recovery),
    });
  },
} satisfies Partial<Handlers>;
