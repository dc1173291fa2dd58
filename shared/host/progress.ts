import { call } from '../base/shell.ts';
import type { Session } from '../ssh/session.ts';
import progressScript from './scripts/progress.sh?raw';

const SAMPLE_SECONDS = 5;

/** Whether the kubelet is hard at work or is pulling an image, as against waiting for what will not come. */
export async function isKubeletBusy(session: Session): Promise<boolean> {
  const sample = call('is_progressing', 'kubelet', SAMPLE_SECONDS);
  const script = [progressScript, 'effort=0 images=', sample, call('sleep', SAMPLE_SECONDS), sample];
  return (await session.run(script.join('\n'))).code === 0;
}
