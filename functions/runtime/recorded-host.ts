import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { type Fault, faultsOf } from '../../shared/base/errors.ts';
import type { NodeRecord } from '../../shared/model/node.ts';
import type { NodeSpec } from '../../shared/spec/schema.ts';
import type { Connections } from '../../shared/ssh/connections.ts';
import { present } from './services.ts';
import type { StepContext } from './step-context.ts';

const PAUSE_MS = 1000;

/** How to reach a node that may have left the spec: as the last generation that named it says. */
export async function recordedHost(
  context: StepContext,
  record: NodeRecord,
): Promise<{ node: NodeSpec; connections: Connections }> {
  const { spec } = await context.generation(record.generation);
  const node = spec.nodes.find((candidate) => candidate.hostname_override === record.name);
  return { node: present(node, `Node ${record.name}`), connections: context.connections(spec) };
}

async function knock(context: StepContext, record: NodeRecord): Promise<Fault[]> {
  const { node, connections } = await recordedHost(context, record);
  try {
    await (await connections.to(node)).run('true');
    return [];
  } catch (error) {
    connections.release(node);
    return faultsOf(error);
  }
}

/** For a host that may be given up on, so one failure is not enough. Undefined if it answers. */
export async function whyUnreachable(context: StepContext, record: NodeRecord): Promise<Fault | undefined> {
  if ((await knock(context, record)).length === 0) return undefined;
  await sleep(PAUSE_MS);
  return (await knock(context, record))[0];
}

/** By node. `alternative` is added to each remedy. */
export async function unreachableHosts(
  context: StepContext,
  records: NodeRecord[],
  alternative: string,
): Promise<Map<string, Fault[]>> {
  const unreachable = new Map<string, Fault[]>();
  const reach = async (record: NodeRecord): Promise<void> => {
    const faults = (await knock(context, record)).map((fault) => ({
      ...fault,
      remedy: `${fault.remedy} ${alternative}`,
    }));
    if (faults.length > 0) unreachable.set(record.name, faults);
    const { node, connections } = await recordedHost(context, record);
    connections.release(node);
  };
  await pMap(records, reach, { concurrency: 100 });
  return unreachable;
}
