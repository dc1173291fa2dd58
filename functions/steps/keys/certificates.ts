import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import { secondsOf } from '../../../shared/base/duration.ts';
import { inheritedKeys } from '../../../shared/operations/takeover/keys.ts';
import { type ClusterKeys, generateClusterKeys } from '../../../shared/pki/cluster-keys.ts';
import { completeCertificates, usableCertificates } from '../../../shared/pki/node-certificates.ts';
import { generateRecoveryKey, openContents } from '../../../shared/pki/recovery-key.ts';
import { withSuppliedKeys } from '../../../shared/pki/supplied-keys.ts';
import { withKeysToRead } from '../../../shared/plan/restore.ts';
import type { NodeSpec, Spec } from '../../../shared/spec/schema.ts';
import * as may from '../../runtime/may.ts';
import { clusterStep } from '../../runtime/step.ts';
import type { StepContext } from '../../runtime/step-context.ts';

async function firstKeys(context: StepContext, spec: Spec): Promise<ClusterKeys> {
  const takeover = await context.takeover();
  if (takeover) return inheritedKeys(takeover.inheritance, spec);
  const lifetimeMs = secondsOf(spec.certificates.ca_lifetime) * 1000;
  return withSuppliedKeys(await generateClusterKeys(spec.services.kubelet.cluster_domain, lifetimeMs), spec);
}

async function ensureKeys(context: StepContext, spec: Spec): Promise<ClusterKeys> {
  const { state, cluster } = context;
  const stored = (await state.keys()) ?? (await state.createKeys(await firstKeys(context, spec)));
  const recoveryKey = stored.recoveryKey ?? generateRecoveryKey(cluster.id);
  const backup =
    context.run.operation === 'restore' && openContents(recoveryKey, (await context.backup()).sealedKeys);
  const keys = { ...(backup ? withKeysToRead(stored, backup.keys) : stored), recoveryKey };
  if (!isDeepStrictEqual(keys, stored)) await state.putKeys(keys);
  return keys;
}

/** Creates the cluster's keys once, and issues what the planned hosts lack. All is stored before it is used. */
export default clusterStep(
  {
    name: 'certificates',
    title: 'Issue certificates',
    needs: [may.readGeneration, may.readPlan, may.readKeys, may.writeKeys],
  },
  async (context) => {
    const { state } = context;
    const [{ spec }, plan] = await Promise.all([context.generation(), context.plan()]);
    const keys = await ensureKeys(context, spec);

    const issue = async (node: NodeSpec): Promise<number> => {
      const usable = usableCertificates(spec, node, keys, await state.certificates(node.hostname_override), {
        isRepair: context.run.repair,
      });
      const complete = await completeCertificates(spec, node, keys, usable);
      const issued = Object.keys(complete).length - Object.keys(usable).length;
      if (issued > 0) await state.putCertificates(node.hostname_override, complete);
      return issued;
    };
    const planned = new Set(plan.hosts.map((host) => host.name));
    const nodes = spec.nodes.filter((node) => planned.has(node.hostname_override));
    const counts = await pMap(nodes, issue, { concurrency: 8 });
    await context.services.flush();
    return { summary: `${counts.reduce((sum, count) => sum + count, 0)} issued` };
  },
);
