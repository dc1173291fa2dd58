import { PermanentError, refuse } from '../../../shared/base/errors.ts';
import { counted } from '../../../shared/contract/counted.ts';
import type { NodeRecord } from '../../../shared/model/node.ts';
import { batchesOf } from '../../../shared/plan/batches.ts';
import { isServer } from '../../../shared/plan/guards.ts';
import { chunks } from '../../../shared/plan/waves.ts';
import { budgetsOf } from '../../../shared/spec/budget.ts';
import * as may from '../../runtime/may.ts';
import { outdatedHomeFaults } from '../../runtime/outdated-home.ts';
import { unreachableHosts } from '../../runtime/recorded-host.ts';
import { clusterStep } from '../../runtime/step.ts';

/** Reaches every host before any is changed. From here on, only the same command can go on. */
export default clusterStep(
  {
    name: 'plan-takeover-end',
    title: 'Reach every host',
    output: '$.plan',
    needs: [may.dial, may.listNodes, may.updateCluster],
  },
  async (context) => {
    const { cluster, run, state, store } = context;
    if (!cluster.takeover) {
      throw new PermanentError({
        cause: "The cluster has none of RKE's containers kept.",
        remedy: 'Only a takeover in place is finished or undone, and only once.',
      });
    }
    const [{ spec }, records] = await Promise.all([context.generation(), state.nodes()]);
    refuse(await outdatedHomeFaults(context, records));
    const unreachable = await unreachableHosts(
      context,
      records,
      'Or add --force to leave the host as it is.',
    );
    if (!run.force) refuse([...unreachable.values()].flat());

    const isUndo = run.operation === 'handback';
    await store.clusters.update(
      cluster,
      isUndo ? { takeover: 'undoing', health: undefined } : { takeover: 'finishing' },
    );
    await context.services.flush();

    const reached = records.filter(({ name }) => !unreachable.has(name));
    const namesOf = (test: (record: NodeRecord) => boolean): string[] =>
      reached.filter(test).map(({ name }) => name);
    const failed = namesOf((record) => record.state === 'Failed');
    const sound = (servers: boolean): string[] =>
      namesOf(({ name, roles }) => !failed.includes(name) && isServer({ role: roles }) === servers);
    const waves = [
      ...chunks(failed, 1),
      ...chunks(sound(false), budgetsOf(spec).worker),
      ...chunks(sound(true), 1),
    ];
    const roster = spec.nodes.map((node) => node.hostname_override);
    const left =
      unreachable.size > 0 ? `; ${unreachable.size} cannot be reached, and are left as they are` : '';
    return {
      summary: `${counted(reached.length, 'host')}${left}`,
      hosts: batchesOf(waves.flat(), roster),
      waves: isUndo ? waves.map((wave) => batchesOf(wave, roster)) : [],
    };
  },
);
