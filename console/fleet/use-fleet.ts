import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import { listFleet } from '../api/client.ts';
import { type Row, rowOf } from './rows.ts';

export function useFleet(): UseQueryResult<Row[]> {
  return useQuery({
    queryKey: ['live', 'fleet'],
    queryFn: async () => (await listFleet()).map((cluster) => rowOf(cluster)),
    refetchInterval: ({ state }) => ((state.data?.length ?? 0) > 100 ? 15_000 : 4000),
  });
}
