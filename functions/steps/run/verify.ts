import { z } from 'zod';
import { describeFault, type Fault, PendingError, PermanentError } from '../../../shared/base/errors.ts';
import { pollUntilClear } from '../../../shared/base/poll.ts';
import type { PartCondition } from '../../../shared/contract/cluster.ts';
import { partNameSchema } from '../../../shared/contract/plan.ts';
import { blockingFaults } from '../../../shared/health/finding.ts';
import { linkedHealth, reportedHealth } from '../../../shared/health/linked.ts';
import { awaitProbes } from '../../../shared/health/network-probe.ts';
import { glance, type Health, observeCluster, summaryOfHealth } from '../../../shared/health/observe.ts';
import type { KubeClient } from '../../../shared/kube/client.ts';
import { isPullingImage } from '../../../shared/kube/pods.ts';
import { inDoubt } from '../../../shared/model/health.ts';
import { agentStatus } from '../../../shared/parts/agent/status.ts';
import { observeParts } from '../../../shared/parts/parts.ts';
import { usesBuiltinNetwork } from '../../../shared/spec/network-settings.ts';
import { probesNetwork } from '../../../shared/spec/probe.ts';
import { caughtSchema, messageFrom } from '../../runtime/caught-error.ts';
import { VERIFY_TITLE } from '../../runtime/conclude.ts';
import * as may from '../../runtime/may.ts';
import { recordHealth, recordParts } from '../../runtime/record-health.ts';
import { clusterStep } from '../../runtime/step.ts';
import type { StepContext } from '../../runtime/step-context.ts';

const TIMEOUT_MS = 300_000;
/** A repair that changed nothing has started nothing, and waits only for what mends itself. */
const SETTLING_MS = 45_000;
const REPORT_EVERY_MS = 20_000;

const eventSchema = z.object({
  outcomes: z.array(z.object({ part: partNameSchema, error: caughtSchema.optional() })).default([]),
});

interface Patience {
  timeoutMs: number;
  /** The nodes that the run left alone. */
  excused?: string[];
}

function readyIn({ nodes }: Health): string[] {
  return nodes.filter(({ state }) => state === 'Ready').map(({ name }) => name);
}

/** Slow hosts get another attempt for as long as more of them become Ready, or an image of the system's is on its way. */
async function isProgressing(kube: KubeClient, before: Health, now: Health): Promise<boolean> {
  return readyIn(now).length > readyIn(before).length || (await isPullingImage(kube, 'kube-system'));
}

/**
 * `look` tries more than Kubernetes itself sees. It is called once that sees nothing wrong, with the nodes that are
 * worth waiting for, or with none when time is up.
 */
async function awaitHealth(
  context: StepContext,
  { timeoutMs, excused = [] }: Patience,
  look: (kube: KubeClient, ready: string[]) => Promise<Health>,
): Promise<[Health, Fault[]]> {
  const generation = await context.generation();
  const kube = await context.kube();
  let first: Health | undefined;
  let whole: Health | undefined;
  let reportedAt = Date.now();
  const lastFault = await pollUntilClear(timeoutMs, async () => {
    const seen = await glance(kube, generation, excused);
    first ??= seen;
    const isUp = blockingFaults(seen.judgements, excused).length === 0;
    whole = isUp ? await look(kube, readyIn(seen)) : undefined;
    const [fault] = blockingFaults((whole ?? seen).judgements, excused);
    if (fault && Date.now() - reportedAt > REPORT_EVERY_MS) {
      reportedAt = Date.now();
      await context.report('waiting', describeFault(fault));
    }
    return fault;
  });
  const health = whole ?? (await look(kube, []));
  if (lastFault && timeoutMs > 0 && (await isProgressing(kube, first ?? health, health)))
    throw new PendingError(`Still starting: ${summaryOfHealth(health)}`);
  return [health, blockingFaults(health.judgements, excused)];
}

async function healthAfterRun(context: StepContext, failed: PartCondition[]): Promise<[Health, Fault[]]> {
  const { cluster, store, run } = context;
  const generation = await context.generation();
  const { spec } = generation;
  if (spec.agent?.externally_managed) return [reportedHealth(await agentStatus(store, cluster)), []];
  if (spec.connection) return [await linkedHealth(await context.kube()), []];
  // A rollout touches no host.
  if (run.operation === 'configure')
    return awaitHealth(context, { timeoutMs: TIMEOUT_MS }, (kube) => glance(kube, generation));

  const { skipped = [], hasChanges } = await context.plan();
  // Without its plugin no node becomes Ready, however long one waits.
  const lacksNetwork = failed.some(({ type }) => type === 'Addons') && !usesBuiltinNetwork(spec);
  const patienceMs = run.repair && !hasChanges ? SETTLING_MS : TIMEOUT_MS;
  const subject = {
    cluster,
    generation,
    keys: await context.keys(),
    connections: context.connections(spec),
    excused: skipped,
  };
  const patience = { timeoutMs: lacksNetwork ? 0 : patienceMs, excused: skipped };
  let probesStarting: Promise<unknown> | undefined;
  return awaitHealth(context, patience, async (kube, ready) => {
    const serving = ready.filter((name) => !skipped.includes(name));
    if (hasChanges && probesNetwork(spec)) probesStarting ??= awaitProbes(kube, serving);
    await probesStarting;
    return (await observeCluster(subject, kube)).health;
  });
}

/** Waits until the cluster is seen to work, and stores what it saw either way. A part that failed fails it. */
export default clusterStep(
  {
    name: 'verify',
    title: VERIFY_TITLE,
    passes: ['run', 'outcomes'],
    needs: [may.dial, may.readPlan, may.listNodes, may.updateNodes, may.updateCluster, may.observeParts],
  },
  async (context, event) => {
    const { cluster, state, store } = context;
    const failed = eventSchema.parse(event).outcomes.flatMap(({ part, error }): PartCondition[] =>
      error
        ? [
            {
              type: part,
              status: 'False',
              reason: 'StepFailed',
              message: messageFrom(error),
              observedGeneration: cluster.generation,
              observedAt: new Date().toISOString(),
            },
          ]
        : [],
    );
    const generation = await context.generation();
    const isExternal = generation.spec.agent?.externally_managed;
    const [health, faults] = await healthAfterRun(context, failed).catch(async (error: unknown) => {
      await store.clusters.update(cluster, { health: inDoubt(cluster.health) });
      throw error;
    });
    const kube = isExternal ? undefined : await context.kube();
    const observed = await observeParts({ home: store, cluster, state, generation, kube });
    const parts = [...failed, ...observed.filter(({ type }) => !failed.some((part) => part.type === type))];
    await recordHealth(context, health, context.run.operation === 'configure' ? cluster.health : undefined);
    await recordParts(context, parts);

    const all = [...failed.map((part) => ({ cause: part.message })), ...faults];
    if (all.length > 0) throw new PermanentError(all);
    return { summary: summaryOfHealth(health) };
  },
);
