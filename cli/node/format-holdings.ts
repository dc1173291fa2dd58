import { counted } from '../../shared/contract/counted.ts';
import type { Holdings } from '../../shared/contract/reset.ts';
import { indent, table } from '../terminal/output.ts';

function describeOwner({ owner, generation, isPartlyReset }: Holdings): string[][] {
  if (!owner) return [['Cluster', 'unknown: the host no longer says whose it is']];
  const standing = isPartlyReset
    ? 'a reset was begun, and has not ended'
    : `id ${owner.clusterId}, generation ${generation}`;
  return [
    ['Cluster', `${owner.cluster} (${standing})`],
    ['Node', owner.node],
  ];
}

function consequences({ runningUnits, etcdData, absentFolders, hasRkeContainers }: Holdings): string[] {
  const notes = {
    "A reset ends its pods without a drain, and erases all of this with the host's keys. Volumes stay.": true,
    "Its cluster may be alive. To keep that and manage it from this home, use 'keelson recover' instead.":
      runningUnits.length > 0,
    "If other members of its etcd still count this one, they lose its vote. If there are none, this is the cluster's data.":
      etcdData !== undefined,
    "RKE's stopped containers stay, but the data that they would start from goes.": hasRkeContainers,
  };
  return [
    ...Object.entries(notes).flatMap(([note, applies]) => (applies ? note : [])),
    ...absentFolders.map((folder) => `${folder} is not there. If its disk is not mounted, that data stays.`),
  ];
}

export function formatHoldings(node: string, holdings: Holdings): string {
  const { roles, etcdData, backups, runningUnits } = holdings;
  const rows = [
    ...describeOwner(holdings),
    ['Roles', roles.join(', ') || 'none is installed'],
    ["etcd's data", etcdData ? `in ${etcdData}` : 'none'],
    ['Backups', backups > 0 ? counted(backups, 'backup') : 'none'],
    ['Running', runningUnits.join(', ') || 'nothing'],
  ];
  return [`The host of ${node} holds:`, indent(table(rows)), '', ...consequences(holdings)].join('\n');
}
