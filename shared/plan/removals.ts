// Which of the nodes that leave can be cleaned.
import pMap from 'p-map';
import { type Fault, refuse } from '../base/errors.ts';
import type { KubeClient } from '../kube/client.ts';
import { isKubeletAlive } from '../kube/nodes.ts';
import type { Generation } from '../model/generation.ts';
import type { NodeRecord } from '../model/node.ts';
import type { PlanInput } from './input.ts';

const HOSTS_AT_ONCE = 50;

export interface Removals {
  removals: string[];
  uncleaned: string[];
  /** For the next generation. */
  departed: string[];
  notes: string[];
}

interface Scene {
  records: NodeRecord[];
  previous?: Generation;
  kube?: KubeClient;
}

function stillAlive(name: string, fault: Fault): Fault {
  return {
    host: fault.host,
    cause: `It is to be removed and cannot be cleaned, though its kubelet runs. ${fault.cause}`,
    remedy: `Let Keelson log in again, or turn the host off. To remove it as it is, add --skip-node ${name}.`,
  };
}

/** It refuses to give up on a host that Kubernetes still hears from. */
export async function planRemovals(
  { draft, skipNodes = [], whyUnreachable }: PlanInput,
  { records, previous, kube }: Scene,
): Promise<Removals> {
  const names = new Set(draft.nodes.map((node) => node.hostname_override));
  const leaving = records.filter(({ name }) => !names.has(name));
  const faults: Fault[] = [];
  const excuseOf = async (record: NodeRecord): Promise<{ name: string; excuse: string }[]> => {
    const { name } = record;
    if (skipNodes.includes(name)) return [{ name, excuse: 'It is skipped, and is not dialled.' }];
    const fault = await whyUnreachable?.(record);
    if (fault && kube && (await isKubeletAlive(kube, name))) faults.push(stillAlive(name, fault));
    return fault ? [{ name, excuse: fault.cause }] : [];
  };
  const excused = (await pMap(leaving, excuseOf, { concurrency: HOSTS_AT_ONCE })).flat();
  refuse(faults);
  const uncleaned = excused.map(({ name }) => name);
  return {
    removals: leaving.map(({ name }) => name),
    uncleaned,
    departed: [...new Set([...(previous?.departed ?? []), ...uncleaned])].filter((name) => !names.has(name)),
    notes: excused.map(
      ({ name, excuse }) =>
        `${name}: ${excuse} It cannot register again, and keeps its keys until 'keelson node reset' cleans it.`,
    ),
  };
}
