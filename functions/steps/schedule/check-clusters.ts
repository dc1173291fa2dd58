import { z } from 'zod';
import { messageOf } from '../../../shared/base/errors.ts';
import type { PartCondition } from '../../../shared/contract/cluster.ts';
import type { Notice } from '../../../shared/contract/events.ts';
import { needsCheck } from '../../../shared/health/due.ts';
import { isWell } from '../../../shared/health/observe.ts';
import { healthNotice } from '../../../shared/health/standing.ts';
import type { Cluster } from '../../../shared/model/cluster.ts';
import { nextCheckAt } from '../../../shared/model/schedule.ts';
import { checkCluster } from '../../../shared/operations/repair/check.ts';
import { respond } from '../../../shared/operations/repair/response.ts';
import { isFetchDue } from '../../../shared/plan/backup-standing.ts';
import { silenceWarning } from '../../../shared/plan/warnings.ts';
import { redact } from '../../../shared/spec/secrets.ts';
import { conclude } from '../../runtime/conclude.ts';
import { defineStep } from '../../runtime/definition.ts';
import { isUnderWay } from '../../runtime/lock-holder.ts';
import * as may from '../../runtime/may.ts';
import { besidesOf, recordNodes, storedForm } from '../../runtime/record-health.ts';
import { present, type Services, Store } from '../../runtime/services.ts';
import { startRepair, startRun } from '../../runtime/start-run.ts';
import { CheckGate } from './check-gate.ts';

const eventSchema = z.object({ clusters: z.array(z.string()) });

type Verdict = 'skipped' | 'healthy' | 'unhealthy' | 'repairing' | 'drifted' | 'failed';

const MAX_MESSAGE_LENGTH = 4000;

/** Shared by every call in this process, since that is what they compete for. */
const gate = new CheckGate();

function announce(
  services: Services,
  { name, id }: Cluster,
  notice: Pick<Notice, 'kind' | 'message'>,
): Promise<void> {
  return services.notify({ cluster: name, clusterId: id, ...notice });
}

/** Once for each change of a part's condition, as in `AgentDisconnected`. */
async function announceChanges(services: Services, cluster: Cluster, parts: PartCondition[]): Promise<void> {
  for (const { type, reason, message } of parts) {
    if (cluster.parts?.some((before) => before.type === type && before.reason === reason)) continue;
    await announce(services, cluster, { kind: type + reason, message });
  }
}

/** In an execution of its own, since it may take longer than a batch of checks has. */
async function startFetch(services: Services, { name, id }: Cluster): Promise<void> {
  const origin = { requestedBy: 'schedule', scheduled: true };
  await startRun(services, {
    ...origin,
    cluster: name,
    operation: 'snapshot',
    resolveClusterId: async () => id,
  });
}

