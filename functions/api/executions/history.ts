import { InvalidToken } from '@aws-sdk/client-sfn';
import { yaml } from '../../../shared/base/yaml.ts';
import { maskedDifferences } from '../../../shared/plan/differences.ts';
import { maskSecrets } from '../../../shared/spec/secrets.ts';
import { Refusal } from '../../runtime/refusal.ts';
import { requireCluster } from '../clusters/lookup.ts';
import type { Handlers } from '../handler.ts';
import { requireRun } from './executions.ts';

function kept<Value>(value: Value | undefined): Value {
  if (value !== undefined) return value;
  throw new Refusal(
    404,
    'NotFound',
    'The engine does not have this execution. Step Functions keeps one for 90 days.',
  );
}

export const historyHandlers = {
  async getDefinition({ services, store, params }) {
    const run = await requireRun(store, params);
    return { definition: kept(await services.workflows.definition(run.executionArn)) };
  },

  async getHistory({ services, store, params, query }) {
    const run = await requireRun(store, params);
    const page = await services.workflows.history(run.executionArn, query).catch((error: unknown) => {
      if (!(error instanceof InvalidToken)) throw error;
      throw new Refusal(400, 'InvalidRequest', '`after` is not the `next` of a recent page.');
    });
    return kept(page);
  },

  async readGeneration({ store, caller, params: { name, generation }, query }) {
    const cluster = await requireCluster(store, name);
    const stored = await store.stateOf(cluster).generation(generation);
    if (!stored)
      throw new Refusal(404, 'NotFound', `This home has no generation ${generation} of "${name}".`);
    await store.audit.record(cluster, {
      action: 'read spec',
      by: caller,
      detail: `generation ${generation}`,
    });
    const other = query.since && (await store.stateOf(cluster).generation(query.since));
    const changedSecrets = other ? maskedDifferences(other.spec, stored.spec) : undefined;
    return { generation, yaml: yaml(maskSecrets(stored.spec)), changedSecrets };
  },

  async diagnose({ store, params: { name }, body, start }) {
    const nodes = body.nodes?.map((node) => node.toLowerCase());
    const { full } = body;
    // Also for a cluster whose creation failed, which is when it is needed most.
    const resolveClusterId = async (): Promise<string> => {
      const cluster = await requireCluster(store, name);
      const known = (await store.stateOf(cluster).nodes()).map((record) => record.name);
      if (cluster.linked && !full)
        throw new Refusal(409, 'Linked', `Keelson did not build "${name}", and has no way to its hosts.`);
      if (known.length === 0 && !cluster.linked)
        throw new Refusal(409, 'NotBuilt', `Nothing has been put on the hosts of "${name}" yet.`);
      const unknown = nodes?.find((node) => !known.includes(node));
      if (unknown !== undefined) throw new Refusal(404, 'NotFound', `"${name}" has no node "${unknown}".`);
      return cluster.id;
    };
    return start({ operation: 'diagnose', nodes, full, resolveClusterId });
  },

  async getDiagnosis({ store, params, query }) {
    const run = await requireRun(store, params);
    return store.dataOf(run).diagnoses(query.after);
  },
} satisfies Partial<Handlers>;
