import { assign } from '../base/shell.ts';
import type { Session } from '../ssh/session.ts';
import { UNIT_NAMES } from './components/component.ts';
import { runJob, tagged, type Writer } from './jobs.ts';
import { OUTSIDE_FILES } from './render.ts';
import cleanScript from './scripts/clean.sh?raw';
import firewallScript from './scripts/firewall.sh?raw';
import kubeVipScript from './scripts/kube-vip.sh?raw';
import netfilterScript from './scripts/netfilter.sh?raw';

/** A host that was never claimed, is already clean, or now holds something else, is not touched. */
export const UNLESS_OURS = `
if ! is_ours; then
  [[ -f $STATE/owner ]] || rm -rf "$JOBS"
  echo '::skipped:: yes'
  exit 0
fi`;

export function cleaningFunctions({ isEtcd }: { isEtcd: boolean }): string {
  const variables = assign({
    units: [...UNIT_NAMES],
    outside_files: OUTSIDE_FILES,
    is_etcd: isEtcd ? 'yes' : '',
  });
  return [variables, kubeVipScript, firewallScript, netfilterScript, cleanScript].join('\n');
}

export function describeCleaning(output: string): string {
  const kept = tagged(output, 'kept');
  return kept.length > 0 ? `cleaned; left mounted, with their data: ${kept.join(', ')}` : 'cleaned';
}

/** Removes Keelson from a host, and says what came of it. */
export async function cleanHost(
  session: Session,
  writer: Writer,
  options: { isEtcd: boolean },
): Promise<string> {
  const script = `${cleaningFunctions(options)}\nclean_host`;
  const output = await runJob(session, writer, { name: 'clean', script, guard: UNLESS_OURS });
  return tagged(output, 'skipped').length > 0 ? 'holds nothing of this cluster' : describeCleaning(output);
}
