import finish from '../../functions/events/finish.ts';
import sweepBlobs from '../../functions/events/sweep-blobs.ts';
import relay from '../../functions/relay/relay.ts';
import * as may from '../../functions/runtime/may.ts';
import type { Need, Needs } from '../../functions/runtime/need.ts';
import { STEPS } from '../../workflows/workflows.ts';
import type { ApiFunctionName } from './routes.ts';

/** The check of a caller's grants, and the record of a refusal. */
const admit: Need = { query: ['GRANTS'], get: ['CLUSTERS'], put: ['AUDIT#*'] };

const OF_APIS: Record<ApiFunctionName | 'agent-api', Needs> = {
  // It seals a spec and can never open one, nor touch a cluster's keys.
  api: [
    admit,
    may.readPlan,
    may.readReports,
    may.changeAgent,
    may.manageScopes,
    may.manageFleet,
    may.manageRollouts,
    may.storeBundles,
    { delete: ['ROLLOUTS'] },
    may.updateNodes,
    may.concludeRun,
    { query: ['CLUSTERS', 'CONNECTORS', 'CLUSTER#*', 'RUNS#*', 'PROGRESS#*', 'AUDIT#*'] },
    { get: ['REQUESTS#*'], put: ['CLUSTERS', 'REQUESTS#*', 'RUNS#*', 'RUN#*'], seal: ['spec'] },
    { readsSecrets: true, start: may.OPERATIONS, stop: may.OPERATIONS, review: may.OPERATIONS },
  ],
  'credentials-api': [
    admit,
    may.readGeneration,
    may.readKeys,
    may.readReports,
    may.changeAgent,
    may.concludeRun,
    { put: ['RUNS#*'], start: ['bind'] },
  ],
  'transfer-api': [
    admit,
    { query: ['CLUSTERS', 'AUDIT#*'], put: ['GRANTS'], delete: ['GRANTS'] },
    { get: ['CONNECTORS'], query: ['CONNECTORS'], put: ['CONNECTORS'], update: ['CONNECTORS'], relays: true },
    may.readGeneration,
    may.readKeys,
    may.changeAgent,
    may.startRepair,
    { query: ['CLUSTER#*', 'KEYS#*'], delete: ['CLUSTER#*', 'KEYS#*'], discard: ['spec', 'keys'] },
    { put: ['CLUSTERS', 'CLUSTER#*', 'KEYS#*'], seal: ['spec', 'keys'] },
  ],
  // Anyone can call it, so it opens nothing, starts nothing and changes no cluster.
  'agent-api': [{ get: ['CLUSTERS'] }, may.changeAgent, may.admitToScope],
};

/** What each function may do, by its name. */
export const NEEDS: Record<string, Need[]> = Object.fromEntries([
  ...[...STEPS, finish, sweepBlobs, relay].map(({ name, needs }) => [name, needs]),
  ...Object.entries(OF_APIS).map(([name, needs]) => [name, needs.flat()]),
]);

export const FUNCTION_NAMES = Object.keys(NEEDS);
