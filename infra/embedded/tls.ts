// What a home's listeners for agents and for tokens share. Unlike its sockets, they are open to the network.
import { once } from 'node:events';
import { createServer, type Server } from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { createAuthority, type KeyPair, keyPairSchema } from '../../shared/pki/certificates.ts';
import { writeRegistered } from './files.ts';
import type { Home } from './home.ts';
import type { FileRegister } from './interpreter/store/files.ts';

const LIMITS = {
  handshakeTimeout: 10_000,
  headersTimeout: 10_000,
  requestTimeout: 20_000,
  connectionsCheckingInterval: 5000,
};
const MAX_CONNECTIONS = 500;

export interface TlsIdentity {
  cert: string;
  key: string;
}

async function loadIdentity(files: FileRegister, path: string): Promise<KeyPair> {
  if (!files.has(path))
    await writeRegistered(files, path, Buffer.from(JSON.stringify(await createAuthority('keelson-agents'))));
  return keyPairSchema.parse(JSON.parse(files.read(path).toString()));
}

/** The home's own certificate, which is made when it is first needed. Agents and tokens pin it. */
export function identityOf(home: Home, files: FileRegister): () => Promise<KeyPair> {
  let keyPair: Promise<KeyPair> | undefined;
  return () => {
    keyPair ??= loadIdentity(files, home.agentIdentity).catch((error: unknown) => {
      // The disk may have room by the next time.
      keyPair = undefined;
      throw error;
    });
    return keyPair;
  };
}

export function createTlsServer(identity?: TlsIdentity): Server {
  return Object.assign(createServer({ ...identity, ...LIMITS }), { maxConnections: MAX_CONNECTIONS });
}

/** `address` is `HOST:PORT`. */
export async function listenAt(server: Server, address: string): Promise<void> {
  const { hostname, port = 443 } = urlToHttpOptions(new URL(`https://${address}`));
  await once(server.listen({ host: hostname, port }), 'listening');
}
