import maintain from '../functions/steps/hosts/maintain.ts';
import planMaintenance from '../functions/steps/hosts/plan-maintenance.ts';
import checkHealth from '../functions/steps/run/check-health.ts';
import lock from '../functions/steps/run/lock.ts';
import { at, inWaves, type Workflow } from './stages.ts';

/** Drains, uncordons, reboots or patches nodes. It applies nothing of the spec. */
export const maintenance: Workflow = {
  title: 'Maintain',
  timeoutHours: 24,
  stages: [lock, planMaintenance, inWaves('nodes', maintain, at(planMaintenance, 'waves')), checkHealth],
};