async function check(services: Services, store: Store, cluster: Cluster): Promise<Verdict> {
  const state = store.stateOf(cluster);
  const [generation, keys, records] = await Promise.all([state.generation(), state.keys(), state.nodes()]);
  const { spec } = present(generation, 'The applied generation');
  const { plan, obstacle, health, isSiteOffline, ...observed } = await checkCluster({
    cluster,
    state,
    generation: present(generation, 'The applied generation'),
    records,
    home: store,
    sshAgent: services.sshAgent,
    site: store.dialerFor(spec),
    keys: cluster.linked ? undefined : present(keys, 'The key set'),
  });

  const { action, changes, notice } = respond(cluster, plan, Date.now());
  const isHealthy = action === 'none' && !obstacle && isWell(health);
  // To back off would let a report go stale, or skip the maintenance window.
  const keepsPace = isHealthy || action === 'report' || Boolean(plan?.deferred?.length);
  const troubledChecks = keepsPace ? 0 : (cluster.troubledChecks ?? 0);
  const shown = (text: string): string => redact(text, spec).slice(0, MAX_MESSAGE_LENGTH);
  const parts = observed.parts.map((part) => ({ ...part, message: shown(part.message) }));
  const { warnings = [] } = health;
  const stored = storedForm(health, shown);
  const news = healthNotice(cluster.announcedHealth, stored.checks);
  const fetches = !isSiteOffline && isFetchDue(cluster, spec, health.newestBackup, Date.now());
  const isStored = await store.clusters.updateIfIdle(cluster, {
    // A check that finds nothing to repair outdates an earlier failure. One that finds drift leaves it to the repair.
    ...(action !== 'repair' &&
      !isSiteOffline && {
        failure: obstacle ? { step: 'Check', message: shown(obstacle) } : undefined,
      }),
    ...changes,
    parts,
    awaitsSite: isSiteOffline,
    ...(!isSiteOffline && { announcedWarnings: warnings.map(({ kind }) => kind) }),
    ...(fetches && { homeBackupTriedAt: Date.now() }),
    ...(news && { announcedHealth: news.kind }),
    ...(plan && !plan.hasChanges && { certificatesExpireAt: plan.certificatesExpireAt }),
    troubledChecks,
    nextCheckAt: nextCheckAt({ ...cluster, troubledChecks }, Date.now()),
  });
  // A run has begun meanwhile, and knows better.
  if (!isStored) return 'skipped';

  if (await store.clusters.recordHealth(cluster, stored, besidesOf(health)))
    await recordNodes(state, records, health, shown);
  await announceChanges(services, cluster, parts);
  const fresh = warnings.filter(({ kind }) => !cluster.announcedWarnings?.includes(kind));
  for (const each of [...fresh, notice, news]) if (each) await announce(services, cluster, each);

  if (fetches) await startFetch(services, cluster);
  if (action === 'none') return isHealthy ? 'healthy' : 'unhealthy';
  if (action !== 'repair') return 'drifted';
  await startRepair(services, cluster, { requestedBy: 'schedule', scheduled: true });
  return 'repairing';
}

/** Step Functions reports the end of an execution only at best effort. */
async function freeAbandonedLock(services: Services, store: Store, { name, lock }: Cluster): Promise<void> {
  if (!lock || (await isUnderWay(services, name, lock))) return;
  const run = present(await store.runs.get({ cluster: name, id: lock.runId }), "The lock holder's execution");
  await conclude(services, run, {
    status: 'ABORTED',
    failure: { message: 'The execution ended without a result.' },
  });
}

async function claimAndCheck(services: Services, store: Store, found: Cluster): Promise<Verdict> {
  // Counted as troubled until shown otherwise, so that a check which crashes backs off too.
  const cluster = { ...found, troubledChecks: (found.troubledChecks ?? 0) + 1 };
  const claim = { troubledChecks: cluster.troubledChecks, nextCheckAt: nextCheckAt(cluster, Date.now()) };
  if (!(await store.clusters.updateIfIdle(found, claim))) return 'skipped';
  const silence = silenceWarning(found, Date.now());
  if (silence) await announce(services, found, silence);
  return check(services, store, { ...cluster, ...claim });
}

async function checkIfDue(services: Services, name: string): Promise<Verdict> {
  const store = new Store(services);
  const found = await store.clusters.get(name);
  if (found) await freeAbandonedLock(services, store, found);
  if (!found || !(await needsCheck(store, found, Date.now()))) return 'skipped';
  return gate.pass(found, () => claimAndCheck(services, store, found));
}

/** Checks its clusters side by side. One that fails or hangs holds up none of the others' repairs. */
export default defineStep(
  {
    name: 'check-clusters',
    title: 'Check clusters',
    passes: ['clusters'],
    needs: [
      may.readGeneration,
      may.listNodes,
      may.updateNodes,
      may.observeParts,
      may.startRepair,
      { start: ['snapshot'], describe: may.OPERATIONS, dials: true, publishes: true },
    ],
  },
  async (event, services) => {
    const verdictOn = async (cluster: string): Promise<Verdict> => {
      const verdict = await checkIfDue(services, cluster).catch((error: unknown): Verdict => {
        services.log('Unexpected error', { cluster, detail: messageOf(error) });
        return 'failed';
      });
      services.log('Cluster checked', { cluster, verdict });
      return verdict;
    };
    const verdicts = await Promise.all(eventSchema.parse(event).clusters.map(verdictOn));
    const counts = [...new Set(verdicts)].map(
      (verdict) => `${verdicts.filter((each) => each === verdict).length} ${verdict}`,
    );
    return { summary: counts.join(', ') };
  },
);
