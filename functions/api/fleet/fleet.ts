import pMap from 'p-map';
import {
  type FleetSummary,
  type Rollout,
  rolloutSchema,
  rolloutSubject,
} from '../../../shared/contract/fleet.ts';
import type { Cluster } from '../../../shared/model/cluster.ts';
import type { Run } from '../../../shared/model/run.ts';
import { membersOf } from '../../../shared/operations/fleet/preview.ts';
import { holds } from '../../../shared/parts/flux/fleet-standing.ts';
import { type FleetFile, fleetFileOf } from '../../../shared/spec/fleet-file.ts';
import type { Spec } from '../../../shared/spec/schema.ts';
import { maskSecrets } from '../../../shared/spec/secrets.ts';
import type { FleetHead } from '../../../shared/store/fleet.ts';
import { Refusal } from '../../runtime/refusal.ts';
import { withResults } from '../../runtime/rollouts/advance.ts';
import type { Store } from '../../runtime/services.ts';
import { invalidSpec } from '../clusters/draft.ts';
import { parseRequestedSpec } from '../clusters/stored-secrets.ts';
import { cancelRun } from '../executions/executions.ts';
import type { Call, Handlers } from '../handler.ts';
import { byName, pageOf } from '../paging.ts';
import { noSuchConfiguration, noSuchRollout, selectorsOf } from './lookup.ts';
import { isRollingOut, previewChange, startRollout } from './start-rollout.ts';

async function readFleetFile(
  call: Call,
  name: string,
  document: unknown,
): Promise<{ file: FleetFile; spec: Spec }> {
  const { ok, spec, problems } = await parseRequestedSpec(call, document);
  if (!ok || !spec) throw invalidSpec(problems, 'fleet file');
  const file = fleetFileOf(spec);
  if (file?.name === name) return { file, spec };
  throw new Refusal(400, 'InvalidSpec', `The spec must have "fleet", and "${name}" under "flux".`);
}

async function stateOf(store: Store, head: FleetHead): Promise<FleetSummary['state']> {
  if (await isRollingOut(store, head)) return 'RollingOut';
  if (!head.latest) return 'Removing';
  const run = await store.runs.get({ cluster: rolloutSubject(head.name), id: head.rollout.id });
  return run?.status === 'SUCCEEDED' ? 'Released' : 'Halted';
}

async function summaryOf(store: Store, head: FleetHead, clusters: Cluster[]): Promise<FleetSummary> {
  const { name, latest, released, rollout } = head;
  return {
    name,
    selector: latest?.selector,
    revision: latest?.revision,
    releasedRevision: released?.revision,
    state: await stateOf(store, head),
    rolloutId: rollout.id,
    clusterCount: clusters.filter((cluster) => holds(cluster, name)).length,
  };
}

async function requireRun(
  store: Store,
  { configuration, id }: { configuration: string; id: string },
): Promise<Run> {
  const run = await store.runs.get({ cluster: rolloutSubject(configuration), id });
  if (!run) throw noSuchRollout(configuration, id);
  return run;
}

async function rolloutOf(store: Store, run: Run): Promise<Rollout> {
  const waves = await pMap(await store.rollouts.waves(run.id), (wave) => withResults(store, wave));
  return rolloutSchema.parse({ ...run, waves: waves.map(({ targets }) => targets) });
}

async function visibleClusters({ store, rights }: Call): Promise<Cluster[]> {
  return (await store.clusters.all()).filter((cluster) => rights.covers('viewer', cluster));
}

async function visibleHeads({ store, rights }: Call): Promise<FleetHead[]> {
  const ifVisible = async (head: FleetHead): Promise<FleetHead[]> =>
    rights.coversAll('viewer') || rights.coversSelectors('viewer', await selectorsOf(store, head))
      ? [head]
      : [];
  return (await pMap(await store.fleet.heads(), ifVisible, { concurrency: 16 })).flat();
}

export const fleetHandlers = {
  async listFleet(call) {
    const { store, query } = call;
    const [heads, clusters] = await Promise.all([visibleHeads(call), visibleClusters(call)]);
    const { items, next } = pageOf(heads, query, byName);
    return {
      items: await pMap(items, (head) => summaryOf(store, head, clusters), { concurrency: 16 }),
      next,
    };
  },

  async getFleet(call) {
    const { store, params } = call;
    const name = params.configuration;
    const [head, clusters] = await Promise.all([store.fleet.head(name), visibleClusters(call)]);
    if (!head) throw noSuchConfiguration(name);
    const members = membersOf({ name, head, wanted: head.latest, confirm: [], skip: [] }, clusters);
    return { ...(await summaryOf(store, head, clusters)), clusters: members };
  },

  async planFleet(call) {
    const { store, params, body } = call;
    const name = params.configuration;
    const file = 'spec' in body ? (await readFleetFile(call, name, body.spec)).file : undefined;
    const { preview } = await previewChange(call, { ...body, name, file }, await store.fleet.head(name));
    return preview;
  },

  async applyFleet(call) {
    const { params, body } = call;
    const name = params.configuration;
    const { spec: document, ...choices } = body;
    const { file, spec } = await readFleetFile(call, name, document);
    return startRollout(call, { ...choices, name, file }, [choices, maskSecrets(spec)]);
  },

  async removeFleet(call) {
    return startRollout(call, { ...call.body, name: call.params.configuration }, [call.body]);
  },

  async getRollout({ store, params }) {
    return rolloutOf(store, await requireRun(store, params));
  },

  async cancelRollout(call) {
    const { store, params } = call;
    const run = await requireRun(store, params);
    // The rollout first: an execution that it is starting this moment then finds that it may not act.
    await cancelRun(call, run);
    const running = (await rolloutOf(store, run)).waves.flat().filter(({ status }) => status === 'RUNNING');
    await pMap(
      running,
      async ({ cluster, executionId: id = '' }) => cancelRun(call, await store.runs.get({ cluster, id })),
      {
        concurrency: 16,
      },
    );
    return rolloutOf(store, await requireRun(store, params));
  },
} satisfies Partial<Handlers>;
