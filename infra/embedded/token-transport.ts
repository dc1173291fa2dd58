import { createHash, type X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { isIP } from 'node:net';
import { text } from 'node:stream/consumers';
import { connect, type TLSSocket } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { messageOf } from '../../shared/base/errors.ts';
import { splitToken } from '../../shared/contract/access.ts';
import type { ApiRequest, Transport } from '../../shared/contract/client.ts';
import { tunnelTo } from '../proxy.ts';
import { NoAnswer, withRetries } from '../retries.ts';

/** Of silence. It is longer than a home holds back the answer about a running execution. */
const TIMEOUT_MS = 60_000;

export function keyDigestOf({ publicKey }: X509Certificate): string {
  return createHash('sha256')
    .update(publicKey.export({ type: 'spki', format: 'der' }))
    .digest('base64url');
}

function unanswered(error: unknown): never {
  throw new NoAnswer(messageOf(error));
}

/** Nothing is sent until the server has shown the key that the token names, or a certificate that this machine trusts. */
export async function connectTo(
  base: URL,
  homeKey: string | undefined,
  setting = 'KEELSON_URL',
): Promise<TLSSocket> {
  const host = urlToHttpOptions(base).hostname ?? '';
  const servername = isIP(host) ? undefined : host;
  const tunnel = await tunnelTo(base).catch(unanswered);
  const socket = connect({
    socket: tunnel,
    host,
    port: Number(base.port || 443),
    servername,
    rejectUnauthorized: false,
  });
  socket.setNoDelay().setTimeout(TIMEOUT_MS, () => socket.destroy(new Error('it was silent for a minute')));
  await once(socket, 'secureConnect').catch(unanswered);
  const certificate = socket.getPeerX509Certificate();
  if (socket.authorized || (certificate && keyDigestOf(certificate) === homeKey)) return socket;
  socket.destroy();
  throw new Error(
    `${base.origin} is not the home that made this token, and has no certificate that this machine trusts (${socket.authorizationError}). The token was not sent. Check ${setting}, or name your CA in NODE_EXTRA_CA_CERTS.`,
  );
}

async function exchange(socket: TLSSocket, { body, ...options }: ApiRequest): ReturnType<Transport> {
  const sent = request({ ...options, createConnection: () => socket }).end(body);
  // A refusal may come, and the connection end, while the body is still being sent.
  sent.on('error', () => {});
  const [response] = (await once(sent, 'response')) as [IncomingMessage];
  return { status: response.statusCode ?? 500, body: await text(response) };
}

/** Carries requests to an embedded home that `keelson serve --listen` shares. It repeats those that are safe to repeat. */
export function tokenTransport(url: string, token: string): Transport {
  const base = URL.canParse(url) ? new URL(url) : undefined;
  if (base?.protocol !== 'https:' || base.username || base.password)
    throw new Error("A shared home's URL has the form https://HOST:PORT. Check KEELSON_URL.");
  if (/\.execute-api\..*\.amazonaws\.com(\.cn)?$/.test(base.hostname))
    throw new Error(
      'A home on AWS takes IAM credentials, and no token. Unset KEELSON_TOKEN and KEELSON_TOKEN_FILE.',
    );
  const homeKey = splitToken(token)?.homeKey;
  if (!homeKey)
    throw new Error(
      "The token is not whole. It is one line from 'keelson token create', which starts with keelson-token1.",
    );

  const prefix = base.pathname.replace(/\/+$/, '');
  const send: Transport = async ({ path, headers, ...rest }) => {
    const socket = await connectTo(base, homeKey);
    const signed = { ...headers, host: base.host, authorization: `Bearer ${token}` };
    return exchange(socket, { ...rest, path: prefix + path, headers: signed })
      .catch(unanswered)
      .finally(() => socket.destroy());
  };
  // This home throttles only a caller who asks too much or has a wrong token, and waiting mends neither.
  return withRetries(base.origin, send, { patienceMs: 0 });
}
