// `rke etcd snapshot-save`.
import { quote } from '../../../shared/base/shell.ts';
import { on } from '../lab.ts';
import { etcdctlEnvironment, SNAPSHOT_VOLUMES } from './containers.ts';
import { IMAGES, SNAPSHOTS } from './defaults.ts';
import { commandLine, writeFiles } from './hosts.ts';
import { type RkeNode, withRole } from './nodes.ts';
import type { RkeState } from './state.ts';
import { snapshotZip } from './zip.ts';

async function saveOn(node: RkeNode, name: string, state: RkeState): Promise<Buffer> {
  const options = ['--rm', '--name=etcd-snapshot-once', '--network=host', ...SNAPSHOT_VOLUMES];
  const save = [IMAGES.etcd, 'etcdctl', 'snapshot', 'save', `/backup/${name}`];
  const path = `${SNAPSHOTS}/${name}`;
  const encoded = await on(
    node.name,
    `${commandLine(['docker', 'run', ...options, ...etcdctlEnvironment(node), ...save])} >&2
    base64 -w 0 ${quote(path)}
    rm ${quote(path)}`,
  );
  const zip = snapshotZip(name, Buffer.from(encoded, 'base64'), state);
  await writeFiles(node.name, { [`${path}.zip`]: zip });
  return zip;
}

/** Each member saves its own, so the zips differ. Returns the first member's. */
export async function saveSnapshot(
  nodes: readonly RkeNode[],
  name: string,
  state: RkeState,
): Promise<Buffer> {
  const [first] = await Promise.all(withRole(nodes, 'etcd').map((node) => saveOn(node, name, state)));
  if (!first) throw new Error('The cluster has no etcd host.');
  return first;
}
