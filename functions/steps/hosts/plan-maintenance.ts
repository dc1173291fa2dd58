import pMap from 'p-map';
import { PermanentError, refuse } from '../../../shared/base/errors.ts';
import { counted } from '../../../shared/contract/counted.ts';
import { observeCluster } from '../../../shared/health/observe.ts';
import { notReadyReason } from '../../../shared/kube/node-metadata.ts';
import { listNodes } from '../../../shared/kube/nodes.ts';
import { maintenanceWaves } from '../../../shared/operations/maintenance/waves.ts';
import { batchesOf } from '../../../shared/plan/batches.ts';
import { seenNodes } from '../../../shared/plan/candidates.ts';
import { isDrainedToReboot, requireDrainable } from '../../../shared/plan/drains.ts';
import { bringsNetwork } from '../../../shared/spec/network-settings.ts';
import type { NodeSpec, Spec } from '../../../shared/spec/schema.ts';
import * as may from '../../runtime/may.ts';
import { outdatedHomeFaults } from '../../runtime/outdated-home.ts';
import { unpatchableFaults } from '../../runtime/reboot.ts';
import { recordHealth } from '../../runtime/record-health.ts';
import { present } from '../../runtime/services.ts';
import { clusterStep } from '../../runtime/step.ts';
import type { StepContext } from '../../runtime/step-context.ts';

/** A node that is on hold is worked on only if it is named. */
function targetsOf({ run: { nodes }, cluster: { heldNodes = [] } }: StepContext, spec: Spec): NodeSpec[] {
  const known = spec.nodes.map((node) => node.hostname_override);
  const unknown = nodes?.filter((name) => !known.includes(name)) ?? [];
  refuse(
    unknown.map((name) => ({
      cause: `The spec has no node "${name}".`,
      remedy: "'keelson status' lists them.",
    })),
  );
  return spec.nodes.filter(
    ({ hostname_override: name }) => nodes?.includes(name) ?? !heldNodes.includes(name),
  );
}

/** Looks at the whole cluster, and puts the nodes in waves. Whatever it refuses, it refuses before any is touched. */
export default clusterStep(
  {
    name: 'plan-maintenance',
    title: 'Plan maintenance',
    output: '$.plan',
    needs: [
      may.dial,
      may.readKeys,
      may.listNodes,
      may.updateNodes,
      may.updateCluster,
      may.updateRun,
      { put: ['RUN#*'], seal: ['facts'] },
    ],
  },
  async (context) => {
    const { cluster, state, store, data, run } = context;
    const action = present(run.maintenance, 'What to do');
    const [generation, keys] = await Promise.all([context.generation(), context.keys()]);
    const { spec } = generation;
    const targets = targetsOf(context, spec);
    refuse(await outdatedHomeFaults(context, await state.nodes()));
    const { health, observations, kube } = await observeCluster({
      cluster,
      generation,
      keys,
      connections: context.connections(spec),
    });
    await recordHealth(context, health);
    if (!kube) {
      throw new PermanentError({
        cause: 'No API server answers, so no node can be taken out of service safely.',
        remedy: `Look at 'keelson status ${cluster.name}'.`,
      });
    }

    const hosts = seenNodes(spec, observations);
    const reached = hosts.filter(({ node }) => targets.includes(node));
    if (action === 'reboot' || action === 'patch') {
      const sightings = targets.map((node) => ({
        node,
        seen: present(observations[spec.nodes.indexOf(node)], 'An inspection'),
      }));
      refuse(sightings.flatMap(({ seen }) => ('faults' in seen ? seen.faults : [])));
      await pMap(sightings, ({ node, seen }) => data.putObservation(node.hostname_override, seen), {
        concurrency: 16,
      });
    }
    if (action === 'patch') refuse(unpatchableFaults(reached));

    const live = await listNodes(kube);
    const roster = spec.nodes.map((node) => node.hostname_override);
    const answering = new Set(hosts.map(({ node }) => node.hostname_override));
    const down = new Set(
      roster.filter((name) => !answering.has(name) || notReadyReason(live.get(name), bringsNetwork(spec))),
    );
    const cordoned = new Set(roster.filter((name) => live.get(name)?.spec.unschedulable));
    const waves = maintenanceWaves(spec, action, targets, { down, cordoned });
    const drained = targets.filter(
      (node) => action === 'drain' || (action !== 'uncordon' && isDrainedToReboot(spec, node)),
    );
    await requireDrainable(
      kube,
      spec,
      drained.map((node) => node.hostname_override).filter((name) => !down.has(name)),
    );

    await store.runs.update(run, { generation: cluster.generation });
    const held = run.nodes ? 0 : roster.length - targets.length;
    return {
      summary: `${counted(targets.length, 'node')} in ${counted(waves.length, 'wave')}${held > 0 ? `, and ${held} left on hold` : ''}`,
      waves: waves.map((wave) => batchesOf(wave, roster)),
    };
  },
);
