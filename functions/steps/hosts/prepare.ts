import * as may from '../../runtime/may.ts';
import { provisionStep } from './provision-step.ts';

/** Claims a host, gets it its programs and sets up its kernel and firewall. It restarts nothing. */
export default provisionStep(
  {
    name: 'prepare',
    title: 'Prepare host',
    needs: [may.provision, may.readBundles],
  },
  'prepare',
);
