import type { Execution } from './execution.ts';
import { pathOf, type Requester } from './requester.ts';
import type { TakeoverRequest } from './takeover.ts';

export class TakeoverClient {
  constructor(private readonly requester: Requester) {}

  start(cluster: string, request: TakeoverRequest, idempotencyKey?: string): Promise<Execution> {
    return this.requester.start('POST', pathOf(cluster, 'takeover'), request, idempotencyKey);
  }

  /** `finish` removes RKE's containers, and `undo` starts them again. `force` passes over hosts that are off. */
  end(
    cluster: string,
    how: 'finish' | 'undo',
    { force = false }: { force?: boolean } = {},
    idempotencyKey?: string,
  ): Promise<Execution> {
    const path = `${pathOf(cluster, 'takeover', how)}?force=${force}`;
    return this.requester.start('POST', path, undefined, idempotencyKey);
  }
}
