import type { KubeObject } from '../base/kube-object.ts';
import type { PartCondition } from '../contract/cluster.ts';
import type { PartName, Plan, Unknown } from '../contract/plan.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Cluster } from '../model/cluster.ts';
import type { Generation } from '../model/generation.ts';
import type { Spec } from '../spec/schema.ts';
import type { Agents } from '../store/agents.ts';
import type { ClusterState } from '../store/cluster-state.ts';
import type { Fleet } from '../store/fleet.ts';
import type { AgentGateway } from './agent/gateway.ts';

/** What the parts need from beyond the one cluster's state. */
export interface PartHome {
  agents: Agents;
  fleet: Fleet;
  gateway: AgentGateway;
}

export interface PartPlanInput {
  home: PartHome;
  cluster: Cluster;
  state: ClusterState;
  spec: Spec;
  /** The last generation that was stored, which a repair restores exactly. */
  previous?: Generation;
  isRepair: boolean;
  /** Without the `v`. */
  kubernetesVersion: string;
  /** Undefined while no API server runs. */
  kube?: KubeClient;
  /** Takes upstream's URL. It goes through the spec's mirror and proxy, and through a host if there is one. */
  download(url: string): Promise<string>;
}

/** Planning a part writes nothing. */
export interface PartPlan<Stored = undefined> {
  /** What the new generation keeps for this part. */
  stored?: Stored;
  changes: Omit<Plan['addons'][number], 'part'>[];
  /** What has to be confirmed by name. A repair has none. */
  prunes?: string[];
  notes?: string[];
  unknown?: Unknown[];
}

/** A part is observed at the end of each run and by each scheduled check, which holds no lock. */
export interface PartObservation {
  home: PartHome;
  cluster: Cluster;
  state: ClusterState;
  generation: Generation;
  kube: KubeClient;
}

export type PartVerdict = Pick<PartCondition, 'status' | 'reason' | 'message'>;

/** Something that is applied to a running cluster. It plans its own changes, fails by itself and has its own condition. */
export interface Part {
  name: PartName;
  plan(input: PartPlanInput): Promise<PartPlan<PartsStored>>;
  /** All that it puts into the cluster for this generation. */
  objectsOf(generation: Generation): KubeObject[];
  /** Whether its step runs. `hasChanges` is true if the plan names an object of this part. */
  isDue(run: { plan: Plan; generation: Generation; hasChanges: boolean }): boolean;
  /** Undefined for a cluster that does not have it. */
  observe(input: Omit<PartObservation, 'kube'> & Partial<PartObservation>): Promise<PartVerdict | undefined>;
}

/** The fields of a generation that belong to parts. */
export type PartsStored = Pick<Generation, 'manifests' | 'agent' | 'flux' | 'fleet'>;

export function unobserved(message: string): PartVerdict {
  return { status: 'Unknown', reason: 'NotObserved', message };
}

/** For a part that only an API server can tell of. */
export function throughApi(
  name: PartName,
  observe: (input: PartObservation) => Promise<PartVerdict | undefined>,
): Part['observe'] {
  return async ({ kube, ...input }) => {
    if (kube) return observe({ ...input, kube });
    return input.cluster.parts?.some(({ type }) => type === name)
      ? unobserved('No API server answered.')
      : undefined;
  };
}

/** The plan of a part that keeps one field of the generation. */
export function storedAs<Field extends keyof PartsStored>(
  field: Field,
  { stored, ...plan }: PartPlan<PartsStored[Field]>,
): PartPlan<PartsStored> {
  return { ...plan, stored: stored && { [field]: stored } };
}
