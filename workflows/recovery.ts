import keepBackup from '../functions/steps/backup/keep-backup.ts';
import recover from '../functions/steps/recovery/recover.ts';
import survey from '../functions/steps/recovery/survey.ts';
import checkHealth from '../functions/steps/run/check-health.ts';
import lock from '../functions/steps/run/lock.ts';
import validate from '../functions/steps/run/validate.ts';
import { inspectHosts, keepResult, linkAgent } from './phases.ts';
import { at, atBest, independently, type Workflow } from './stages.ts';

/** Finds what a recovery would take over, with no lock and no write. */
export const search: Workflow = {
  title: 'Survey',
  timeoutHours: 1,
  stages: [validate, inspectHosts, survey],
};

/** Takes a running cluster into this home. Inspection turns the last home away before anything is read. */
export const recovery: Workflow = {
  title: 'Recover',
  timeoutHours: 6,
  stages: [
    validate,
    lock,
    inspectHosts,
    recover,
    independently('Point the agent at this home', at(recover, 'parts'), { Agent: linkAgent }),
    keepResult,
    checkHealth,
    atBest(keepBackup),
  ],
};
