import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import { transitions } from '../../../shared/model/lifecycle.ts';
import { headOf } from '../../../shared/plan/head.ts';
import { backupSettingsOf } from '../../../shared/spec/backup-settings.ts';
import type { NodeSpec } from '../../../shared/spec/schema.ts';
import { endpointOf } from '../../../shared/ssh/connections.ts';
import * as may from '../../runtime/may.ts';
import { present } from '../../runtime/services.ts';
import { clusterStep } from '../../runtime/step.ts';

/** A restore may go back to the version of an earlier one. */
const BUNDLES_KEPT = 3;

/** Preflight has passed. The spec and the host keys are stored before any host is written to. */
export default clusterStep(
  {
    name: 'store-spec',
    title: 'Store spec',
    needs: [
      may.readDraft,
      may.readPlan,
      may.readFacts,
      may.readGeneration,
      may.listNodes,
      may.updateCluster,
      { put: ['CLUSTER#*'], update: ['RUNS#*'], seal: ['spec'] },
    ],
  },
  async (context) => {
    const { cluster, state, store, run } = context;
    const candidate = present(await context.data.candidate(), 'The planned spec');
    const { spec } = candidate;
    const { generation: base, skipped = [], etcdMembers } = await context.plan();
    const departing = [...(etcdMembers?.lost ?? []), ...(etcdMembers?.leaving ?? [])];
    const nodes = spec.nodes.filter((node) => !skipped.includes(node.hostname_override));
    const isUnchanged = isDeepStrictEqual(candidate, await state.generation(base));
    // A home that starts from a backup goes on from what the hosts have seen, or they would turn it away.
    const onHosts = await pMap(
      context.isRestore ? nodes : [],
      async (node) => (await context.seen(node)).facts.generation,
      { concurrency: 16 },
    );
    const generation = isUnchanged ? base : Math.max(base, ...onHosts) + 1;
    if (!isUnchanged) await state.putGeneration(generation, candidate);

    const bastionHostKey = nodes[0]
      ? (await context.seen(nodes[0])).bastionHostKey
      : cluster.bastion?.hostKey;
    const bastion =
      spec.bastion_host && bastionHostKey
        ? { endpoint: endpointOf(spec.bastion_host), hostKey: bastionHostKey }
        : undefined;
    const applied =
      run.upgrade || cluster.bundles ? await state.generation(cluster.appliedGeneration) : undefined;
    const from = run.upgrade && applied?.release.versions.kubernetes;
    const bundles = [candidate.bundle?.id ?? [], applied?.bundle?.id ?? [], cluster.bundles ?? []].flat();
    // Before the nodes: until this write, another run may reuse the number for a spec that does not name them.
    await store.clusters.update(cluster, {
      ...headOf(candidate, generation, cluster.specRestore),
      ...(backupSettingsOf(spec).s3 && { homeBackupFailure: undefined }),
      ...(context.isRestore && cluster.appliedGeneration === 0 && transitions.beginRestore()),
      ...(run.inherits === 'in-place' && { takeover: 'trial' }),
      ...(from && { upgraded: { generation, from } }),
      ...(bundles.length > 0 && { bundles: [...new Set(bundles)].slice(0, BUNDLES_KEPT) }),
      bastion,
    });

    const records = new Map((await state.nodes()).map((record) => [record.name, record]));
    const storeNode = async (node: NodeSpec): Promise<void> => {
      const { facts, hostKey } = await context.seen(node);
      const record = records.get(node.hostname_override);
      const isMember = node.role.includes('etcd');
      // A founder with data may have served. A joiner with data may still be a learner.
      const isFounder = isMember && !candidate.etcd?.joiners.includes(node.hostname_override);
      await state.putNode({
        state: 'Pending',
        ...record,
        name: node.hostname_override,
        address: node.address,
        roles: node.role,
        os: facts.os,
        machineId: facts.machineId,
        hostKey,
        generation,
        etcdJoined: record?.etcdJoined || (isFounder && facts.has.includes('etcdData')),
        etcdListed:
          isMember ||
          departing.includes(node.hostname_override) ||
          (context.isRestore && record?.etcdListed === true),
      });
    };
    await pMap(nodes, storeNode, { concurrency: 16 });
    for (const { hostname_override: name, address, role: roles } of spec.nodes) {
      const record = run.skipNodes?.includes(name) && records.get(name);
      if (record) await state.putNode({ ...record, address, roles, generation });
    }

    await store.runs.update(run, { generation });
    await context.services.flush();
    return { summary: `generation ${generation}` };
  },
);
