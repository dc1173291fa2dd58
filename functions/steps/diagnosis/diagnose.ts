import { isExpected } from '../../../shared/base/errors.ts';
import { diagnoseHost } from '../../../shared/host/diagnose.ts';
import type { NodeRecord } from '../../../shared/model/node.ts';
import { membersOf } from '../../../shared/plan/batches.ts';
import * as may from '../../runtime/may.ts';
import { recordedHost } from '../../runtime/recorded-host.ts';
import { hostStep } from '../../runtime/step.ts';
import type { StepContext } from '../../runtime/step-context.ts';

async function collect(context: StepContext, record: NodeRecord): Promise<string> {
  const { node, connections } = await recordedHost(context, record);
  // A journal may still quote a secret of the generation before one that failed.
  await context.generation(context.cluster.appliedGeneration || undefined);
  const host = record.name;
  try {
    const found = await diagnoseHost(await connections.to(node), (text) => context.redact(text), {
      full: context.run.full,
    });
    await context.data.putDiagnosis({ host, ...found });
    const down = found.units.filter(({ name, state }) => state !== 'active' && name !== 'keelson-backup');
    return down.length > 0 ? `not running: ${down.map(({ name }) => name).join(', ')}` : 'every unit runs';
  } catch (error) {
    if (!isExpected(error)) throw error;
    await context.data.putDiagnosis({ host, error: context.redact(error.message), units: [] });
    return 'could not be read';
  }
}

/** Takes no lock, so that it can look at a run that hangs. A host that is off is a finding, not a failure. */
export default hostStep(
  {
    name: 'diagnose',
    title: 'Read journals',
    needsLock: false,
    needs: [may.dial, may.listNodes, may.writePlan],
  },
  async (context, batch) =>
    membersOf(batch, await context.state.nodes()).map((record) => ({
      name: record.name,
      work: () => collect(context, record),
    })),
);
