// What a function may do. The tests replay the calls that each one makes against the role that is built from this.

import { operationSchema } from '../../shared/contract/execution.ts';
import type { Need, Partition } from './need.ts';

export const OPERATIONS = operationSchema.options;

export const reportProgress: Need = { get: ['RUNS#*', 'CLUSTERS'], put: ['PROGRESS#*'] };
export const readDraft: Need = { get: ['RUN#*'], open: ['spec'] };
export const readPlan: Need = { get: ['RUN#*'], open: ['plan'] };
export const writePlan: Need = { put: ['RUN#*'], seal: ['plan'] };
export const readFacts: Need = { get: ['RUN#*'], open: ['facts'] };
export const readGeneration: Need = { get: ['CLUSTER#*'], open: ['spec'] };
export const readKeys: Need = { get: ['KEYS#*'], open: ['keys'] };
export const listKeys: Need = { query: ['KEYS#*'] };
export const writeKeys: Need = { put: ['KEYS#*'], seal: ['keys'] };
export const deleteKeys: Need = { delete: ['KEYS#*'] };
export const listNodes: Need = { query: ['CLUSTER#*'] };
export const updateNodes: Need = { update: ['CLUSTER#*'] };
export const updateCluster: Need = { update: ['CLUSTERS'] };
export const readAgent: Need = { get: ['AGENT#*'] };
export const changeAgent: Need = { get: ['AGENT#*'], put: ['AGENT#*'] };
export const deleteAgent: Need = { delete: ['AGENT#*'] };
export const admitAgents: Need = { quotas: ['admit'] };
export const dismissAgents: Need = { quotas: ['dismiss'] };
export const updateRun: Need = { update: ['RUNS#*'] };
export const readReports: Need = { get: ['CLUSTER#*'], query: ['CLUSTER#*'] };
export const saveReports: Need = { query: ['CLUSTER#*'], put: ['CLUSTER#*'], delete: ['CLUSTER#*'] };

/** The SSH key is in a spec. The host's key is in its node's record, or else in this run's inspection. */
export const dial: Need = { get: ['CLUSTER#*', 'RUN#*'], open: ['spec', 'facts'], dials: true };
export const provision: Need[] = [dial, readKeys, readPlan, updateNodes];
/** A linked cluster's token is among the keys. It has no hosts, and so no facts. */
export const dialLinked: Need[] = [readGeneration, readKeys, { dials: true }];
export const observeParts: Need[] = [readKeys, changeAgent, saveReports];

export const readCopies: Need = { query: ['COPIES#*'], copies: ['GetObject'] };
export const deleteCopies: Need = {
  query: ['COPIES#*'],
  get: ['COPIES#*'],
  update: ['COPIES#*'],
  delete: ['COPIES#*'],
  copies: ['DeleteObject'],
};
export const copyBackup: Need[] = [
  readCopies,
  deleteCopies,
  updateCluster,
  { put: ['COPIES#*'], copies: ['PutObject'] },
];

export const readBundles: Need = {
  get: ['BUNDLES'],
  query: ['BUNDLES', 'BUNDLE-PARTS'],
  bundles: ['GetObject'],
};
export const storeBundles: Need[] = [
  readBundles,
  { get: ['BUNDLE-PARTS'], put: ['BUNDLES', 'BUNDLE-PARTS'], bundles: ['PutObject'] },
];

const SCOPE_PARTITIONS: Partition[] = ['SCOPES', 'SCOPE-MEMBERS', 'ENDPOINTS#*'];
export const manageScopes: Need = {
  get: ['SCOPES'],
  query: SCOPE_PARTITIONS,
  put: SCOPE_PARTITIONS,
  delete: SCOPE_PARTITIONS,
};
/** An endpoint that a scope does not know is put on its list as Pending. */
export const admitToScope: Need = {
  get: ['SCOPES', 'SCOPE-MEMBERS'],
  query: ['ENDPOINTS#*'],
  put: ['ENDPOINTS#*'],
};

export const readRevision: Need = { get: ['FLEET'], open: ['spec'] };
export const checkRollout: Need = { get: ['FLEET', 'RUNS#*'] };
export const updateWaves: Need = { query: ['ROLLOUT#*'], put: ['ROLLOUT#*'] };
/** A revision's fingerprint is sealed like a plan, so that a change is recognised without opening the revision. */
export const manageFleet: Need = {
  get: ['FLEET'],
  query: ['FLEET'],
  put: ['FLEET'],
  seal: ['spec', 'plan'],
  open: ['plan'],
};

export const concludeRun: Need = {
  get: ['CLUSTERS', 'RUNS#*'],
  update: ['CLUSTERS', 'RUNS#*'],
  query: ['RUN#*'],
  delete: ['RUN#*'],
  discard: ['spec', 'facts'],
  publishes: true,
};
export const forgetCluster: Need = {
  query: ['CLUSTER#*', 'KEYS#*'],
  delete: ['CLUSTERS', 'CLUSTER#*', 'KEYS#*'],
  discard: ['spec', 'keys'],
};

/** A run whose execution cannot be started is concluded on the spot. */
export const startRepair: Need[] = [concludeRun, { put: ['RUNS#*'], start: ['converge'] }];

/** To store a staged rollout, steer it, and have it advanced. */
export const manageRollouts: Need[] = [
  updateWaves,
  { get: ['ROLLOUTS'], query: ['ROLLOUTS'], put: ['ROLLOUTS'], start: ['advance'] },
];
