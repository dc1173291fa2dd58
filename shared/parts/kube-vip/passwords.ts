import { MASK } from '../../spec/access-values.ts';
import type { KubeVipSpec } from '../../spec/blocks/kube-vip.ts';
import { peersOf } from '../../spec/kube-vip/peers.ts';

/** kube-vip's log is quoted in errors, and may show a password apart from the entry that holds it. */
export function withoutPasswords(text: string, settings: KubeVipSpec): string {
  return [settings.bgp_peer_pass, ...peersOf(settings.bgp_peers).map(({ fields }) => fields[1])]
    .flatMap((password) => password || [])
    .sort((a, b) => b.length - a.length)
    .reduce((result, password) => result.replaceAll(password, MASK), text);
}
