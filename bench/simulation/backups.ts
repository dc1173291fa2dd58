// A simulated host's folder of backups. The files have the real frame and HMAC, around bytes that are no snapshot.
import { createHmac, randomBytes } from 'node:crypto';

const SNAPSHOT_BYTES = 1000;

export interface BackupKeys {
  sealed: string;
  /** In hexadecimal. */
  mac: string;
}

export class SimulatedBackups {
  /** Oldest first. */
  private readonly files = new Map<string, { savedAt: string; content: Buffer }>();
  private lastKeys?: BackupKeys;

  constructor(private readonly host: string) {}

  /** With no name it is the timer's, and with no keys it is under the last ones. */
  save(name = `${new Date().toISOString()}_${this.host}`, keys = this.lastKeys): string {
    if (!keys) throw new Error(`${this.host} has no keys for a backup.`);
    this.lastKeys = keys;
    const body = Buffer.concat([
      Buffer.from(`keelson-backup 1\n${keys.sealed}\n`),
      randomBytes(SNAPSHOT_BYTES),
    ]);
    const mac = createHmac('sha256', Buffer.from(keys.mac, 'hex')).update(body).digest('hex');
    this.files.delete(name);
    this.files.set(name, {
      savedAt: new Date().toISOString(),
      content: Buffer.concat([body, Buffer.from(mac)]),
    });
    return name;
  }

  listing(): string[] {
    return [...this.files].map(
      ([name, { savedAt, content }]) => `${savedAt} ${content.length} ${name}.backup`,
    );
  }

  /** Each file fits into one part. */
  part(name: string): string {
    return this.files.get(name)?.content.toString('base64') ?? '';
  }
}
