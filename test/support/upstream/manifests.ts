// Other people's files, which are kept outside the repository.
import { existsSync, readFileSync } from 'node:fs';
import { UPSTREAMS, urlOf } from '../../../shared/parts/manifests/catalogue.ts';
import { VERSION_TABLE } from '../../../shared/spec/version-table.ts';

const FOLDER = new URL('../../../../shared/data/manifests/', import.meta.url);
/** The files are those of this minor. */
const ROW = VERSION_TABLE['1.34'];
const FILES = {
  [urlOf(UPSTREAMS.flannel, ROW)]: 'kube-flannel.yml',
  [urlOf(UPSTREAMS.canal, ROW)]: 'canal.yaml',
  [urlOf(UPSTREAMS.calico, ROW)]: 'calico.yaml',
  [urlOf(UPSTREAMS.nodelocal, ROW)]: 'nodelocaldns.yaml',
  [urlOf(UPSTREAMS.metrics, ROW)]: 'metrics-server-components.yaml',
  [urlOf(UPSTREAMS.ingress, ROW)]: 'ingress-nginx-baremetal-deploy.yaml',
};

export function upstreamSkipReason(): string | undefined {
  return existsSync(FOLDER) ? undefined : `needs upstream's manifests in ${FOLDER.pathname}`;
}

export async function readUpstream(url: string): Promise<string> {
  if (!FILES[url]) throw new Error(`${FOLDER.pathname} has no copy of ${url}.`);
  return readFileSync(new URL(FILES[url], FOLDER), 'utf8');
}
