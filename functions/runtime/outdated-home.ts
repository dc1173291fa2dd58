import pMap from 'p-map';
import { type Fault, faultsOf } from '../../shared/base/errors.ts';
import { readMarks } from '../../shared/host/jobs.ts';
import { marksOf, outdatedFault } from '../../shared/model/marks.ts';
import type { NodeRecord } from '../../shared/model/node.ts';
import { isServer } from '../../shared/plan/guards.ts';
import { recordedHost } from './recorded-host.ts';
import type { StepContext } from './step-context.ts';

/**
 * For the runs that inspect no host. Every change reaches the servers, so they know of a newer home even where a
 * worker does not. One that cannot be reached is left to the steps that need it.
 */
export async function outdatedHomeFaults(context: StepContext, records: NodeRecord[]): Promise<Fault[]> {
  const ask = async (record: NodeRecord): Promise<Fault[]> => {
    const { node, connections } = await recordedHost(context, record);
    try {
      const session = await connections.to(node);
      const onHost = await readMarks(session, context.writer(record.name));
      const fault = onHost && outdatedFault(onHost, marksOf(context.cluster));
      return fault ? [{ host: session.label, ...fault }] : [];
    } catch (error) {
      faultsOf(error);
      return [];
    }
  };
  const servers = records.filter(({ roles }) => isServer({ role: roles }));
  return (await pMap(servers, ask)).flat();
}
