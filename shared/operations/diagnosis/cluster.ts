// What a cluster's API says about itself. Only states are read: a pod's spec may hold a secret anywhere.

import pMap from 'p-map';
import { z } from 'zod';
import { isReady } from '../../base/conditions.ts';
import { messageOf } from '../../base/errors.ts';
import type { Finding } from '../../contract/history.ts';
import { listed } from '../../contract/plan-text.ts';
import { POD_LOGS, SYSTEM_NAMESPACES } from '../../host/system-pods.ts';
import type { KubeClient } from '../../kube/client.ts';

const MOST = { nodes: 200, pods: 300, events: 500 };

const text = z.string().default('');
const conditionsSchema = z
  .array(z.object({ type: text, status: text, reason: text, message: text }))
  .default([]);

const nodeSchema = z.object({
  metadata: z.object({ name: z.string() }),
  spec: z
    .object({
      podCIDR: text,
      unschedulable: z.boolean().default(false),
      taints: z.array(z.object({ key: text, effect: text })).default([]),
    })
    .prefault({}),
  status: z
    .object({
      conditions: conditionsSchema,
      nodeInfo: z
        .object({ kubeletVersion: text, containerRuntimeVersion: text, kernelVersion: text })
        .prefault({}),
    })
    .prefault({}),
});

const containerStateSchema = z
  .record(z.string(), z.object({ reason: text, message: text, exitCode: z.number().optional() }))
  .default({});
const containersSchema = z
  .array(
    z.object({
      name: text,
      image: text,
      restartCount: z.number().default(0),
      state: containerStateSchema,
      lastState: containerStateSchema,
    }),
  )
  .default([]);
const podSchema = z.object({
  metadata: z.object({ name: z.string(), namespace: z.string() }),
  spec: z.object({ nodeName: text }),
  status: z
    .object({
      phase: text,
      conditions: conditionsSchema,
      initContainerStatuses: containersSchema,
      containerStatuses: containersSchema,
    })
    .prefault({}),
});
type Pod = z.infer<typeof podSchema>;

const eventSchema = z.object({
  metadata: z.object({ creationTimestamp: text }),
  involvedObject: z.object({ kind: text, namespace: text, name: text }),
  lastTimestamp: z.string().nullish(),
  series: z.object({ lastObservedTime: text }).nullish(),
  count: z.number().default(1),
  type: text,
  reason: text,
  message: text,
});

type Conditions = z.infer<typeof conditionsSchema>;

function words(...parts: unknown[]): string {
  return parts.filter((part) => part !== '' && part !== undefined && part !== false).join(' ');
}

function unreadyFirst<Item extends { status: { conditions: Conditions } }>(items: Item[]): Item[] {
  const rank = ({ status }: Item): number => Number(isReady(status.conditions));
  return items.toSorted((a, b) => rank(a) - rank(b));
}

function linesOf(entries: string[], most: number): string {
  return listed(entries, most).join('\n') || 'There are none.';
}

function describeConditions(conditions: Conditions): string[] {
  return conditions.map(
    ({ type, status, reason, message }) => `  ${words(`${type}=${status}`, reason, message)}`,
  );
}

function describeNode({ metadata, spec, status }: z.infer<typeof nodeSchema>): string {
  const taints = spec.taints.map(({ key, effect }) => `${key}:${effect}`);
  const title = words(
    metadata.name,
    ...Object.values(status.nodeInfo),
    spec.podCIDR,
    spec.unschedulable && 'cordoned',
    ...taints,
  );
  return [title, ...describeConditions(status.conditions)].join('\n');
}

function containersOf({ status }: Pod): Pod['status']['containerStatuses'] {
  return [...status.initContainerStatuses, ...status.containerStatuses];
}

