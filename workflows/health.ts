import chooseHosts from '../functions/steps/diagnosis/choose-hosts.ts';
import diagnose from '../functions/steps/diagnosis/diagnose.ts';
import diagnoseCluster from '../functions/steps/diagnosis/diagnose-cluster.ts';
import checkHealth from '../functions/steps/run/check-health.ts';
import checkClusters from '../functions/steps/schedule/check-clusters.ts';
import listDue from '../functions/steps/schedule/list-due.ts';
import testAgentsApi from '../functions/steps/self-test/test-agents-api.ts';
import testState from '../functions/steps/self-test/test-state.ts';
import { at, eachBatchOfClusters, eachHost, onlyIf, type Workflow } from './stages.ts';

/** One execution per tick, for the whole fleet. A check starts `converge` only where it finds drift. */
export const reconcile: Workflow = {
  timeoutHours: 0.5,
  stages: [
    listDue,
    eachBatchOfClusters('Check the clusters that are due', checkClusters, at(listDue, 'batches')),
  ],
};

/** Takes no lock, so that it can look at a cluster whose run hangs. */
export const checkNow: Workflow = {
  title: 'Check',
  timeoutHours: 1,
  stages: [checkHealth],
};

/** Needs no host. Its steps report what they find, and fail only if they cannot. */
export const selfTest: Workflow = {
  title: 'Self-test',
  timeoutHours: 0.5,
  stages: [testState, testAgentsApi],
};

export const diagnosis: Workflow = {
  title: 'Diagnose',
  timeoutHours: 1,
  stages: [
    chooseHosts,
    onlyIf('A full diagnosis?', at(chooseHosts, 'isFull'), [diagnoseCluster]),
    eachHost('Read each host', diagnose, at(chooseHosts, 'hosts')),
  ],
};
