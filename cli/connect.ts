import { currentHome } from '../infra/embedded/home.ts';
import { attachEngine, type Intent, socketTransport } from '../infra/embedded/launcher.ts';
import { KeelsonClient, type Transport } from '../shared/contract/client.ts';
import { counted } from '../shared/contract/counted.ts';
import { tell } from './output.ts';

/** To the deployment at KEELSON_URL, or else to the embedded home. */
export async function openTransport(intent: Intent = {}): Promise<Transport> {
  const url = process.env.KEELSON_URL;
  // Loaded on demand, since the credential chain would slow every embedded command.
  if (url) return (await import('../infra/aws/transport.ts')).awsTransport(url);
  const home = currentHome();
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
  return new KeelsonClient(await openTransport(intent));
}
