import * as may from '../../runtime/may.ts';
import { provisionStep } from './provision-step.ts';

export default provisionStep(
  {
    name: 'control-plane',
    title: 'Provision control plane',
    needs: [may.provision],
  },
  'controlplane',
);
