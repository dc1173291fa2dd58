import { assign } from '../base/shell.ts';
import type { HeldHost } from '../model/held-host.ts';
import type { Session } from '../ssh/session.ts';
import { cleaningFunctions, describeCleaning } from './clean.ts';
import { HOLDINGS_FUNCTIONS, RESET_PREFIX } from './holdings.ts';
import { runJob, tagged, writerOf } from './jobs.ts';
import resetScript from './scripts/reset.sh?raw';

/** Removes Keelson from a host, whichever cluster it belongs to, and says what came of it. */
export async function resetHost(session: Session, { holdings, stamp }: HeldHost): Promise<string> {
  const { mark, owner } = holdings;
  const writer = writerOf({ id: RESET_PREFIX + mark, epoch: 0, generation: 0 }, owner?.node ?? 'unknown');
  const variables = assign({
    seen_stamp: stamp,
    reset_owner: [writer.clusterId, writer.node, 'none', owner?.cluster ?? 'unknown'].join(' '),
  });
  const output = await runJob(session, writer, {
    name: 'reset',
    guard: [variables, HOLDINGS_FUNCTIONS, resetScript].join('\n'),
    script: [
      HOLDINGS_FUNCTIONS,
      cleaningFunctions({ isEtcd: false }),
      'if is_etcd_host; then is_etcd=yes; fi',
      'clean_host',
    ].join('\n'),
  });
  return tagged(output, 'skipped').length > 0 ? 'already clean' : describeCleaning(output);
}
