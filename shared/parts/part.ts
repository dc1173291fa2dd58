import type { PartCondition } from '../contract/cluster.ts';
import type { Plan, Unknown } from '../contract/plan.ts';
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
