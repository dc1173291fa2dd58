// Built on node:http, because loading fetch alone would break the memory budget.
import type { ClientRequest } from 'node:http';

export interface Answer {
  status: number;
  /** Undefined unless the body is JSON. */
  body: unknown;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Sends the request and reads its answer. A body longer than `maxBytes` is dropped. */
export function answerTo(request: ClientRequest, maxBytes: number, payload?: string): Promise<Answer> {
  return new Promise((resolve, reject) => {
    request.on('error', reject).on('response', (response) => {
      const status = response.statusCode ?? 0;
      const chunks: Buffer[] = [];
      let size = 0;
      response.on('error', reject).on('data', (chunk: Buffer) => {
        chunks.push(chunk);
        size += chunk.length;
        if (size <= maxBytes) return;
        resolve({ status, body: undefined });
        request.destroy();
      });
      response.on('end', () =>
        resolve({ status, body: parseJson(Buffer.concat(chunks.splice(0)).toString()) }),
      );
    });
    request.end(payload);
  });
}

export function reasonOf(cause: unknown): string {
  // A name with several addresses fails once for each, under an empty message.
  if (cause instanceof AggregateError) return cause.errors.map(reasonOf).join('; ');
  const { name, message } = cause as Error;
  return name === 'AbortError' ? 'no answer in time' : message.trim();
}
