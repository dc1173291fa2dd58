import { randomUUID } from 'node:crypto';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { messageOf } from '../../../shared/base/errors.ts';
import type { Engine } from './engine.ts';
import { ApiError } from './errors.ts';
import { MAX_PAYLOAD_BYTES } from './limits.ts';
import { OPERATIONS } from './operations.ts';

// Escaping can make an input six times as long.
const MAX_REQUEST_BYTES = 8 * MAX_PAYLOAD_BYTES;

/**
 * A server, not yet listening, that answers `@aws-sdk/client-sfn`.
 * It checks no signature, so give it only a socket that its owner alone can open. `explain` may turn a failure
 * into an `ApiError`, which the client does not retry.
 */
export function createEndpoint(engine: Engine, explain = (error: unknown): unknown => error): Server {
  return createServer((request, response) => {
    answer(engine, request).then(
      (result) => send(response, 200, result),
      (failure: unknown) => {
        const error = explain(failure);
        if (error instanceof ApiError) send(response, 400, { __type: error.name, message: error.message });
        else send(response, 500, { __type: 'InternalFailure', message: messageOf(error) });
      },
    );
  });
}

async function answer(engine: Engine, request: IncomingMessage): Promise<object> {
  const body = await readJson(request);
  const name = String(request.headers['x-amz-target']).replace(/^AWSStepFunctions\./, '');
  const operation = Object.hasOwn(OPERATIONS, name) ? OPERATIONS[name] : undefined;
  if (!operation)
    throw new ApiError('UnknownOperationException', `The embedded engine does not serve ${name}.`);
  return operation(engine, body);
}

async function readJson(request: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  // Read to the end regardless: a client that is cut off sees a reset instead of the reason.
  for await (const chunk of request as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes <= MAX_REQUEST_BYTES) chunks.push(chunk);
  }
  if (bytes > MAX_REQUEST_BYTES) throw new ApiError('ValidationException', 'The request is too large.');
  try {
    return JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    throw new ApiError('SerializationException', 'The request is not JSON.');
  }
}

function send(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, {
    'content-type': 'application/x-amz-json-1.0',
    'x-amzn-requestid': randomUUID(),
  });
  response.end(JSON.stringify(body));
}
