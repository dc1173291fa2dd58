// A recovery keeps the certificates that the hosts have, since new ones would restart whatever uses them.

import { readFiles } from '../../host/read-files.ts';
import type { Facts } from '../../model/observation.ts';
import type { KeyPair } from '../../pki/certificates.ts';
import type { Session } from '../../ssh/session.ts';

const MAY_HOLD_ONE = /\.(crt|key|pem)$|\/kube-vip\/kubeconfig$/;

export function pemBlocks(text: string, label: string): string[] {
  return text.match(new RegExp(`-----BEGIN ${label}-----[^-]+-----END ${label}-----\n`, 'g')) ?? [];
}

/** Each certificate with the key that lies beside it, or in the same file. Whether they fit is for the caller to judge. */
export async function readKeyPairs(session: Session, { files: known }: Facts): Promise<KeyPair[]> {
  const files = await readFiles(
    session,
    Object.keys(known).filter((path) => MAY_HOLD_ONE.test(path)),
  );
  return [...files].flatMap(([path, content]) => {
    const embedded = [...content.matchAll(/client-\w+-data: "?([\w+/=]+)/g)].map(([, base64 = '']) =>
      Buffer.from(base64, 'base64').toString(),
    );
    const text = [content, files.get(path.replace(/\.crt$/, '.key')), ...embedded].join('');
    const [[certificate], [key]] = [pemBlocks(text, 'CERTIFICATE'), pemBlocks(text, 'PRIVATE KEY')];
    return certificate && key ? { certificate, key } : [];
  });
}
