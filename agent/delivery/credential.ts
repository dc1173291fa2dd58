import { X509Certificate } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ConnectionOptions } from 'node:tls';

export interface Credential {
  token: string;
  apiKey?: string;
  trust: ConnectionOptions;
}

function trustOnly(pem: string): ConnectionOptions {
  const pinned = new X509Certificate(pem).raw;
  return {
    ca: pem,
    // The pin takes the place of the name, so that the listener may be reached by any address.
    checkServerIdentity: (_host, { raw }) =>
      raw.equals(pinned) ? undefined : new Error("The server's certificate is not the pinned one."),
  };
}

/** Read for each heartbeat, so that a rotated Secret takes effect without a restart. */
export function readCredential(directory: string): Credential {
  const pin = join(directory, 'ca.crt');
  const apiKey = join(directory, 'api-key');
  return {
    token: readFileSync(join(directory, 'token'), 'utf8').trim(),
    apiKey: existsSync(apiKey) ? readFileSync(apiKey, 'utf8').trim() : undefined,
    trust: existsSync(pin) ? trustOnly(readFileSync(pin, 'utf8')) : {},
  };
}
