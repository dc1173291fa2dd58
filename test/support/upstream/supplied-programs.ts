// Programs that no registry of ours serves. Whoever runs the tests supplies them as static binaries.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { publishProgram } from './images.ts';

export type SuppliedName = 'kube-vip' | 'helm-controller';
export type Supplied = { path: string; skipReason?: undefined } | { path?: undefined; skipReason: string };

export function suppliedProgram(name: SuppliedName): Supplied {
  const folder = process.env.KEELSON_LAB_PROGRAMS;
  if (!folder) return { skipReason: `needs ${name}, in a folder that KEELSON_LAB_PROGRAMS names` };
  const path = resolve(folder, name);
  return existsSync(path) ? { path } : { skipReason: `needs ${name}, which is not in ${folder}` };
}

/** Laid out as upstream's image is. Returns its reference. */
export async function publishKubeVip(tag = 'v1.2.3'): Promise<string> {
  const { path, skipReason } = suppliedProgram('kube-vip');
  if (!path) throw new Error(`This test ${skipReason}.`);
  return publishProgram('kube-vip/kube-vip', path, { tag, entrypoint: '/kube-vip' });
}
