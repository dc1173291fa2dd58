import { sha256 } from '../../base/digest.ts';
import { activeFirst } from '../../pki/cluster-keys.ts';
import { encryptionConfiguration } from '../../pki/encryption.ts';
import type { Folder, RenderInput } from './component.ts';

/**
 * Has a client of the API start afresh at each stage of a rotation that would otherwise restart the API servers alone.
 * Its watches back off further at every such restart, until it acts on what was true a minute ago: the controller manager
 * takes healthy nodes for dead, and kube-proxy sends traffic to pods that have gone.
 */
export function restartWithApiServerKeys(folder: Folder, { spec, keys }: RenderInput): void {
  const { etcd, frontProxy } = keys.authorities;
  const rotated = [
    [etcd, frontProxy].flatMap(activeFirst).map(({ certificate }) => certificate),
    activeFirst(keys.serviceAccount).map(({ publicKey }) => publicKey),
    encryptionConfiguration(spec, keys),
  ];
  folder.add('api-server-keys-digest', `${sha256(JSON.stringify(rotated))}\n`);
}
