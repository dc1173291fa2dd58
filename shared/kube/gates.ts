// The user's own checks, which hold a change back. A Job that exists is all the memory that one has.
import { z } from 'zod';
import { sha256 } from '../base/digest.ts';
import { secondsOf } from '../base/duration.ts';
import type { Gate } from '../spec/blocks/upkeep.ts';
import type { KubeClient } from './client.ts';
import { podsLabelled, whyPodsWait } from './pods.ts';

const LABEL = 'keelson.dev/gate';
const LOG_LINES = 20;
const LOG_BYTES = 4000;
/** Kubernetes deletes a Job that a cancelled run has left behind. */
const KEPT_SECONDS = 3600;
const NOBODY = 65_534;

export interface Occasion {
  node: string;
  moment: 'before' | 'after';
  /** Tells it from any other at this node and moment. */
  key: string;
}

export interface Objection {
  reason: string;
  /** It has had its try, as against being still at work. */
  hasFailed?: boolean;
}

const count = z.number().default(0);
const workloadSchema = z.object({
  metadata: z.object({ generation: count }),
  spec: z.object({ replicas: z.number().optional() }),
  status: z
    .object({
      observedGeneration: count,
      readyReplicas: count,
      desiredNumberScheduled: count,
      numberReady: count,
    })
    .prefault({}),
});

const jobSchema = z.object({
  status: z
    .object({
      conditions: z
        .array(z.object({ type: z.string(), status: z.string(), message: z.string().default('') }))
        .default([]),
    })
    .prefault({}),
});

const variables = z.array(z.unknown()).default([]);
const jobSpecSchema = z.looseObject({
  template: z.looseObject({
    spec: z.looseObject({ containers: z.array(z.looseObject({ env: variables })) }),
  }),
});
type JobSpec = z.input<typeof jobSpecSchema>;
const cronJobSchema = z.object({ spec: z.object({ jobTemplate: z.object({ spec: jobSpecSchema }) }) });

const podSchema = z.object({
  metadata: z.object({ name: z.string(), deletionTimestamp: z.string().optional() }),
  spec: z.object({ containers: z.array(z.object({ name: z.string() })) }),
});
const eventSchema = z.object({ type: z.string().optional(), message: z.string().default('') });

async function askWorkload(
  kube: KubeClient,
  namespace: string,
  ready: string,
): Promise<Objection | undefined> {
  const path = `/apis/apps/v1/namespaces/${namespace}/${ready.replace('/', 's/')}`;
  const live = await kube.get(path, workloadSchema);
  if (!live) return { reason: `The namespace ${namespace} has no ${ready}.` };
  const { metadata, spec, status } = live;
  const [has, wants] =
    spec.replicas === undefined
      ? [status.numberReady, status.desiredNumberScheduled]
      : [status.readyReplicas, spec.replicas];
  if (status.observedGeneration < metadata.generation)
    return { reason: `${ready} has a change that is not yet begun.` };
  return has < wants ? { reason: `${ready} has ${has} of ${wants} pods ready.` } : undefined;
}

function jobsPath({ namespace }: Gate): string {
  return `/apis/batch/v1/namespaces/${namespace}/jobs`;
}

function jobName({ name }: Gate, { node, moment, key }: Occasion): string {
  return `keelson-gate-${sha256(JSON.stringify([name, node, moment, key])).slice(0, 16)}`;
}

/** It passes the strictest level of Pod Security. */
function ownJobSpec({ image, command, service_account }: NonNullable<Gate['job']>): JobSpec {
  const securityContext = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
  const spec = {
    serviceAccountName: service_account,
    securityContext: { runAsNonRoot: true, runAsUser: NOBODY, seccompProfile: { type: 'RuntimeDefault' } },
    containers: [{ name: 'gate', image, command, securityContext }],
  };
  return { template: { spec } };
}

