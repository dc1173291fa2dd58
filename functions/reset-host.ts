import { resetHost } from '../shared/host/reset.ts';
import { hostToReset } from './read-holdings.ts';
import { present } from './services.ts';
import { clusterStep } from './step.ts';

/** Takes no lock, since no cluster of this home has the host. The host itself refuses if one has come for it since. */
export const handler = clusterStep(
  'reset-host',
  async (context) => {
    const { spec, node } = await hostToReset(context);
    const held = present(await context.data.heldHost(), 'What the host holds');
    const session = await context.connections(spec).to({ ...node, host_key: held.hostKey });
    return { summary: await resetHost(session, held) };
  },
  { needsLock: false },
);
