import { z } from 'zod';
import { usesBuiltinNetwork } from '../shared/addons/network-settings.ts';
import { agentStatus } from '../shared/agent/status.ts';
import type { PartCondition } from '../shared/contract/cluster.ts';
import { partNameSchema } from '../shared/contract/plan.ts';
import { describeFault, PendingError, PermanentError } from '../shared/errors.ts';
import type { KubeClient } from '../shared/kube/client.ts';
import { type Health, observeHealth } from '../shared/kube/health.ts';
import { isPullingImage } from '../shared/kube/pods.ts';
import { linkedHealth, reportedHealth } from '../shared/link/observe.ts';
import { observeParts } from '../shared/plan/parts.ts';
import { pollUntilClear } from '../shared/poll.ts';
import { caughtSchema, messageFrom } from './caught-error.ts';
import { recordHealth } from './record-health.ts';
import { present } from './services.ts';
import { clusterStep } from './step.ts';
import type { StepContext } from './step-context.ts';

const TIMEOUT_MS = 300_000;
const REPORT_EVERY_MS = 20_000;

const eventSchema = z.object({
  outcomes: z.array(z.object({ part: partNameSchema, error: caughtSchema.optional() })).default([]),
});

/** Slow hosts get another attempt for as long as more of them become Ready, or an image of the system's is on its way. */
async function isProgressing(kube: KubeClient, before: Health, now: Health): Promise<boolean> {
  const readyIn = ({ nodes }: Health): number => nodes.filter(({ state }) => state === 'Ready').length;
  return (
    now.faults.length > 0 && (readyIn(now) > readyIn(before) || (await isPullingImage(kube, 'kube-system')))
  );
}

async function awaitHealth(context: StepContext, timeoutMs: number): Promise<Health> {
  const [{ spec }, kube] = await Promise.all([context.generation(), context.kube()]);
  if (spec.connection) return linkedHealth(kube);
  const skipped = context.run.repair ? (await context.plan()).skipped : [];
  let first: Health | undefined;
  let latest: Health | undefined;
  let reportedAt = Date.now();
  await pollUntilClear(timeoutMs, async () => {
    latest = await observeHealth(kube, spec, skipped);
    first ??= latest;
    const [fault] = latest.faults;
    if (fault && Date.now() - reportedAt > REPORT_EVERY_MS) {
      reportedAt = Date.now();
      await context.report('waiting', describeFault(fault));
    }
    return fault;
  });
  const health = present(latest, "The cluster's health");
  if (timeoutMs > 0 && (await isProgressing(kube, first ?? health, health)))
    throw new PendingError(`Still starting: ${health.message}`);
  return health;
}

/** Waits until every node is Ready and DNS is served, and stores what it saw either way. A part that failed fails it. */
export const handler = clusterStep('verify', async (context, event) => {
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
          },
        ]
      : [],
  );
  const generation = await context.generation();
  const isExternal = generation.spec.agent?.externally_managed;
  // Without its plugin no node becomes Ready, however long one waits.
  const lacksNetwork = failed.some(({ type }) => type === 'Addons') && !usesBuiltinNetwork(generation.spec);
  const health = isExternal
    ? reportedHealth(await agentStatus(store, cluster))
    : await awaitHealth(context, lacksNetwork ? 0 : TIMEOUT_MS);

  const kube = isExternal ? undefined : await context.kube();
  const observed = await observeParts({ home: store, cluster, state, generation, kube });
  const parts = [...failed, ...observed.filter(({ type }) => !failed.some((part) => part.type === type))];
  await recordHealth(context, health, parts);

  const all = [...failed.map((part) => ({ cause: part.message })), ...health.faults];
  if (all.length > 0) throw new PermanentError(all);
  return { summary: health.message };
});
