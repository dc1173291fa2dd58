// Stands in for a WebSocket API in API Gateway, and is as unkind as its documentation allows.

import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { RateLimiterMemory } from 'rate-limiter-flexible';
import { WebSocketServer } from 'ws';
import { signerOf } from './gateway.ts';
import { isAllowed } from './iam.ts';
import { arn } from './template.ts';

/** A client of `ws` sends each message as one frame. */
const FRAME_BYTES = 32 * 1024;
const IDLE_MS = 10 * 60_000;
const LIFETIME_MS = 2 * 60 * 60_000;
const INTEGRATION_MS = 29_000;
/** All that a new account has. */
const CONCURRENCY = 10;
const MAX_DELAY_MS = 8;

export class RelayFront {
  /** `violations` are what API Gateway would have ended a connection for. */
  counts = { connects: 0, received: 0, posted: 0, throttled: 0, overtaken: 0, violations: 0, functionMs: 0 };
  sockets = new Map();
  running = 0;
  verdicts = new Map();
  server = createServer((request, response) => this.manage(request, response));

  constructor(template, invoke) {
    this.template = template;
    this.invoke = invoke;
    this.stage = template.only('AWS::ApiGatewayV2::Stage').Properties;
    this.limiters = {
      $connect: new RateLimiterMemory({
        points: this.stage.RouteSettings.$connect.ThrottlingRateLimit,
        duration: 1,
      }),
      $default: new RateLimiterMemory({
        points: this.stage.DefaultRouteSettings.ThrottlingRateLimit,
        duration: 1,
      }),
    };
  }

  static async open(template, invoke) {
    const relay = new RelayFront(template, invoke);
    relay.server.on('upgrade', (...args) => relay.upgrade(...args));
    await once(relay.server.listen(0, '127.0.0.1'), 'listening');
    return relay;
  }

  get url() {
    return `http://127.0.0.1:${this.server.address().port}/${this.stage.StageName}`;
  }

  /** As at the end of their two hours, and with no `$disconnect`, which AWS does not promise. */
  expireAll() {
    for (const socket of this.sockets.values()) Object.assign(socket, { isUnheard: true }).close(1001);
  }

  close() {
    for (const socket of this.sockets.values()) Object.assign(socket, { isUnheard: true }).terminate();
    this.server.close().closeAllConnections();
  }

  async route(routeKey, eventType, connectionId, more) {
    const { Target } = this.template
      .all('AWS::ApiGatewayV2::Route')
      .find(({ Properties }) => Properties.RouteKey === routeKey).Properties;
    const integration = this.template
      .all('AWS::ApiGatewayV2::Integration')
      .find(({ ref }) => Target === `integrations/${ref}`);
    const isWithin = await (this.limiters[routeKey] ?? this.limiters.$default).consume('all').then(
      () => true,
      () => false,
    );
    if (!isWithin || this.running >= CONCURRENCY) {
      this.counts.throttled++;
      return { statusCode: isWithin ? 500 : 429 };
    }
    this.running++;
    const started = performance.now();
    const event = { requestContext: { routeKey, eventType, connectionId }, isBase64Encoded: false, ...more };
    const answer = this.invoke(this.template.functionAt(integration.Properties.IntegrationUri), event).catch(
      () => ({ statusCode: 502 }),
    );
    return Promise.race([answer, sleep(INTEGRATION_MS, { statusCode: 504 }, { ref: false })]).finally(() => {
      this.running--;
      this.counts.functionMs += performance.now() - started;
    });
  }

  async upgrade(request, stream, head) {
    stream.on('error', () => {});
    const id = `${randomBytes(11).toString('base64url')}=`;
    const headers = Object.fromEntries(
      request.rawHeaders.flatMap((name, index, all) => (index % 2 ? [] : [[name, all[index + 1]]])),
    );
    this.counts.connects++;
    const { statusCode } =
      request.url === `/${this.stage.StageName}`
        ? await this.route('$connect', 'CONNECT', id, { headers })
        : { statusCode: 403 };
    if (statusCode !== 200) return stream.end(`HTTP/1.1 ${statusCode} Refused\r\ncontent-length: 0\r\n\r\n`);

    new WebSocketServer({ noServer: true, maxPayload: FRAME_BYTES }).handleUpgrade(
      request,
      stream,
      head,
      (socket) => {
        const [idle, old] = [IDLE_MS, LIFETIME_MS].map((ms) =>
          setTimeout(() => socket.close(1001), ms).unref(),
        );
        let [sent, routed] = [0, 0];
        this.sockets.set(id, Object.assign(socket, { idle }));
        socket.on('error', () => this.counts.violations++);
        socket.on('message', async (data, isBinary) => {
          if (isBinary) return socket.close(1003, String(++this.counts.violations));
          idle.refresh();
          this.counts.received++;
          const place = ++sent;
          await sleep(Math.random() * MAX_DELAY_MS);
          if (place < routed) this.counts.overtaken++;
          routed = Math.max(routed, place);
          const { statusCode } = await this.route('$default', 'MESSAGE', id, { body: data.toString() });
          if (statusCode !== 200)
            socket.send(JSON.stringify({ message: 'Internal server error', connectionId: id }));
        });
        socket.on('close', () => {
          clearTimeout(idle);
          clearTimeout(old);
          this.sockets.delete(id);
          if (!socket.isUnheard) this.route('$disconnect', 'DISCONNECT', id);
        });
      },
    );
  }

  async manage(request, response) {
    const { method, url } = request;
    const body = await text(request);
    const refuse = (status, type) => response.writeHead(status, { 'x-amzn-errortype': type }).end('{}');
    const caller = signerOf(request, body);
    const [, stage, part, id] = url.split('/').map(decodeURIComponent);
    const resource = arn(
      'execute-api',
      `${this.template.only('AWS::ApiGatewayV2::Api').ref}/${stage}/${method}/${part}/{connectionId}`,
    );
    const key = `${caller} ${resource}`;
    if (caller && !this.verdicts.has(key))
      this.verdicts.set(
        key,
        isAllowed(this.template, this.template.statementsOf(caller), {
          action: 'execute-api:ManageConnections',
          resource,
        }),
      );
    if (!(await this.verdicts.get(key))) return refuse(403, 'ForbiddenException');
    if (Buffer.byteLength(body) > FRAME_BYTES)
      return refuse(413, `PayloadTooLargeException:${++this.counts.violations}`);
    const socket = this.sockets.get(id);
    if (!socket) return refuse(410, 'GoneException');
    if (method === 'DELETE') socket.close(1000);
    else socket.send(body, () => this.counts.posted++);
    socket.idle.refresh();
    response.writeHead(method === 'DELETE' ? 204 : 200).end();
  }
}
