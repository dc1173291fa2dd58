import { once } from 'node:events';
import { Agent, type RequestOptions } from 'node:https';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { connect } from 'node:tls';
import { bypassesProxy } from '../shared/base/proxy/no-proxy.ts';
import { openTunnel, parseProxy } from '../shared/base/proxy/tunnel.ts';

const TUNNEL_TIMEOUT_MS = 30_000;
const LOOPBACK = 'localhost,127.0.0.0/8,::1';

/** A connection to `target` through the proxy that the environment names. Undefined if it is to be dialled directly. */
export async function tunnelTo(target: URL): Promise<Socket | undefined> {
  const { https_proxy, HTTPS_PROXY, no_proxy, NO_PROXY } = process.env;
  const proxy = https_proxy || HTTPS_PROXY;
  if (!proxy || bypassesProxy(target, `${LOOPBACK},${no_proxy || NO_PROXY || ''}`)) return undefined;
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), TUNNEL_TIMEOUT_MS);
  return openTunnel(parseProxy(proxy), target, deadline.signal).finally(() => clearTimeout(timer));
}

/** For clients that take an agent. Node 20 has none that honours `HTTPS_PROXY`. */
export class ProxiedAgent extends Agent {
  override createConnection(
    { host, port, servername }: RequestOptions,
    done?: (error: Error | null, socket: Duplex) => void,
  ): undefined {
    const open = async (): Promise<Duplex> => {
      const socket = await tunnelTo(new URL(`https://${host?.includes(':') ? `[${host}]` : host}:${port}`));
      const secured = connect({ socket, host: host ?? undefined, port: Number(port), servername });
      await once(secured, 'secureConnect');
      return secured;
    };
    open().then(
      (socket) => done?.(null, socket),
      (error: Error) => done?.(error, undefined as never),
    );
  }
}
