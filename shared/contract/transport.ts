import type { z } from 'zod';
import { type ApiErrorBody, apiErrorSchema } from './requests.ts';

export interface ApiRequest {
  method: string;
  /** Starts with `/v1/`, and includes the query. */
  path: string;
  headers: Record<string, string>;
  body?: string;
}

/** Carries a request to a home, and authenticates it. */
export type Transport = (request: ApiRequest) => Promise<{ status: number; body: string }>;

export class ApiError extends Error {
  override name = 'ApiError';
  readonly code: string;

  constructor(
    readonly status: number,
    { code, message, problems = [] }: ApiErrorBody['error'],
  ) {
    super([message, ...problems.map((problem) => `  ${problem.path}: ${problem.message}`)].join('\n'));
    this.code = code;
  }
}

/** For `catch`, where the API's answer that there is no such thing is no failure. */
export function unlessMissing(error: unknown): undefined {
  if (error instanceof ApiError && error.status === 404) return undefined;
  throw error;
}

function errorOf(status: number, body: string): ApiError {
  try {
    return new ApiError(status, apiErrorSchema.parse(JSON.parse(body)).error);
  } catch {
    // Something in front of the API answered, such as a proxy.
    return new ApiError(status, { code: 'Unexpected', message: `HTTP ${status}: ${body.slice(0, 300)}` });
  }
}

/** Sends a request, and parses its answer. */
export async function send<Result>(
  transport: Transport,
  schema: z.ZodType<Result>,
  {
    method,
    path,
    headers = {},
    body,
  }: { method: string; path: string; headers?: ApiRequest['headers']; body?: unknown },
): Promise<Result> {
  const response = await transport(
    body === undefined
      ? { method, path, headers }
      : {
          method,
          path,
          headers: { ...headers, 'content-type': 'application/json' },
          body: JSON.stringify(body),
        },
  );
  if (response.status >= 300) throw errorOf(response.status, response.body);
  return schema.parse(JSON.parse(response.body));
}
