import adoptData from '../functions/steps/backup/adopt-data.ts';
import keepBackup from '../functions/steps/backup/keep-backup.ts';
import replaceData from '../functions/steps/backup/replace-data.ts';
import snapshot from '../functions/steps/backup/snapshot.ts';
import stageBackup from '../functions/steps/backup/stage-backup.ts';
import checkPorts from '../functions/steps/hosts/check-ports.ts';
import certificates from '../functions/steps/keys/certificates.ts';
import manifests from '../functions/steps/parts/manifests.ts';
import lock from '../functions/steps/run/lock.ts';
import plan from '../functions/steps/run/plan.ts';
import storeSpec from '../functions/steps/run/store-spec.ts';
import validate from '../functions/steps/run/validate.ts';
import verify from '../functions/steps/run/verify.ts';
import handBack from '../functions/steps/takeover/hand-back.ts';
import planTakeoverEnd from '../functions/steps/takeover/plan-takeover-end.ts';
import removeRke from '../functions/steps/takeover/remove-rke.ts';
import takeoverObjects from '../functions/steps/takeover/takeover-objects.ts';
import {
  inspectHosts,
  keepKeys,
  keepResult,
  prepareHosts,
  provisionServers,
  provisionWorkers,
} from './phases.ts';
import { at, atBest, eachHost, independently, inWaves, onlyIf, type Workflow } from './stages.ts';

const fromSnapshot = at(plan, 'isRestore');

/** Builds on RKE's keys and data. In place, each provisioning step first stops the containers that it replaces. */
export const takeover: Workflow = {
  title: 'Take over',
  timeoutHours: 48,
  stages: [
    validate,
    lock,
    inspectHosts,
    plan,
    checkPorts,
    storeSpec,
    certificates,
    prepareHosts,
    eachHost('Snapshot first', snapshot, at(plan, 'snapshot')),
    onlyIf('From a snapshot?', fromSnapshot, [
      stageBackup,
      eachHost('Put the data in place', replaceData, at(plan, 'stopped')),
    ]),
    keepKeys,
    provisionServers,
    onlyIf('Old nodes to forget?', fromSnapshot, [adoptData]),
    provisionWorkers,
    onlyIf('No RKE left to go back to?', fromSnapshot, [takeoverObjects]),
    independently("Apply the user's add-ons", at(plan, 'parts'), { Addons: manifests }),
    verify,
    keepResult,
    atBest(keepBackup),
  ],
};

/** Gives up the way back. */
export const retire: Workflow = {
  title: 'Retire RKE',
  timeoutHours: 6,
  stages: [
    lock,
    planTakeoverEnd,
    takeoverObjects,
    eachHost('Remove RKE from hosts', removeRke, at(planTakeoverEnd, 'hosts')),
    keepResult,
  ],
};

/** The way back. Recording the result then deletes the cluster's spec and keys. */
export const handback: Workflow = {
  title: 'Hand back',
  timeoutHours: 48,
  stages: [lock, planTakeoverEnd, inWaves('hosts', handBack, at(planTakeoverEnd, 'waves')), takeoverObjects],
};
