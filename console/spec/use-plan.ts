import { useQuery } from '@tanstack/react-query';
import type { DraftOutcome, PlannedDraft } from '../../shared/contract/console.ts';
import type { Plan } from '../../shared/contract/plan.ts';
import { local, resultOf } from '../api/client.ts';
import { useOnce } from '../api/once.ts';
import { ONCE } from '../api/queries.ts';

export interface Planning extends Partial<DraftOutcome> {
  /** What was last sent. */
  of?: PlannedDraft;
  plan?: Plan;
  error: Error | null;
  isBusy: boolean;
  start(draft: PlannedDraft): void;
}

export function usePlan(cluster: string): Planning {
  const check = useOnce({
    mutationFn: (draft: PlannedDraft) => local.plan(cluster, draft),
    onSuccess: (): void => check.rearm(),
  });
  const started = check.data?.execution;
  const planned = useQuery({
    ...ONCE,
    queryKey: ['plan', started?.id],
    queryFn: () => (started ? resultOf(started) : null),
  });
  const isBusy = check.isPending || (started !== undefined && planned.isPending);
  return {
    ...check.data,
    of: check.variables,
    plan: planned.data?.plan,
    error: check.error ?? planned.error,
    isBusy,
    start: (draft) => void (isBusy || check.start(draft)),
  };
}
