import { resetHost } from '../../../shared/host/reset.ts';
import * as may from '../../runtime/may.ts';
import { present } from '../../runtime/services.ts';
import { clusterStep } from '../../runtime/step.ts';
import { hostToReset } from './read-holdings.ts';

/** Takes no lock, since no cluster of this home has the host. The host itself refuses if one has come for it since. */
export default clusterStep(
  {
    name: 'reset-host',
    title: 'Reset host',
    needsLock: false,
    needs: [may.dial, may.readPlan],
  },
  async (context) => {
    const { spec, node } = await hostToReset(context);
    const held = present(await context.data.heldHost(), 'What the host holds');
    const session = await context.connections(spec).to({ ...node, host_key: held.hostKey });
    return { summary: await resetHost(session, held) };
  },
);
