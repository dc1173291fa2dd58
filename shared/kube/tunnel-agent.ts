import { Agent } from 'node:https';
import { type Duplex, duplexPair } from 'node:stream';
import { type ConnectionOptions, connect, createSecureContext, type SecureContext } from 'node:tls';

/** Each costs a TLS handshake on both sides, so a burst of requests shares these. */
const MAX_TUNNELS = 8;

/** Reaches the API server through SSH, so that no port but 22 has to be open, or through a site's connector. */
export class TunnelAgent extends Agent {
  private secureContext?: SecureContext;

  constructor(private readonly open: () => Promise<Duplex>) {
    super({ keepAlive: true, maxSockets: MAX_TUNNELS });
  }

  /** Answers before the tunnel is open, since Node does not count a socket that is only promised. */
  override createConnection(options: ConnectionOptions): Duplex {
    const [near, far] = duplexPair();
    this.secureContext ??= createSecureContext(options);
    const socket = connect({ ...options, secureContext: this.secureContext, socket: near });
    const fail = (error: Error): void => void socket.destroy(error);
    this.open().then((tunnel) => {
      if (socket.destroyed) return void tunnel.destroy();
      socket.once('close', () => tunnel.destroy());
      tunnel
        .on('error', fail)
        .on('close', () => far.end())
        .pipe(far)
        .pipe(tunnel);
    }, fail);
    return socket;
  }
}
