import type { Execution } from './execution.ts';
import type { RecoverRequest, SurveyRequest } from './recovery.ts';
import { pathOf, type Requester } from './requester.ts';

export class RecoveryClient {
  constructor(private readonly requester: Requester) {}

  /** Changes nothing. The execution's `recovery` says what it found. */
  survey(cluster: string, request: SurveyRequest, idempotencyKey?: string): Promise<Execution> {
    return this.requester.start('POST', pathOf(cluster, 'survey'), request, idempotencyKey);
  }

  start(cluster: string, request: RecoverRequest, idempotencyKey?: string): Promise<Execution> {
    return this.requester.start('POST', pathOf(cluster, 'recover'), request, idempotencyKey);
  }
}
