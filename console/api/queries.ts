import { MutationCache, QueryCache, QueryClient } from '@tanstack/react-query';
import { ApiError } from '../../shared/contract/client.ts';

export const HOME_KEY = ['home'];

/** For a query that starts an execution, or whose answer must not change under the reader. */
export const ONCE = {
  staleTime: Number.POSITIVE_INFINITY,
  retry: false,
  refetchOnWindowFocus: false,
} as const;

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** A console that was started again has a new token. The page learns that from the query for the home. */
function checkToken(error: Error): void {
  if (hasStatus(error, 401)) void queries.invalidateQueries({ queryKey: HOME_KEY });
}

export const queries: QueryClient = new QueryClient({
  queryCache: new QueryCache({
    onError: (error, { queryKey }) => queryKey[0] !== HOME_KEY[0] && checkToken(error),
  }),
  mutationCache: new MutationCache({ onError: checkToken }),
  defaultOptions: {
    // Loopback answers even when the browser believes itself offline.
    queries: {
      networkMode: 'always',
      retry: (failures, error) => failures < 1 && !(error instanceof ApiError && error.status < 500),
    },
    mutations: { networkMode: 'always' },
  },
});
