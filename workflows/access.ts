import bindRole from '../functions/steps/keys/bind.ts';
import type { Workflow } from './stages.ts';

export const binding: Workflow = {
  title: 'Bind',
  timeoutHours: 1,
  stages: [bindRole],
};
