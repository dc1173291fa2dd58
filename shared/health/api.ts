// Uses the Kubernetes API as its clients do. The number of requests is the same for any size of cluster.
import { z } from 'zod';
import { type Fault, faultsOf, TransientError } from '../base/errors.ts';
import type { KubeClient } from '../kube/client.ts';
import { type KubeNode, notReadyReason } from '../kube/node-metadata.ts';
import { NODES } from '../kube/nodes.ts';
import type { Blueprint } from '../model/generation.ts';
import { inboundKubeletPort } from '../spec/ports.ts';
import type { Spec } from '../spec/schema.ts';
import { about, type Finding, type Judgement } from './finding.ts';
import { ailmentOf, factsIn, type Sighting } from './hosts.ts';
import { sampleOf } from './sample.ts';

const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases';
const WRITTEN = 'keelson-health';
const KUBELETS_ASKED = 8;
/** For the next leader to notice that the lease has run out. */
const ELECTION_SECONDS = 5;
const ELECTED = { scheduler: 'kube-scheduler', 'kube-controller': 'kube-controller-manager' } as const;
/** With one of these, the lease is elsewhere, or there is none. */
const OWN_ELECTION = /^(config|leader-elect(-resource-.*)?)$/;

const leaseSchema = z.object({
  metadata: z.object({ name: z.string() }),
  spec: z
    .object({ renewTime: z.string().default(''), leaseDurationSeconds: z.number().default(0) })
    .prefault({}),
});

async function faultOf(attempt: Promise<unknown>): Promise<Fault | undefined> {
  return attempt.then(
    () => undefined,
    (error: unknown) => faultsOf(error)[0],
  );
}

async function write(kube: KubeClient): Promise<Finding[]> {
  const renewTime = new Date().toISOString().replace('Z', '000Z');
  const lease = {
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    metadata: { name: WRITTEN },
    spec: { renewTime },
  };
  const fault = await faultOf(kube.apply(`${LEASES}/${WRITTEN}`, lease));
  return fault ? [{ ...fault, trouble: 'Down', cause: `A write failed. ${fault.cause}` }] : [];
}

/** Logs, exec and metrics all go this way. A kubelet that is known to be ill is not asked. */
async function reachKubelets(kube: KubeClient, spec: Spec, sightings: Sighting[]): Promise<Finding[]> {
  const serving = sightings.filter((sighting) => {
    const facts = factsIn(sighting);
    return facts && !ailmentOf(spec, facts, 'kubelet');
  });
  const found = sampleOf(serving, KUBELETS_ASKED).map(async ({ node }): Promise<Finding[]> => {
    const fault = await faultOf(kube.text(`${NODES}/${node.hostname_override}/proxy/healthz`));
    if (!fault) return [];
    const cause = `The API server cannot reach its kubelet, so logs and exec fail. ${fault.cause}`;
    return [
      {
        ...about(node),
        trouble: 'Degraded',
        cause,
        remedy: `Open ${inboundKubeletPort(spec)} to the control planes.`,
      },
    ];
  });
  return (await Promise.all(found)).flat();
}

export async function judgeApi(kube: KubeClient, spec: Spec, sightings: Sighting[]): Promise<Judgement> {
  const findings = await Promise.all([write(kube), reachKubelets(kube, spec, sightings)]);
  return { type: 'API', summary: 'It took a write, and reaches the kubelets', findings: findings.flat() };
}

/** Those of the scheduler and the controller manager, unless the spec has them elected otherwise. */
export async function leaderLeases(
  kube: KubeClient,
  { services }: Spec,
): Promise<({ name: string } & z.infer<typeof leaseSchema>['spec'])[]> {
  const leases = await kube.list(LEASES, leaseSchema);
  return (['scheduler', 'kube-controller'] as const)
    .filter((service) => !Object.keys(services[service].extra_args).some((flag) => OWN_ELECTION.test(flag)))
    .map((service) => {
      const name = ELECTED[service];
      return {
        name,
        renewTime: '',
        leaseDurationSeconds: 0,
        ...leases.find(({ metadata }) => metadata.name === name)?.spec,
      };
    });
}

/** A process that is not the leader passes its health check, even if nobody is. */
async function leaders(kube: KubeClient, spec: Spec, sightings: Sighting[]): Promise<Finding[]> {
  const leases = await leaderLeases(kube, spec);
  const skews = sightings.filter(({ node }) => node.role.includes('controlplane')).map(factsIn);
  const slowestClockMs =
    Date.now() + 1000 * Math.min(0, ...skews.map((facts) => facts?.clockSkewSeconds ?? 0));
  return leases.flatMap(({ name, renewTime, leaseDurationSeconds }): Finding[] => {
    if (Date.parse(renewTime) + (leaseDurationSeconds + ELECTION_SECONDS) * 1000 >= slowestClockMs) return [];
    const cause = `No ${name} has renewed its lease${renewTime && ` since ${renewTime}`}, so none is at work.`;
    return [{ trouble: 'Down', cause, remedy: `Read 'journalctl -u ${name}' on a control plane.` }];
  });
}

/** A policy that refuses this pod is at work. One that cannot be asked refuses every pod. */
async function admission(kube: KubeClient, { release }: Blueprint): Promise<Finding[]> {
  const containers = [{ name: WRITTEN, image: release.images.pause }];
  const pod = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { generateName: `${WRITTEN}-` },
    spec: { containers },
  };
  return kube.create('/api/v1/namespaces/default/pods?dryRun=All', pod).then(
    () => [],
    (error: unknown): Finding[] => {
      const cause = `No pod can be created. ${faultsOf(error)[0]?.cause}`;
      const remedy =
        "Mend what it names. 'kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations' lists the webhooks.";
      return error instanceof TransientError ? [{ trouble: 'Down', cause, remedy, isOwners: true }] : [];
    },
  );
}

function room({ nodes }: Spec, live: Map<string, KubeNode>): Finding[] {
  const workers = nodes
    .filter(({ role }) => role.includes('worker'))
    .flatMap((node) => live.get(node.hostname_override) ?? [])
    .filter((node) => !notReadyReason(node));
  if (workers.length === 0 || workers.some(({ spec }) => !spec.unschedulable)) return [];
  const remedy = `Run 'kubectl uncordon ${workers[0]?.metadata.name}'.`;
  return [
    {
      trouble: 'Down',
      cause: 'Every worker that is Ready is cordoned, so no new pod runs.',
      remedy,
      isOwners: true,
    },
  ];
}

export async function judgeScheduling(
  kube: KubeClient,
  blueprint: Blueprint,
  sightings: Sighting[],
  live: Map<string, KubeNode>,
): Promise<Judgement> {
  const { spec } = blueprint;
  const findings = await Promise.all([
    leaders(kube, spec, sightings),
    admission(kube, blueprint),
    room(spec, live),
  ]);
  return {
    type: 'Scheduling',
    summary: 'Pods are admitted, and the scheduler and controllers are at work',
    findings: findings.flat(),
  };
}
