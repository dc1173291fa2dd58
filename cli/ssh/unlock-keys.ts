// Keys that are encrypted and have no passphrase in the spec.

import { keysInAgent } from '../../shared/ssh/agent.ts';
import { fingerprintOf, formatHostKey } from '../../shared/ssh/host-key.ts';
import { checkKey, ENCRYPTED } from '../../shared/validate/resolved.ts';
import { askInPrivate } from '../terminal/output.ts';

/** `agentKey` is the key's fingerprint, if the agent was seen to hold it. */
export type Unlocked = { passphrase: string } | { agentKey: string | undefined };

export interface LockedKey {
  name: string;
  /** The text of the `.pub` file beside it. */
  publicKey?: string;
  /** The spec says to use the agent. */
  isAgentAsked?: boolean;
  mayAsk: boolean;
}

export interface Keyring {
  /** Undefined for a key that is usable as it is, or that nobody has unlocked. */
  unlock(privateKey: string, about: LockedKey): Unlocked | undefined;
}

async function publicKeysInAgent(): Promise<Buffer[]> {
  const socket = process.env.SSH_AUTH_SOCK;
  const held = socket ? await keysInAgent(socket).catch(() => []) : [];
  return held.map((key) => key.getPublicSSH());
}

/** OpenSSH's format leaves the public half unencrypted. The older one does not. */
function fingerprintAmong(held: Buffer[], privateKey: string, publicKey = ''): string | undefined {
  const body = privateKey.includes('OPENSSH PRIVATE KEY')
    ? privateKey.replace(/-----[^-]+-----/g, '')
    : (publicKey.split(' ')[1] ?? '');
  const key = held.find((each) => Buffer.from(body, 'base64').includes(each));
  return key && fingerprintOf(formatHostKey(key));
}

/** Notes the keys that a first reading of a spec cannot use, so that a second can. */
export class Unlocker implements Keyring {
  private readonly locked = new Map<string, LockedKey>();
  private readonly answers = new Map<string, Unlocked>();

  readonly unlock: Keyring['unlock'] = (privateKey, about) => {
    if (checkKey({ privateKey }) === ENCRYPTED && !this.locked.get(privateKey)?.mayAsk)
      this.locked.set(privateKey, about);
    return this.answers.get(privateKey);
  };

  /** False if that gave nothing. Otherwise the next reading shows which keys are still needed. */
  async askAgent(): Promise<boolean> {
    const isEmbedded = !process.env.KEELSON_URL;
    const held = isEmbedded && this.locked.size > 0 ? await publicKeysInAgent() : [];
    for (const [privateKey, { publicKey, isAgentAsked }] of this.locked) {
      const agentKey = fingerprintAmong(held, privateKey, publicKey);
      if (agentKey || (isEmbedded && isAgentAsked)) this.answers.set(privateKey, { agentKey });
    }
    if (this.answers.size > 0) this.locked.clear();
    return this.answers.size > 0;
  }

  /** Asks the user for the keys that are still needed, once each. False if that gave nothing. */
  async askUser(): Promise<boolean> {
    const known = this.answers.size;
    for (const [privateKey, { name, mayAsk }] of process.stdin.isTTY ? this.locked : []) {
      if (!mayAsk || this.answers.has(privateKey)) continue;
      const passphrase = await askInPrivate(`Passphrase of ${name}, which the home will keep encrypted: `);
      if (passphrase) this.answers.set(privateKey, { passphrase });
    }
    return this.answers.size > known;
  }
}
