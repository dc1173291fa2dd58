import { stagingScript } from '../shared/backup/restore-scripts.ts';
import { isListed } from '../shared/etcd/membership.ts';
import { etcdMembers } from '../shared/host/components/etcd.ts';
import { runJob } from '../shared/host/jobs.ts';
import { present } from './services.ts';
import { clusterStep } from './step.ts';

/** The last step of a restore that leaves the cluster as it is. */
export const handler = clusterStep('stage-backup', async (context) => {
  const { cluster, state, store, run } = context;
  const [generation, keys, backup] = await Promise.all([
    context.generation(),
    context.keys(),
    context.backup(),
  ]);
  const members = etcdMembers(generation.spec);
  const node = present(
    members.find((member) => member.hostname_override === backup.founder),
    'The founder',
  );
  const script = stagingScript(
    { ...generation, node, keys },
    (await context.seen(node)).facts,
    backup,
    run.id,
  );
  const session = await context.connections(generation.spec).to(node);
  await runJob(session, context.writer(backup.founder), { name: 'stage', script });

  await store.clusters.update(cluster, {
    isRestoring: true,
    health: undefined,
    ...(!run.inherits && { suspension: { at: run.startedAt, by: run.requestedBy, restored: backup.name } }),
  });
  for (const record of (await state.nodes()).filter(isListed)) {
    const etcdListed = members.some((member) => member.hostname_override === record.name);
    await state.updateNode(record.name, { etcdJoined: record.name === backup.founder, etcdListed });
  }
  await context.services.flush();
  return { summary: `${backup.name} is intact, and unpacked on ${backup.founder}` };
});
