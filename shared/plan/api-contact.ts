import { TransientError } from '../base/errors.ts';
import { type Unknown, WHOLE_CLUSTER } from '../contract/plan.ts';
import { KubeClient, stepAccess } from '../kube/client.ts';
import type { ClusterKeys } from '../pki/cluster-keys.ts';
import type { Candidate } from './candidate.ts';
import type { PlanInput } from './input.ts';

/** It has neither if the cluster is yet to be built, and so is known to hold nothing. */
export interface ApiContact {
  kube?: KubeClient;
  unknown?: Unknown;
}

function unseen(why: string): ApiContact {
  const outlook = 'The run brings Nodes and objects to the spec once an API server answers.';
  return { unknown: { subject: WHOLE_CLUSTER, reason: `${why} ${outlook}` } };
}

export async function contactApi(
  { connections, cluster, backup, kube }: PlanInput,
  hosts: Candidate[],
  keys: ClusterKeys | undefined,
): Promise<ApiContact> {
  if (backup) return unseen('They come from the snapshot.');
  if (kube) return { kube };
  const running = hosts
    .filter(({ facts }) => facts.units['kube-apiserver']?.active || facts.rke?.containers['kube-apiserver'])
    .map(({ node }) => node);
  if (!keys || running.length === 0) {
    const hasRun = cluster.appliedGeneration > 0 || hosts.some(({ facts }) => facts.units['kube-apiserver']);
    return hasRun ? unseen('No API server was seen to run.') : {};
  }
  try {
    return { kube: await KubeClient.connect(connections, running, await stepAccess(keys)) };
  } catch (error) {
    // The plan may be the very thing that brings the API back.
    if (!(error instanceof TransientError)) throw error;
    const { host, cause } = error.fault;
    return unseen(`${host ? `${host}: ` : ''}${cause.replace(/\.?$/, '.')}`);
  }
}
