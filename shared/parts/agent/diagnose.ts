import { z } from 'zod';
import { attempt } from '../../base/attempt.ts';
import { type Fault, isExpected } from '../../base/errors.ts';
import { type DeliveryFailure, deliveryFailureSchema } from '../../contract/heartbeat.ts';
import type { KubeClient } from '../../kube/client.ts';
import { AGENT_NAME, AGENT_NAMESPACE, INSTALLATION } from './installation.ts';

const PODS = `/api/v1/namespaces/${AGENT_NAMESPACE}/pods`;
const LOOK = `Look at 'kubectl -n ${AGENT_NAMESPACE} describe pods'.`;

const conditionsSchema = z
  .array(z.object({ type: z.string(), status: z.string(), message: z.string().default('') }))
  .default([]);
const waitingSchema = z.object({ reason: z.string().default(''), message: z.string().default('') });
const podSchema = z.object({
  metadata: z.object({ name: z.string(), annotations: z.record(z.string(), z.string()).default({}) }),
  status: z.object({
    conditions: conditionsSchema,
    containerStatuses: z
      .array(z.object({ image: z.string(), state: z.object({ waiting: waitingSchema.optional() }) }))
      .default([]),
  }),
});
const deploymentSchema = z.object({ status: z.object({ conditions: conditionsSchema }) });

const DELIVERY: Record<DeliveryFailure['failure'], [cause: string, remedy: string]> = {
  dns: ["DNS does not resolve the control plane's name", "Check the cluster's DNS, and agent.endpoint."],
  tls: [
    'TLS to the control plane fails',
    'Check that agent.endpoint leads to this home, and that nothing on the way ends TLS.',
  ],
  proxy: ['Its proxy does not connect it', 'Check the proxy variables in agent.agent_env.'],
  unreachable: [
    'It cannot connect to the control plane',
    'Open the way from pods to agent.endpoint, or set HTTPS_PROXY in agent.agent_env.',
  ],
  refused: [
    'The control plane refuses it',
    "Check the cluster's private link scope, and that agent.endpoint leads to this home.",
  ],
  unavailable: ['The control plane answers with an error', "Read Keelson's log."],
};

function deliveryFailureIn(line: string): DeliveryFailure | undefined {
  return attempt(() => deliveryFailureSchema.parse(JSON.parse(line)));
}

/** An agent that cannot report says why in its log. */
async function fromLog(kube: KubeClient, pod: string): Promise<Fault> {
  const log = await kube.text(`${PODS}/${pod}/log?tailLines=5&limitBytes=20000`).catch((error: unknown) => {
    if (!isExpected(error)) throw error;
  });
  const last = (log ?? '').split('\n').map(deliveryFailureIn).findLast(Boolean);
  if (!last)
    return {
      cause: 'Its pod runs, and has not reported.',
      remedy: `Read 'kubectl -n ${AGENT_NAMESPACE} logs ${pod}'.`,
    };
  const [cause, remedy] = DELIVERY[last.failure];
  return { cause: `${cause}: ${last.detail}`, remedy };
}

/** Why this installation has sent no heartbeat. */
export async function diagnose(kube: KubeClient, installation: string | undefined): Promise<Fault> {
  const pods = await kube.list(PODS, podSchema, { labelSelector: `app.kubernetes.io/name=${AGENT_NAME}` });
  const pod = pods.find(({ metadata }) => metadata.annotations[INSTALLATION] === installation);
  if (!pod) {
    const deployment = await kube.get(
      `/apis/apps/v1/namespaces/${AGENT_NAMESPACE}/deployments/${AGENT_NAME}`,
      deploymentSchema,
    );
    const refusal = deployment?.status.conditions.find(({ type }) => type === 'ReplicaFailure')?.message;
    return {
      cause: `It has no pod yet${refusal ? `: ${refusal}` : '.'}`,
      remedy: `Look at 'kubectl -n ${AGENT_NAMESPACE} get events'.`,
    };
  }

  const unscheduled = pod.status.conditions.find(
    ({ type, status }) => type === 'PodScheduled' && status === 'False',
  );
  if (unscheduled)
    return {
      cause: `Its pod cannot be scheduled: ${unscheduled.message}`,
      remedy: 'Make a Ready Linux node available to it.',
    };

  const [container] = pod.status.containerStatuses;
  if (!container) return { cause: 'Its pod has not started.', remedy: LOOK };
  const { waiting } = container.state;
  if (!waiting) return fromLog(kube, pod.metadata.name);
  if (/Image/.test(waiting.reason)) {
    return {
      cause: `Its image ${container.image} cannot be pulled: ${waiting.message || waiting.reason}`,
      remedy: 'Set agent.image to a Node.js image that the nodes can pull.',
    };
  }
  return {
    cause: `Its container does not run: ${`${waiting.reason} ${waiting.message}`.trim()}`,
    remedy: LOOK,
  };
}
