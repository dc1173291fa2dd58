import advanceRollout from '../functions/steps/fleet/advance-rollout.ts';
import awaitWave from '../functions/steps/fleet/await-wave.ts';
import pinRevision from '../functions/steps/fleet/pin-revision.ts';
import releaseRevision from '../functions/steps/fleet/release-revision.ts';
import startWave from '../functions/steps/fleet/start-wave.ts';
import flux from '../functions/steps/parts/flux.ts';
import lock from '../functions/steps/run/lock.ts';
import verify from '../functions/steps/run/verify.ts';
import { keepChange, keepResult } from './phases.ts';
import { at, independently, repeat, type Workflow } from './stages.ts';

/** Takes a change of a fleet configuration to its clusters, wave by wave. A wave that fails halts it. */
export const rollout: Workflow = {
  title: 'Roll out',
  timeoutHours: 24,
  stages: [repeat(startWave, 'Has a wave begun?', at(startWave, 'isStarted'), [awaitWave]), releaseRevision],
};

/** Advances a staged rollout, which is a stored record and outlasts any execution. */
export const staged: Workflow = { timeoutHours: 24, stages: [advanceRollout] };

/** One cluster's share of a rollout: the steps of `converge` that concern Flux, and none that provisions a host. */
export const configure: Workflow = {
  title: 'Configure',
  timeoutHours: 6,
  stages: [
    lock,
    pinRevision,
    independently('Apply the configuration', at(pinRevision, 'parts'), { Flux: flux }),
    keepChange,
    verify,
    keepResult,
  ],
};
