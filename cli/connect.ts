// Loads what it needs on demand, so that a file of commands can import it and --help stay quick.

import type { Intent } from '../infra/embedded/launcher.ts';
import type { KeelsonClient, Transport } from '../shared/contract/client.ts';
import { counted } from '../shared/contract/counted.ts';
import { tell } from './terminal/output.ts';
import { readInput } from './terminal/read-input.ts';

function readToken(): string | undefined {
  const { KEELSON_TOKEN: token, KEELSON_TOKEN_FILE: path } = process.env;
  if (token && path) throw new Error('Set KEELSON_TOKEN or KEELSON_TOKEN_FILE, not both.');
  return (path ? readInput(path) : token || undefined)?.trim();
}

/** What tells this home, and this caller there, from any other. It holds the token. */
export function connectionSettings(): unknown[] {
  const { KEELSON_URL, KEELSON_HOME, AWS_PROFILE, AWS_ACCESS_KEY_ID } = process.env;
  return [KEELSON_URL, KEELSON_HOME, AWS_PROFILE, AWS_ACCESS_KEY_ID, readToken()];
}

/** Undefined for a home on this machine. */
export function remoteHome(): 'a shared home' | 'a home on AWS' | undefined {
  const { KEELSON_URL, KEELSON_TOKEN, KEELSON_TOKEN_FILE } = process.env;
  if (!KEELSON_URL) return undefined;
  return KEELSON_TOKEN || KEELSON_TOKEN_FILE ? 'a shared home' : 'a home on AWS';
}

/** To the home at KEELSON_URL, or else to the embedded home. */
export async function openTransport(intent: Intent = {}): Promise<Transport> {
  const url = process.env.KEELSON_URL;
  const token = readToken();
  if (token !== undefined && !url)
    throw new Error(
      "A token is set, and KEELSON_URL is not. Set that to the shared home's address, or unset the token.",
    );
  if (url && token !== undefined)
    return (await import('../infra/embedded/token-transport.ts')).tokenTransport(url, token);
  const onBusy = (): void =>
    tell('The home is not taking requests, as when Lambda throttles it. Trying again for up to 16 minutes.');
  if (url) return (await import('../infra/aws/transport.ts')).awsTransport(url, { onBusy });
  const { attachEngine, socketTransport } = await import('../infra/embedded/launcher.ts');
  const home = (await import('../infra/embedded/home.ts')).currentHome();
  const { resumed, dormant } = await attachEngine(home, intent);
  if (resumed > 0) tell(`Resuming ${counted(resumed, 'interrupted execution')} of ${intent.resumes}.`);
  if (dormant > 0) {
    tell(
      `${counted(dormant, 'interrupted execution')} will resume with ${dormant === 1 ? 'its' : 'their'} cluster's next 'keelson up', or with 'keelson serve'. 'keelson cancel' drops one.`,
    );
  }
  return socketTransport(home);
}

export async function connect(intent: Intent = {}): Promise<KeelsonClient> {
  const { KeelsonClient } = await import('../shared/contract/client.ts');
  return new KeelsonClient(await openTransport(intent));
}
