import type { Client, ParsedKey } from 'ssh2';

/** One way to log in. */
export interface Credential {
  /** Only its public half, if the agent signs. */
  key: ParsedKey;
  certificate?: string;
  /** The socket of the SSH agent that signs. */
  agent?: string;
  /** Its place in the spec's `ssh_client.identities`, and its name there. */
  identity?: number;
  name?: string;
}

export interface Target {
  /** How errors name the host. */
  label: string;
  address: string;
  port: number;
  user: string;
  /** In the order in which they are offered. */
  credentials: Credential[];
  /** Sentences on the keys that could not be offered. */
  untried: string[];
  /** The key that it must show. Absent on first contact. */
  hostKey?: string;
  /** On first contact it must show one of these fingerprints. Absent if any key will do. */
  knownKeys?: string[];
  revokedKeys?: string[];
  /** Many steps log in to it at once. */
  isShared?: boolean;
}

export interface Dialled {
  client: Client;
  hostKey: string;
  /** Of the credential that it accepted. */
  identity?: number;
}

/** The same for targets that log in to the same host in the same way. */
export function loginOf({ label, address, port, user, hostKey, credentials }: Target): string {
  const keys = credentials.map(
    ({ key, certificate }) => certificate ?? key.getPublicSSH().toString('base64'),
  );
  return JSON.stringify([label, address, port, user, hostKey, keys]);
}
