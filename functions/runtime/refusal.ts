import type { ContentfulStatusCode } from 'hono/utils/http-status';
import type { ApiErrorBody } from '../../shared/contract/requests.ts';

/** An answer other than success, in the API's one error format. */
export class Refusal extends Error {
  override name = 'Refusal';

  constructor(
    readonly status: ContentfulStatusCode,
    readonly code: string,
    message: string,
    readonly problems?: ApiErrorBody['error']['problems'],
  ) {
    super(message);
  }
}
