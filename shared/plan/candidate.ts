import type { HostRendering } from '../host/render.ts';
import type { Cluster } from '../model/cluster.ts';
import type { NodeRecord } from '../model/node.ts';
import type { SeenHost } from '../model/observation.ts';
import type { NodeSpec, Spec } from '../spec/schema.ts';
import type { Release } from '../spec/versions.ts';

export interface Candidate extends SeenHost {
  cluster: Cluster;
  keysId: string | undefined;
  spec: Spec;
  release: Release;
  node: NodeSpec;
  record: NodeRecord | undefined;
  rendering: HostRendering;
  /** Of the certificates that it keeps, in milliseconds since 1970. */
  expiries?: number[];
  /** The certificates that it needs from a CA whose key is lost. */
  unobtainable?: string[];
  /** Its etcd member is to be added, or to be replaced. */
  joinsEtcd?: boolean;
  /** Its etcd data is to be replaced from a backup. */
  isRestored?: boolean;
  isRepair?: boolean;
}

/** This very machine has served as the node, so what outlives a deleted installation there is Keelson's own. */
export function hasServed({ record, facts }: Candidate): boolean {
  return record?.machineId === facts.machineId && ['Ready', 'NotReady'].includes(record.state);
}
