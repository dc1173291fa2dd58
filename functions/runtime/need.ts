import type { SealContext } from '../../shared/base/cipher.ts';
import type { MachineName, Operation } from '../../shared/contract/execution.ts';

/** The partition keys of shared/store. */
export type Partition =
  | 'BUNDLES'
  | 'BUNDLE-PARTS'
  | 'CLUSTERS'
  | 'CONNECTORS'
  | 'LINES'
  | 'TICKETS'
  | 'FLEET'
  | 'GRANTS'
  | 'ROLLOUTS'
  | 'ROLLOUT#*'
  | 'CHECKSUMS#*'
  | 'SCOPES'
  | 'SCOPE-MEMBERS'
  | `${'CLUSTER' | 'KEYS' | 'COPIES' | 'AGENT' | 'ENDPOINTS' | 'RUN' | 'RUNS' | 'PROGRESS' | 'REQUESTS' | 'AUDIT'}#*`;
type ObjectAction = 'GetObject' | 'PutObject' | 'DeleteObject';
export type Purpose = SealContext['purpose'];

/** Something that a function does, and so that its role allows. */
export interface Need {
  get?: Partition[];
  query?: Partition[];
  put?: Partition[];
  update?: Partition[];
  delete?: Partition[];
  /** Decrypts values of these purposes, and reads their blobs. */
  open?: Purpose[];
  seal?: Purpose[];
  /** Deletes their blobs. */
  discard?: Purpose[];
  /** What it does with the parts of the home's backups. */
  copies?: ObjectAction[];
  bundles?: ObjectAction[];
  start?: MachineName[];
  describe?: MachineName[];
  stop?: Operation[];
  /** Reads their executions' histories and definitions. */
  review?: Operation[];
  /** What it does with the clusters' keys for the agents' API. */
  quotas?: ('admit' | 'dismiss')[];
  watchesTicks?: true;
  /** Reads those of the account's secrets that the deployment lets a spec refer to. */
  readsSecrets?: true;
  /** Lists every blob and reads every item. What is sealed stays so. */
  surveys?: true;
  publishes?: true;
  /** Sends to the connections of the relay for sites, and ends them. */
  relays?: true;
  /** Connects to hosts or to a linked cluster, and so runs in the VPC and may use the relay, if there are those. */
  dials?: true;
}

export type Needs = (Need | Need[])[];
