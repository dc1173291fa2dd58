import type { StepName } from '../../functions/step-names.ts';
import type { SealContext } from '../../shared/base/cipher.ts';
import { type Operation, operationSchema } from '../../shared/contract/execution.ts';
import type { ApiFunctionName } from './routes.ts';

export type FunctionName = StepName | 'finish' | 'sweep-blobs' | 'agent-api' | ApiFunctionName;

/** The partition keys of shared/store. */
export type Partition =
  | 'CLUSTERS'
  | 'FLEET'
  | 'ROLLOUT#*'
  | 'SCOPES'
  | 'SCOPE-MEMBERS'
  | `${'CLUSTER' | 'KEYS' | 'COPIES' | 'AGENT' | 'ENDPOINTS' | 'RUN' | 'RUNS' | 'PROGRESS' | 'REQUESTS' | 'AUDIT'}#*`;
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
  copies?: ('GetObject' | 'PutObject' | 'DeleteObject')[];
  start?: Operation[];
  describe?: Operation[];
  stop?: Operation[];
  /** Reads their executions' histories and definitions. */
  review?: Operation[];
  /** Lists every blob and reads every item. What is sealed stays so. */
  surveys?: true;
  publishes?: true;
  /** Connects to hosts or to a linked cluster, and so runs in the VPC if there is one. */
  dials?: true;
}

const OPERATIONS = operationSchema.options;

const step: Need = { get: ['RUNS#*', 'CLUSTERS'], put: ['PROGRESS#*'] };
const readDraft: Need = { get: ['RUN#*'], open: ['spec'] };
const readPlan: Need = { get: ['RUN#*'], open: ['plan'] };
const writePlan: Need = { put: ['RUN#*'], seal: ['plan'] };
const readFacts: Need = { get: ['RUN#*'], open: ['facts'] };
const readGeneration: Need = { get: ['CLUSTER#*'], open: ['spec'] };
const readKeys: Need = { get: ['KEYS#*'], open: ['keys'] };
const listKeys: Need = { query: ['KEYS#*'] };
const writeKeys: Need = { put: ['KEYS#*'], seal: ['keys'] };
const deleteKeys: Need = { delete: ['KEYS#*'] };
const listNodes: Need = { query: ['CLUSTER#*'] };
const updateNodes: Need = { update: ['CLUSTER#*'] };
const updateCluster: Need = { update: ['CLUSTERS'] };
const readAgent: Need = { get: ['AGENT#*'] };
const changeAgent: Need = { get: ['AGENT#*'], put: ['AGENT#*'] };
const deleteAgent: Need = { delete: ['AGENT#*'] };
const readReports: Need = { get: ['CLUSTER#*'], query: ['CLUSTER#*'] };
const saveReports: Need = { query: ['CLUSTER#*'], put: ['CLUSTER#*'], delete: ['CLUSTER#*'] };

/** The SSH key is in a spec. The host's key is in its node's record, or else in this run's inspection. */
const dial: Need = { get: ['CLUSTER#*', 'RUN#*'], open: ['spec', 'facts'], dials: true };
const provision: Need[] = [step, dial, readKeys, readPlan, updateNodes];
/** A linked cluster's token is among the keys. It has no hosts, and so no facts. */
const dialLinked: Need[] = [readGeneration, readKeys, { dials: true }];
const observeParts: Need[] = [readKeys, changeAgent, saveReports];

const readCopies: Need = { query: ['COPIES#*'], copies: ['GetObject'] };
const deleteCopies: Need = {
  query: ['COPIES#*'],
  get: ['COPIES#*'],
  update: ['COPIES#*'],
  delete: ['COPIES#*'],
  copies: ['DeleteObject'],
};
const copyBackup: Need[] = [
  readCopies,
  deleteCopies,
  updateCluster,
  { put: ['COPIES#*'], copies: ['PutObject'] },
];

const SCOPE_PARTITIONS: Partition[] = ['SCOPES', 'SCOPE-MEMBERS', 'ENDPOINTS#*'];
const manageScopes: Need = {
  get: ['SCOPES'],
  query: SCOPE_PARTITIONS,
  put: SCOPE_PARTITIONS,
  delete: SCOPE_PARTITIONS,
};
/** An endpoint that a scope does not know is put on its list as Pending. */
const admitToScope: Need = { get: ['SCOPES', 'SCOPE-MEMBERS'], query: ['ENDPOINTS#*'], put: ['ENDPOINTS#*'] };

