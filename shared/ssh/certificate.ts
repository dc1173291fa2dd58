// Logs in with an OpenSSH certificate. ssh2 cannot: it names a signature like the key, and sshd then refuses it.
import type { Client, ParsedKey } from 'ssh2';
import wire from 'ssh2/lib/protocol/utils.js';

const USERAUTH_REQUEST = 50;

/** The parts of ssh2's protocol object that this relies on. The package's version is pinned. */
interface Protocol {
  authPK(user: string, key: ParsedKey, ...rest: unknown[]): void;
  _authsQueue: string[];
  _kex: { sessionID: Buffer };
  _packetRW: { write: { allocStart: number; alloc(size: number): Buffer; finalize(packet: Buffer): Buffer } };
}

function encoded(...values: (string | Buffer)[]): Buffer {
  return Buffer.concat(
    values.flatMap((value) => {
      const length = Buffer.alloc(4);
      length.writeUInt32BE(Buffer.byteLength(value));
      return [length, Buffer.from(value)];
    }),
  );
}

function blobOf(certificate: string): Buffer {
  return Buffer.from(certificate.split(' ')[1] ?? '', 'base64');
}

export function certifies(certificate: string, key: ParsedKey): boolean {
  return blobOf(certificate).includes(key.getPublicSSH().subarray(encoded(key.type).length));
}

/** RFC 4252, section 7. It is signed at once, without first asking whether the server would take it. */
function signedRequest({ _kex }: Protocol, user: string, key: ParsedKey, certificate: string): Buffer {
  const isRsa = key.type === 'ssh-rsa';
  const algorithm = isRsa ? 'rsa-sha2-256' : key.type;
  const request = Buffer.concat([
    Buffer.of(USERAUTH_REQUEST),
    encoded(user, 'ssh-connection', 'publickey'),
    Buffer.of(1),
    encoded(`${algorithm}-cert-v01@openssh.com`, blobOf(certificate)),
  ]);
  const signature = key.sign(Buffer.concat([encoded(_kex.sessionID), request]), isRsa ? 'sha256' : undefined);
  return Buffer.concat([request, encoded(encoded(algorithm, wire.convertSignature(signature, key.type)))]);
}

/** Call it after `connect`. The client's next try with a key then sends the certificate. */
export function presentCertificate(client: Client, certificate: string): void {
  const protocol: Protocol = Reflect.get(client, '_protocol');
  const { authPK } = protocol;
  protocol.authPK = (user: string, key: ParsedKey): void => {
    protocol.authPK = authPK;
    const payload = signedRequest(protocol, user, key, certificate);
    const writer = protocol._packetRW.write;
    const packet = writer.alloc(payload.length);
    payload.copy(packet, writer.allocStart);
    protocol._authsQueue.push('publickey');
    wire.sendPacket(protocol, writer.finalize(packet));
  };
}
