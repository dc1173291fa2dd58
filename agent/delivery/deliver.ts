import { once } from 'node:events';
import { request } from 'node:https';
import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls, type TLSSocket } from 'node:tls';
import { bypassesProxy } from '../../shared/base/proxy/no-proxy.ts';
import { openTunnel, parseProxy } from '../../shared/base/proxy/tunnel.ts';
import { hostOf, portOf } from '../../shared/base/proxy/url.ts';
import type { DeliveryFailure, Heartbeat } from '../../shared/contract/heartbeat.ts';
import { type Answer, answerTo } from '../http.ts';
import { asMessage } from '../limits.ts';
import type { Settings } from '../settings.ts';
import { type Credential, readCredential } from './credential.ts';
import { failureOfAnswer, failureOfError, type Stage } from './failure.ts';

/** Longer than a resolver takes to give up, so that dead DNS is reported as such. */
export const DELIVERY_TIMEOUT_MS = 30_000;
const MAX_ANSWER_BYTES = 16 * 1024;

function post(
  socket: TLSSocket,
  url: URL,
  { token, apiKey }: Credential,
  heartbeat: Heartbeat,
  signal: AbortSignal,
): Promise<Answer> {
  const headers = {
    host: url.host,
    authorization: `Bearer ${token}`,
    ...(apiKey && { 'x-api-key': apiKey }),
    'content-type': 'application/json',
    'user-agent': `keelson-agent/${heartbeat.agentVersion}`,
  };
  const outgoing = request(url, { method: 'POST', headers, createConnection: () => socket, signal });
  return answerTo(outgoing, MAX_ANSWER_BYTES, JSON.stringify(heartbeat));
}

function withoutSecrets({ failure, detail }: DeliveryFailure, secrets: string[]): DeliveryFailure {
  const masked = secrets
    .filter(Boolean)
    .reduce((text, secret) => text.replaceAll(secret, '********'), detail);
  return { failure, detail: asMessage(masked) };
}

/** Sends one heartbeat over a connection of its own, made in stages so that a failure can be told by its stage. */
export async function deliver(
  heartbeat: Heartbeat,
  settings: Settings,
): Promise<DeliveryFailure | undefined> {
  const url = settings.heartbeatUrl;
  const host = hostOf(url);
  const deadline = new AbortController();
  const { signal } = deadline;
  const timer = setTimeout(() => deadline.abort(), DELIVERY_TIMEOUT_MS);
  const secrets: string[] = [];
  let stage: Stage = 'credential';
  let socket: Socket | undefined;
  let secured: TLSSocket | undefined;
  let failure: DeliveryFailure | undefined;
  try {
    const credential = readCredential(settings.credentialDirectory);
    secrets.push(credential.token);

    if (settings.proxy && !bypassesProxy(url, settings.noProxy)) {
      stage = 'proxy';
      const proxy = parseProxy(settings.proxy);
      secrets.push(proxy.password, proxy.url.password);
      socket = await openTunnel(proxy, url, signal);
    } else {
      stage = 'connect';
      socket = connect({ host, port: portOf(url) });
      await once(socket, 'connect', { signal });
    }

    stage = 'handshake';
    const servername = isIP(host) ? undefined : host;
    secured = connectTls({ socket, host, servername, rejectUnauthorized: true, ...credential.trust });
    await once(secured, 'secureConnect', { signal });

    stage = 'request';
    failure = failureOfAnswer(await post(secured, url, credential, heartbeat, signal));
  } catch (cause) {
    failure = failureOfError(cause, stage);
  } finally {
    clearTimeout(timer);
    for (const each of [secured, socket]) each?.on('error', () => {}).destroy();
  }
  return failure && withoutSecrets(failure, secrets);
}