const readRevision: Need = { get: ['FLEET'], open: ['spec'] };
const checkRollout: Need = { get: ['FLEET', 'RUNS#*'] };
const updateWaves: Need = { query: ['ROLLOUT#*'], put: ['ROLLOUT#*'] };
/** A revision's fingerprint is sealed like a plan, so that a change is recognised without opening the revision. */
const manageFleet: Need = {
  get: ['FLEET'],
  query: ['FLEET'],
  put: ['FLEET'],
  seal: ['spec', 'plan'],
  open: ['plan'],
};

const concludeRun: Need = {
  get: ['CLUSTERS', 'RUNS#*'],
  update: ['CLUSTERS', 'RUNS#*'],
  query: ['RUN#*'],
  delete: ['RUN#*'],
  discard: ['spec', 'facts'],
  publishes: true,
};
const forgetCluster: Need = {
  query: ['CLUSTER#*', 'KEYS#*'],
  delete: ['CLUSTERS', 'CLUSTER#*', 'KEYS#*'],
  discard: ['spec', 'keys'],
};

/** A run whose execution cannot be started is concluded on the spot. */
const startRepair: Need[] = [concludeRun, { put: ['RUNS#*'], start: ['converge'] }];

/** What each function does. The tests replay the calls that the handlers make against the roles built from this. */
export const NEEDS: Record<FunctionName, Need[]> = {
  validate: [step, readDraft, readGeneration],
  lock: [step, updateCluster, { describe: OPERATIONS }],
  check: [
    step,
    readGeneration,
    listNodes,
    readPlan,
    writePlan,
    updateNodes,
    updateCluster,
    ...observeParts,
    { update: ['RUNS#*'], dials: true },
  ],
  'check-health': [step, dial, readKeys, readAgent, listNodes, updateNodes, updateCluster],
  inspect: [step, dial, { put: ['RUN#*'], seal: ['facts'] }],
  plan: [
    step,
    dial,
    readKeys,
    readAgent,
    listNodes,
    readPlan,
    writePlan,
    readRevision,
    updateCluster,
    { query: ['FLEET'], seal: ['spec'] },
  ],
  'check-ports': [step, dial, readPlan],
  'store-spec': [
    step,
    readDraft,
    readPlan,
    readFacts,
    readGeneration,
    listNodes,
    updateCluster,
    { put: ['CLUSTER#*'], update: ['RUNS#*'], seal: ['spec'] },
  ],
  certificates: [step, readGeneration, readPlan, readKeys, writeKeys],
  prepare: provision,
  snapshot: [step, dial, readKeys, ...copyBackup],
  snapshots: [step, dial, readKeys, writePlan, ...copyBackup],
  'keep-backup': [step, dial, readKeys, ...copyBackup],
  'open-backup': [
    step,
    dial,
    readKeys,
    readCopies,
    writeKeys,
    updateCluster,
    { put: ['RUN#*'], seal: ['spec'] },
  ],
  'stage-backup': [step, dial, readKeys, readCopies, listNodes, updateNodes, updateCluster],
  'replace-data': [step, dial, readKeys, readPlan],
  'adopt-data': [step, dial, readKeys],
  'plan-takeover-end': [step, dial, listNodes, updateCluster],
  'takeover-objects': [step, dial, readKeys],
  'remove-rke': [step, dial],
  'hand-back': [step, dial, readKeys],
  'choose-hosts': [step, listNodes],
  diagnose: [step, dial, listNodes, writePlan],
  'diagnose-cluster': [step, dial, readKeys, writePlan],
  survey: [step, dial, readKeys, listKeys, listNodes, writePlan],
  recover: [
    step,
    dial,
    readKeys,
    writeKeys,
    listNodes,
    updateCluster,
    changeAgent,
    { put: ['CLUSTER#*'], delete: ['CLUSTER#*', 'KEYS#*'], update: ['RUNS#*'], seal: ['spec'] },
  ],
  'keep-copy': [step, dial, readKeys, listKeys, listNodes, readPlan, readAgent],
  rotate: [step, dial, readKeys, writeKeys, updateCluster],
  etcd: [...provision, listNodes],
  'etcd-member': [step, dial, readPlan, listNodes, updateNodes],
  'control-plane': provision,
  workers: provision,
  addons: [step, dial, readKeys, readPlan],
  manifests: [step, dial, readKeys, readPlan],
  enrol: [step, readDraft, ...dialLinked, writeKeys],
  unlink: [step, ...dialLinked, deleteKeys],
  agent: [step, dial, readKeys, updateCluster, changeAgent, deleteAgent],
  'kube-vip': [step, dial, readKeys, readPlan],
  'check-kube-vip': [step, dial, readKeys],
  // The keys that it writes and deletes are deploy keys.
  flux: [step, dial, readKeys, readPlan, writeKeys, deleteKeys, saveReports],
  'plan-destroy': [step, dial, listNodes, writePlan, updateCluster],
  remove: [step, dial, readKeys, readPlan, { delete: ['CLUSTER#*', 'KEYS#*'] }],
  'read-holdings': [step, dial, listNodes, writePlan, { query: ['CLUSTERS'], put: ['AUDIT#*'] }],
  'reset-host': [step, dial, readPlan],
  verify: [step, dial, readPlan, listNodes, updateNodes, updateCluster, ...observeParts],
  record: [concludeRun, forgetCluster, deleteCopies, deleteAgent, { query: ['PROGRESS#*'] }],
  'start-wave': [
    checkRollout,
    updateWaves,
    concludeRun,
    { get: ['REQUESTS#*'], put: ['REQUESTS#*', 'RUNS#*'], start: ['configure'] },
  ],
  'await-wave': [checkRollout, updateWaves],
  'pin-revision': [
    step,
    dial,
    readKeys,
    listNodes,
    checkRollout,
    readRevision,
    writePlan,
    updateCluster,
    { put: ['CLUSTER#*'], update: ['RUNS#*'], seal: ['spec'] },
  ],
  'release-revision': [
    checkRollout,
    { query: ['FLEET', 'CLUSTERS'], put: ['FLEET'], delete: ['FLEET'], discard: ['spec'] },
  ],
  'list-due': [{ query: ['CLUSTERS'] }, readAgent],
  'check-clusters': [
    readGeneration,
    listNodes,
    updateNodes,
    ...observeParts,
    ...startRepair,
    { start: ['snapshot'], describe: OPERATIONS, dials: true, publishes: true },
  ],
  finish: [concludeRun],
  'sweep-blobs': [{ surveys: true, discard: ['spec', 'keys', 'facts', 'plan'] }],
  // It seals a spec and can never open one, nor touch a cluster's keys.
  api: [
    readPlan,
    readReports,
    changeAgent,
    manageScopes,
    manageFleet,
    updateWaves,
    updateNodes,
    concludeRun,
    { query: ['CLUSTERS', 'CLUSTER#*', 'RUNS#*', 'PROGRESS#*', 'AUDIT#*'] },
    { get: ['REQUESTS#*'], put: ['CLUSTERS', 'REQUESTS#*', 'RUNS#*', 'RUN#*', 'AUDIT#*'], seal: ['spec'] },
    { start: OPERATIONS, stop: OPERATIONS, review: OPERATIONS },
  ],
  'credentials-api': [
    readGeneration,
    readKeys,
    readReports,
    changeAgent,
    { get: ['CLUSTERS'], put: ['AUDIT#*'] },
  ],
  'transfer-api': [
    readGeneration,
    readKeys,
    changeAgent,
    ...startRepair,
    { query: ['CLUSTER#*', 'KEYS#*'], delete: ['CLUSTER#*', 'KEYS#*'], discard: ['spec', 'keys'] },
    { put: ['CLUSTERS', 'CLUSTER#*', 'KEYS#*', 'AUDIT#*'], seal: ['spec', 'keys'] },
  ],
  // Anyone can call it, so it opens nothing, starts nothing and changes no cluster.
  'agent-api': [{ get: ['CLUSTERS'] }, changeAgent, admitToScope],
};

export const FUNCTION_NAMES = Object.keys(NEEDS) as FunctionName[];
