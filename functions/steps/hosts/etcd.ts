import * as may from '../../runtime/may.ts';
import { provisionStep } from './provision-step.ts';

export default provisionStep(
  {
    name: 'etcd',
    title: 'Provision etcd',
    needs: [may.provision, may.listNodes],
  },
  'etcd',
  {
    after: ({ state }, node) => state.updateNode(node.hostname_override, { etcdJoined: true }),
  },
);