async function startJob(kube: KubeClient, gate: Gate, occasion: Occasion): Promise<Objection> {
  const { namespace, job = {}, timeout } = gate;
  const cronJob = `/apis/batch/v1/namespaces/${namespace}/cronjobs/${job.from_cron_job}`;
  const given = job.from_cron_job
    ? (await kube.get(cronJob, cronJobSchema))?.spec.jobTemplate.spec
    : ownJobSpec(job);
  if (!given)
    return { reason: `The namespace ${namespace} has no CronJob ${job.from_cron_job}.`, hasFailed: true };

  const spec = jobSpecSchema.parse(given);
  spec.template.spec.restartPolicy = 'Never';
  for (const { env } of spec.template.spec.containers)
    env.push(
      { name: 'KEELSON_NODE', value: occasion.node },
      { name: 'KEELSON_MOMENT', value: occasion.moment },
    );
  await kube.create(jobsPath(gate), {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: jobName(gate, occasion), labels: { [LABEL]: gate.name } },
    spec: {
      ...spec,
      backoffLimit: 0,
      activeDeadlineSeconds: secondsOf(timeout),
      ttlSecondsAfterFinished: KEPT_SECONDS,
    },
  });
  return { reason: 'Its Job has not ended yet.' };
}

function podsOf(kube: KubeClient, namespace: string, job: string): Promise<z.infer<typeof podSchema>[]> {
  return kube.list(`/api/v1/namespaces/${namespace}/pods`, podSchema, { labelSelector: `job-name=${job}` });
}

/** Empty for a pod that never started. */
async function outputOf(kube: KubeClient, namespace: string, job: string): Promise<string> {
  const pod = (await podsOf(kube, namespace, job)).find(({ metadata }) => !metadata.deletionTimestamp);
  const logs = (pod?.spec.containers ?? []).map(({ name }) =>
    kube
      .text(
        `/api/v1/namespaces/${namespace}/pods/${pod?.metadata.name}/log?container=${name}&tailLines=${LOG_LINES}`,
      )
      .catch(() => ''),
  );
  return (await Promise.all(logs)).join('').trimEnd().slice(-LOG_BYTES);
}

/** A Job whose pod is refused, as for a missing service account, says so only in an event. */
async function whyUnfinished(kube: KubeClient, namespace: string, job: string): Promise<string> {
  if ((await podsOf(kube, namespace, job)).length > 0)
    return whyPodsWait(await podsLabelled(kube, namespace, { 'job-name': job }), 'it is running');
  const events = await kube.list(`/api/v1/namespaces/${namespace}/events`, eventSchema, {
    fieldSelector: `involvedObject.name=${job}`,
  });
  return events.findLast(({ type }) => type === 'Warning')?.message ?? 'it has no pod';
}

export async function removeJob(kube: KubeClient, gate: Gate, occasion: Occasion): Promise<void> {
  if (gate.job)
    await kube.delete(`${jobsPath(gate)}/${jobName(gate, occasion)}?propagationPolicy=Background`);
}

/** Undefined once it has passed. A Job that has failed is removed, so that the next call starts another. */
export async function askGate(
  kube: KubeClient,
  gate: Gate,
  occasion: Occasion,
): Promise<Objection | undefined> {
  const { namespace, ready } = gate;
  if (ready) return askWorkload(kube, namespace, ready);
  const name = jobName(gate, occasion);
  const live = await kube.get(`${jobsPath(gate)}/${name}`, jobSchema);
  if (!live) return startJob(kube, gate, occasion);
  const end = live.status.conditions.find(
    ({ type, status }) => status === 'True' && /^(Complete|Failed)$/.test(type),
  );
  if (!end) return { reason: `Its Job has not ended yet: ${await whyUnfinished(kube, namespace, name)}` };
  if (end.type === 'Complete') return undefined;
  const output = await outputOf(kube, namespace, name);
  await removeJob(kube, gate, occasion);
  const reason = output
    ? `Its Job failed, and printed:\n${output.replace(/^/gm, '    ')}`
    : `Its Job failed: ${end.message}`;
  return { reason, hasFailed: true };
}
