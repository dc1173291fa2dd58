import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import type { ExecutionDetail, ProgressEvent } from '../../shared/contract/execution.ts';
import type { HistoryEvent } from '../../shared/contract/history.ts';
import { client } from '../api/client.ts';
import { hasStatus, queries } from '../api/queries.ts';
import { hasEnded } from './runs.ts';
import { spansIn, type Track, tracksOf } from './spans.ts';

const POLL_MS = 1000;
/** Steps on different machines stamp their own events, so a late one can sort before the last that was read. */
const OVERLAP_MS = 5000;

export interface Followed {
  execution: ExecutionDetail;
  progress: ProgressEvent[];
  /** Absent when the engine no longer has the execution. */
  events?: HistoryEvent[];
  tracks: Track[];
  now: number;
}

async function moreProgress(
  cluster: string,
  id: string,
  known: ProgressEvent[] = [],
): Promise<ProgressEvent[]> {
  const last = known.at(-1);
  const after = last && new Date(Date.parse(last.at) - OVERLAP_MS).toISOString();
  const all = [...known, ...(await client.progress(cluster, id, after))];
  return [...new Map(all.map((event) => [event.id, event])).values()].sort((a, b) => (a.id < b.id ? -1 : 1));
}

async function moreEvents(
  cluster: string,
  id: string,
  known: HistoryEvent[] = [],
): Promise<Followed['events']> {
  try {
    return [...known, ...(await client.history.events(cluster, id, known.at(-1)?.id))];
  } catch (error) {
    if (hasStatus(error, 403, 404)) return undefined;
    throw error;
  }
}

/** The result is recorded by a step, so the history goes on a little longer than the execution's status. */
function isOver({ execution, events, tracks, now }: Followed): boolean {
  // A step may report its start just after a cancel.
  const isFresh = execution.status === 'ABORTED' && now - Date.parse(execution.finishedAt ?? '') < OVERLAP_MS;
  if (isFresh || spansIn(tracks).some(({ status }) => status === 'lingering')) return false;
  return execution.status !== 'RUNNING' && (!events || hasEnded(events));
}

/** Follows an execution to its end, and reads only what is new each time. */
export function useExecution(cluster: string, id: string): UseQueryResult<Followed> {
  const queryKey = ['live', 'execution', cluster, id];
  return useQuery({
    queryKey,
    structuralSharing: false,
    refetchInterval: ({ state: { data, error } }) =>
      (data ? isOver(data) : hasStatus(error, 400, 404)) ? false : POLL_MS,
    async queryFn(): Promise<Followed> {
      const known = queries.getQueryData<Followed>(queryKey);
      // First, so that no event from before its end is missed.
      const execution = await client.execution(cluster, id);
      const [progress, events] = await Promise.all([
        moreProgress(cluster, id, known?.progress),
        // A run that has handed over has a new history, whose ids start again.
        moreEvents(cluster, id, known?.execution.executionArn === execution.executionArn ? known.events : []),
      ]);
      const now = Date.now();
      return { execution, progress, events, tracks: tracksOf(progress, execution, now), now };
    },
  });
}
