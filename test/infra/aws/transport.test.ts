import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { awsTransport, regionIn } from '../../../infra/aws/transport.ts';
import type { ApiRequest } from '../../../shared/contract/client.ts';
import { signerOf } from '../../support/aws/gateway.ts';

const LIST: ApiRequest = { method: 'GET', path: '/v1/clusters?after=12%3A00+%23*&limit=5', headers: {} };
const APPLY: ApiRequest = {
  method: 'PUT',
  path: '/v1/clusters/edge',
  headers: { 'idempotency-key': 'once', 'content-type': 'application/json' },
  body: '{"spec":"é"}',
};
const IMPORT: ApiRequest = { method: 'POST', path: '/v1/clusters/edge/import', headers: {}, body: '{}' };

let script: (number | 'drop' | 'throttle')[] = [];
let received: { url?: string; signer?: string; key?: unknown }[] = [];
let url: string;

const server = createServer(async (request, response) => {
  const signer = signerOf(request, await text(request));
  received.push({ url: request.url, signer, key: request.headers['idempotency-key'] });
  const next = script.shift() ?? 200;
  if (next === 'drop') response.destroy();
  else if (next === 'throttle')
    response.writeHead(500).end('{"error":{"code":"Unavailable","message":"Internal server error"}}');
  else response.writeHead(next, { location: '/elsewhere' }).end('{}');
});

async function send(request: ApiRequest, ...answers: typeof script): Promise<number> {
  script = answers;
  received = [];
  return (await awsTransport(url)(request)).status;
}

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/api/`;
});
afterAll(() => void server.close());

describe('the AWS transport', () => {
  it.for([LIST, APPLY])("signs $method with the environment's credentials and region", async (request) => {
    await send(request);

    expect(received).toMatchObject([{ url: `/api${request.path}`, signer: 'testing' }]);
  });

  it('repeats a write under the same idempotency key', async () => {
    expect(await send(APPLY, 'drop', 504, 202)).toBe(202);
    expect(received.map(({ key }) => key)).toEqual(['once', 'once', 'once']);
  });

  it('repeats a write that has no key only if it was throttled', async () => {
    expect(await send(IMPORT, 429, 504, 202)).toBe(504);
    await expect(send(IMPORT, 'drop', 202)).rejects.toThrow('did not answer');
    expect(received).toHaveLength(1);
  });

  it.for([307, 403, 409, 503])('takes %i for the answer', async (status) => {
    expect(await send(APPLY, status, 202)).toBe(status);
  });

  it('goes on repeating any request for as long as Lambda throttles the API, and says so once', async () => {
    const onBusy = vi.fn();
    script = [...Array(5).fill('throttle'), 202];

    expect((await awsTransport(url, { onBusy })(IMPORT)).status).toBe(202);
    expect(onBusy).toHaveBeenCalledOnce();
    expect(await send(IMPORT, 500, 202)).toBe(500);
  });

  it('stops repeating a throttled request once its patience is over', async () => {
    script = Array(6).fill(429);

    expect((await awsTransport(url, { patienceMs: 0 })(LIST)).status).toBe(429);
    expect(script).toHaveLength(1);
  });

  it('gives up after five attempts', async () => {
    expect(await send(LIST, 502, 502, 502, 502, 502, 200)).toBe(502);
  });

  it.for(['http://keelson.invalid/api', 'keelson.invalid'])(
    'refuses %s before it sends anything',
    (given) => {
      expect(() => awsTransport(given)).toThrow('is not an https URL');
    },
  );

  it.for([
    ['abc.execute-api.eu-west-1.amazonaws.com', 'eu-west-1'],
    ['abc-vpce-0a1b.execute-api.us-gov-west-1.amazonaws.com', 'us-gov-west-1'],
    ['abc.execute-api.cn-north-1.amazonaws.com.cn', 'cn-north-1'],
    ['keelson.example.com', undefined],
  ] as const)('finds the region of %s', ([hostname, region]) => {
    expect(regionIn(hostname)).toBe(region);
  });
});
