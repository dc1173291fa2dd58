import { z } from 'zod';
import { sha256 } from '../base/digest.ts';
import { assign } from '../base/shell.ts';
import { type Holdings, markSchema } from '../contract/reset.ts';
import type { HeldHost } from '../model/held-host.ts';
import type { Session } from '../ssh/session.ts';
import { UNIT_NAMES } from './components/component.ts';
import { outputOf, tagged } from './jobs.ts';
import fenceScript from './scripts/fence.sh?raw';
import holdingsScript from './scripts/holdings.sh?raw';

export const HOLDINGS_FUNCTIONS = `${assign({ units: [...UNIT_NAMES] })}\n${holdingsScript}`;

/** While a host is reset, this and the mark stand in its owner's file for the cluster's id. */
export const RESET_PREFIX = 'reset-';

/** Reads what holdings.sh printed. Undefined for a host that holds nothing of Keelson's. */
export function parseHoldings(output: string, hostKey: string): HeldHost | undefined {
  const all = (tag: string): string[] => tagged(output, tag);
  const [stamp] = all('stamp');
  if (stamp === undefined) return undefined;
  const [clusterId = '', node, , cluster] = all('owner')[0]?.split(' ') ?? [];
  const begunWith = clusterId.startsWith(RESET_PREFIX)
    ? markSchema.safeParse(clusterId.slice(RESET_PREFIX.length)).data
    : undefined;
  const shown: Omit<Holdings, 'mark'> = {
    owner: node && cluster ? { cluster, clusterId, node } : undefined,
    generation: z.coerce.number().catch(0).parse(all('epoch')[0]?.split(' ')[1]),
    roles: all('role'),
    etcdData: all('etcd')[0],
    backups: all('backup').length,
    runningUnits: all('running'),
    absentFolders: all('absent'),
    hasRkeContainers: all('has').includes('rke'),
    isPartlyReset: begunWith !== undefined,
  };
  const mark = begunWith ?? sha256(JSON.stringify([hostKey, shown])).slice(0, 8);
  return { holdings: { mark, ...shown }, hostKey, stamp, otherInstallations: all('other') };
}

/** Writes nothing. */
export async function readHoldings(session: Session): Promise<HeldHost | undefined> {
  const result = await session.run([fenceScript, HOLDINGS_FUNCTIONS, 'report_holdings'].join('\n'));
  return parseHoldings(outputOf(session.label, result), session.hostKey);
}
