import { type Execution, type ExecutionDetail, executionSchema } from '../../../shared/contract/execution.ts';
import type { Run } from '../../../shared/model/run.ts';
import { conclude } from '../../runtime/conclude.ts';
import type { Store } from '../../runtime/services.ts';
import { noSuchRun } from '../clusters/lookup.ts';
import type { Call, Handlers } from '../handler.ts';

export async function requireRun(store: Store, { name, id }: { name: string; id: string }): Promise<Run> {
  const run = await store.runs.get({ cluster: name, id });
  if (!run) throw noSuchRun(name, id);
  return run;
}

/** Does nothing to a run that has ended. */
export async function cancelRun({ services, store, caller }: Call, run: Run | undefined): Promise<void> {
  if (run?.status !== 'RUNNING') return;
  const message = `Cancelled by ${caller}.`;
  await store.audit.record(run, { action: 'cancel', by: caller, detail: run.id });
  await services.workflows.stop(run.executionArn, message);
  await conclude(services, run, { status: 'ABORTED', failure: { message } });
}

async function resultOf(store: Store, run: Run): Promise<Omit<ExecutionDetail, keyof Execution>> {
  const data = store.dataOf(run);
  if (run.operation === 'survey') return { recovery: await data.recovery() };
  if (run.operation === 'snapshot') return { snapshots: await data.snapshots() };
  if (run.operation === 'reset') return { holdings: (await data.heldHost())?.holdings };
  // They are large, and whoever follows the run asks every second.
  if (run.operation === 'diagnose')
    return run.status === 'RUNNING' ? {} : { findings: await data.findings() };
  return { plan: await data.plan() };
}

export const executionHandlers = {
  async listExecutions({ store, rights, params, query }) {
    const { items, next } = await store.runs.list(params.name, query);
    const cluster = rights.coversAll('viewer') ? undefined : await store.clusters.get(params.name);
    const shown = items.filter((run) => rights.coversRecord('viewer', run, cluster));
    return { items: executionSchema.array().parse(shown), next };
  },

  async getExecution({ store, params }) {
    const run = await requireRun(store, params);
    const result = await resultOf(store, run);
    return { ...executionSchema.parse(run), ...result };
  },

  async getProgress({ store, params, query }) {
    const run = await requireRun(store, params);
    return store.runs.progress(run, query);
  },

  async cancel(call) {
    const { store, params } = call;
    await cancelRun(call, await requireRun(store, params));
    return requireRun(store, params);
  },
} satisfies Partial<Handlers>;
