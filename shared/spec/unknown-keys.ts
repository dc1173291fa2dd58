// What to make of a key that is no field. RKE ignored them, so its files are full of them.
import { likelyIntent } from './field-names.ts';
import type { Severity } from './problem.ts';

/** The blocks that RKE or its providers had. Every other one is Keelson's own. */
const RKE_BLOCK =
  /^(|nodes(\.taints)?|bastion_host|authentication(\.webhook)?|authorization|system_images|restore|rotate_certificates|services|(network|dns|ingress|monitoring|cloud_provider|private_registries|upgrade_strategy(?!\.(gates|patch_window))|services\.(etcd|kube-api|kube-controller|scheduler|kubelet|kubeproxy))(\..+)?)$/;

export interface UnknownKey {
  /** Without list positions. */
  block: string;
  key: string;
  severity: Severity;
  advice?: string;
  /** The field of the same block that the key is a misspelling of. */
  misspelled?: string;
}

export function unknownKeyIn(block: string, key: string): UnknownKey {
  // As in Compose and GitLab, such a key is there to hold anchors.
  const intent = block === '' && /^(x-|\.)/.test(key) ? undefined : likelyIntent(block, key);
  return { block, key, severity: intent || !RKE_BLOCK.test(block) ? 'error' : 'warning', ...intent };
}
