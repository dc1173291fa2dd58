// Loads what it needs on demand, so that a file of commands can import it and --help stay quick.
import type { Intent } from '../infra/embedded/launcher.ts';
import type { KeelsonClient, Transport } from '../shared/contract/client.ts';
import { counted } from '../shared/contract/counted.ts';
import { tell } from './terminal/output.ts';

/** To the deployment at KEELSON_URL, or else to the embedded home. */
export async function openTransport(intent: Intent = {}): Promise<Transport> {
  const url = process.env.KEELSON_URL;
  if (url) return (await import('../infra/aws/transport.ts')).awsTransport(url);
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
