import { z } from 'zod';
import { KeelsonClient, type Transport } from '../../shared/contract/client.ts';
import type { ClusterSummary } from '../../shared/contract/cluster.ts';
import {
  type ApprovedDraft,
  type DraftChange,
  draftOutcomeSchema,
  draftsSchema,
  editableSpecSchema,
  homeInfoSchema,
  type PlannedDraft,
} from '../../shared/contract/console.ts';
import type { Execution, ExecutionDetail } from '../../shared/contract/execution.ts';
import { send } from '../../shared/contract/transport.ts';
import { authorization } from './token.ts';

const POLL_MS = 400;

const transport: Transport = async ({ path, method, headers, body }) => {
  const init = { method, body, headers: { ...headers, authorization: authorization() } };
  const response = await fetch(path, init).catch((cause: unknown) => {
    throw new Error("The console does not answer. Is 'keelson console' still running?", { cause });
  });
  return { status: response.status, body: await response.text() };
};

const specPath = (cluster: string): string => `/local/specs/${encodeURIComponent(cluster)}`;
const draftPath = (cluster: string): string => `/local/drafts/${encodeURIComponent(cluster)}`;

export const client = new KeelsonClient(transport);

/** What only the process that serves the page can do. */
export const local = {
  home: () => send(transport, homeInfoSchema, { method: 'GET', path: '/local/home' }),
  schema: () => send(transport, z.looseObject({}), { method: 'GET', path: '/local/schema' }),
  drafts: (cluster: string) => send(transport, draftsSchema, { method: 'GET', path: draftPath(cluster) }),
  keepDraft: (cluster: string, body: DraftChange) =>
    send(transport, draftsSchema, { method: 'PUT', path: draftPath(cluster), body }),
  spec: (cluster: string, file = '') =>
    send(transport, editableSpecSchema, {
      method: 'GET',
      path: `${specPath(cluster)}?${new URLSearchParams({ file })}`,
    }),
  plan: (cluster: string, body: PlannedDraft) =>
    send(transport, draftOutcomeSchema, { method: 'POST', path: `${specPath(cluster)}/plan`, body }),
  apply: (cluster: string, body: ApprovedDraft) =>
    send(transport, draftOutcomeSchema, { method: 'POST', path: `${specPath(cluster)}/apply`, body }),
};

/** In the largest pages that the API gives. */
export function listFleet(): Promise<ClusterSummary[]> {
  return client.readAll('listClusters', { query: { limit: 500 } });
}

/** Waits for an execution that is run for its answer, and throws its failure. */
export async function resultOf({ cluster, id }: Pick<Execution, 'cluster' | 'id'>): Promise<ExecutionDetail> {
  for (;;) {
    const execution = await client.execution(cluster, id);
    if (execution.status === 'SUCCEEDED') return execution;
    if (execution.status !== 'RUNNING') throw new Error(execution.failure?.message ?? execution.status);
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