function describePod(pod: Pod): string {
  const { metadata, spec, status } = pod;
  const describeState = (state: z.infer<typeof containerStateSchema>): string =>
    words(
      ...Object.entries(state).flatMap(([name, { reason, exitCode, message }]) => [
        name,
        reason,
        exitCode,
        message,
      ]),
    );
  const containers = containersOf(pod).map(({ name, image, restartCount, state, lastState }) => {
    const before = describeState(lastState);
    return `  ${words(name, image, `restarts=${restartCount}`, describeState(state), before && `(before: ${before})`)}`;
  });
  const title = words(
    `${metadata.namespace}/${metadata.name}`,
    status.phase,
    spec.nodeName && `on ${spec.nodeName}`,
  );
  const unmet = status.conditions.filter((condition) => condition.status !== 'True');
  return [title, ...describeConditions(unmet), ...containers].join('\n');
}

async function inSystemNamespaces<Item>(
  kube: KubeClient,
  plural: string,
  schema: z.ZodType<Item>,
): Promise<Item[]> {
  const lists = SYSTEM_NAMESPACES.map((namespace) =>
    kube.list(`/api/v1/namespaces/${namespace}/${plural}`, schema),
  );
  return (await Promise.all(lists)).flat();
}

async function readEvents(kube: KubeClient): Promise<string> {
  const lists = await Promise.all([
    kube.list('/api/v1/namespaces/default/events', eventSchema, {
      fieldSelector: 'involvedObject.kind=Node',
    }),
    inSystemNamespaces(kube, 'events', eventSchema),
  ]);
  const lines = lists.flat().map((event) => {
    const { kind, namespace, name } = event.involvedObject;
    const at = event.series?.lastObservedTime || event.lastTimestamp || event.metadata.creationTimestamp;
    const subject = [kind, namespace, name].filter(Boolean).join('/');
    return words(at, event.type, event.reason, subject, event.count > 1 && `x${event.count}`, event.message);
  });
  return linesOf(lines.sort().reverse(), MOST.events);
}

async function readLog(
  kube: KubeClient,
  { metadata }: Pod,
  container: string,
  previous: boolean,
): Promise<string> {
  const query = new URLSearchParams({
    container,
    previous: String(previous),
    timestamps: 'true',
    tailLines: String(POD_LOGS.lines),
    // This limit drops the newest lines, so it is only a guard against enormous ones.
    limitBytes: String(50 * POD_LOGS.bytes),
  });
  const log = await kube.text(`/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}/log?${query}`);
  if (log === undefined) return 'The pod is gone.';
  // Whole lines only: one that was cut could hold part of a secret, which nothing would recognise.
  const newest = `\n${log}`.slice(-POD_LOGS.bytes);
  return newest.slice(newest.indexOf('\n') + 1, newest.lastIndexOf('\n') + 1);
}

async function finding(name: string, read: () => Promise<string | undefined>): Promise<Finding> {
  return { name, text: (await read().catch((error) => `It could not be read. ${messageOf(error)}`)) ?? '' };
}

/** Unmasked. `withLogs` is for a cluster whose hosts cannot be read. What fails says so, and stops nothing else. */
export async function surveyCluster(
  kube: KubeClient,
  { withLogs }: { withLogs: boolean },
): Promise<Finding[]> {
  const pods = inSystemNamespaces(kube, 'pods', podSchema).then(unreadyFirst);
  const findings = await Promise.all([
    finding('api.txt', async () =>
      (await Promise.all([kube.text('/version'), kube.text('/readyz?verbose')])).join('\n'),
    ),
    finding('nodes.txt', async () =>
      linesOf(unreadyFirst(await kube.list('/api/v1/nodes', nodeSchema)).map(describeNode), MOST.nodes),
    ),
    finding('pods.txt', async () => linesOf((await pods).map(describePod), MOST.pods)),
    finding('events.txt', () => readEvents(kube)),
  ]);
  if (!withLogs) return findings;

  const containers = (await pods.catch(() => [])).flatMap((pod) =>
    containersOf(pod).flatMap(({ name, lastState }) =>
      (lastState.terminated ? [false, true] : [false]).map((previous) => ({ pod, name, previous })),
    ),
  );
  const logs = await pMap(
    containers.slice(0, POD_LOGS.most),
    ({ pod, name, previous }) =>
      finding(
        `pods/${pod.metadata.namespace}_${pod.metadata.name}/${name}${previous ? '.previous' : ''}.log`,
        () => readLog(kube, pod, name, previous),
      ),
    { concurrency: 8 },
  );
  return [...findings, ...logs];
}
