import { once } from 'node:events';
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { connect, isIP, type Socket } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { hostOf, portOf } from './url.ts';

const SOCKS_PORT = 1080;

export interface ProxyServer {
  url: URL;
  user: string;
  password: string;
}

export function parseProxy(text: string): ProxyServer {
  const full = text.includes('://') ? text : `http://${text}`;
  if (!/^(https?|socks5h?):/i.test(full) || !URL.canParse(full)) {
    throw new Error(
      'The proxy must be an http://, https:// or socks5:// URL. Percent-encode special characters in its password.',
    );
  }
  const url = new URL(full);
  return { url, user: percentDecode(url.username), password: percentDecode(url.password) };
}

async function httpTunnel(
  { url, user, password }: ProxyServer,
  target: URL,
  signal: AbortSignal,
): Promise<Socket> {
  const authority = `${target.hostname}:${portOf(target)}`;
  const credentials = Buffer.from(`${user}:${password}`).toString('base64');
  const host = hostOf(url);
  const request = (url.protocol === 'https:' ? httpsRequest : httpRequest)({
    method: 'CONNECT',
    host,
    port: portOf(url),
    // The default is the Host header, which here names the target.
    servername: isIP(host) ? '' : host,
    path: authority,
    headers: {
      host: authority,
      ...((user || password) && { 'proxy-authorization': `Basic ${credentials}` }),
    },
    agent: false,
    signal,
  });
  const [{ statusCode }, socket] = (await once(request.end(), 'connect')) as [IncomingMessage, Socket];
  if (statusCode === 200) return socket;
  socket.destroy();
  throw new Error(`The proxy ${url.host} answered HTTP ${statusCode} when asked for ${authority}.`);
}

async function socksTunnel(
  { url, user, password }: ProxyServer,
  target: URL,
  signal: AbortSignal,
): Promise<Socket> {
  // Few need it, and the others keep the memory.
  const { SocksClient } = (await import('socks')).default;
  const address = { host: hostOf(url), port: Number(url.port) || SOCKS_PORT };
  const socket = connect({ ...address, signal });
  await once(socket, 'connect');
  await SocksClient.createConnection({
    command: 'connect',
    proxy: { ...address, type: 5, userId: user, password },
    destination: { host: hostOf(target), port: portOf(target) },
    existing_socket: socket,
  });
  return socket;
}

/** The proxy resolves the target's name, since a cluster behind one often cannot. */
export function openTunnel(proxy: ProxyServer, target: URL, signal: AbortSignal): Promise<Socket> {
  return (proxy.url.protocol.startsWith('socks') ? socksTunnel : httpTunnel)(proxy, target, signal);
}
