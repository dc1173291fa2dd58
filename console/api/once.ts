import { type UseMutationOptions, type UseMutationResult, useMutation } from '@tanstack/react-query';
import { useRef } from 'react';

/**
 * A mutation that one intention starts once. A second click comes before the button is drawn as busy, or just after
 * a quick answer, so `start` does nothing again until the mutation has failed or `rearm` is called.
 */
export function useOnce<Result, Input = void>(
  options: UseMutationOptions<Result, Error, Input>,
): UseMutationResult<Result, Error, Input> & { start(input: Input): void; rearm(): void } {
  const isSpent = useRef(false);
  const rearm = (): void => {
    isSpent.current = false;
  };
  const mutation = useMutation({ ...options, onError: rearm });
  const start = (input: Input): void => {
    if (isSpent.current) return;
    isSpent.current = true;
    mutation.mutate(input);
  };
  return { ...mutation, start, rearm };
}
