import type { Fault } from '../base/errors.ts';
import type { Plan } from '../contract/plan.ts';
import type { KubeClient } from '../kube/client.ts';
import type { ChosenBackup } from '../model/chosen-backup.ts';
import type { Cluster } from '../model/cluster.ts';
import type { Generation } from '../model/generation.ts';
import type { NodeRecord } from '../model/node.ts';
import type { Observation } from '../model/observation.ts';
import type { Repair } from '../model/operations.ts';
import type { PartHome } from '../parts/part.ts';
import type { ClusterKeys } from '../pki/cluster-keys.ts';
import type { Spec } from '../spec/schema.ts';
import type { Pairing } from '../spec/versions.ts';
import type { Connections } from '../ssh/connections.ts';
import type { Bundles } from '../store/bundles.ts';
import type { ClusterState } from '../store/cluster-state.ts';

export interface PlanInput {
  home: PartHome & { bundles: Bundles };
  cluster: Cluster;
  state: ClusterState;
  draft: Spec;
  /** In the order of the draft's nodes. */
  observations: Observation[];
  connections: Connections;
  /** A client that has just answered, so that no other has to be made. */
  kube?: KubeClient;
  /**
   * A repair restores the stored generation exactly, with no newer default. Nobody watches a scheduled one, so it takes
   * fewer risks. A rotation's has to reach every host. An import's has done its work once the hosts know their new home.
   */
  repair?: Repair;
  /** The nodes that a change is to go on without. */
  skipNodes?: string[];
  /** The id of the bundle that was asked for, or `none`. */
  bundle?: string;
  /** Dials a node that has left the spec, which a repair never has. */
  whyUnreachable?(record: NodeRecord): Promise<Fault | undefined>;
  /** A plan that is only shown, and so has the time to look ahead to the next minor. */
  isPreview?: boolean;
  /** What a rollout takes the stored spec to. */
  upgrade?: { pairing: Pairing; digests: Generation['digests'] };
  /** Set for a restore. */
  backup?: ChosenBackup;
  /** For a takeover, until they are stored. */
  inheritedKeys?: ClusterKeys;
}

export interface Planned {
  plan: Plan;
  generation: Generation;
  /** Why some hosts were left out. */
  unseen?: Fault[];
  /** What a takeover is to restore. */
  backup?: ChosenBackup;
}
