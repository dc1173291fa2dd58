import type { Step } from '../functions/runtime/definition.ts';
import type { Handler } from '../functions/runtime/services.ts';
import record from '../functions/steps/run/record.ts';
import type { MachineName } from '../shared/contract/execution.ts';
import { binding } from './access.ts';
import { restore, saveOrList } from './backup.ts';
import { converge, preview } from './converge.ts';
import { destroy, reset } from './destroy.ts';
import { configure, rollout, staged } from './fleet.ts';
import { checkNow, diagnosis, reconcile, selfTest } from './health.ts';
import { maintenance } from './maintenance.ts';
import { recovery, search } from './recovery.ts';
import { rotation } from './rotation.ts';
import { stepsIn, type Workflow } from './stages.ts';
import { handback, retire, takeover } from './takeover.ts';

export const WORKFLOWS: Record<MachineName, Workflow> = {
  converge,
  plan: preview,
  destroy,
  reconcile,
  rollout,
  configure,
  snapshot: saveOrList,
  restore,
  rotate: rotation,
  diagnose: diagnosis,
  reset,
  check: checkNow,
  survey: search,
  recover: recovery,
  takeover,
  retire,
  handback,
  bind: binding,
  selftest: selfTest,
  maintain: maintenance,
  advance: staged,
};

export const MACHINE_NAMES = Object.keys(WORKFLOWS) as MachineName[];

/** Every step that a workflow has. Being in one is all that makes a step a function of the stack. */
export const STEPS: Step[] = [
  ...new Set([...stepsIn(Object.values(WORKFLOWS).map(({ stages }) => stages)), record]),
];

/** For a home that runs them all in one process. */
export const STEP_HANDLERS: Record<string, Handler> = Object.fromEntries(
  STEPS.map(({ name, handler }) => [name, handler]),
);
