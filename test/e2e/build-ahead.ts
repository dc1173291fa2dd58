// On a cold machine, compiling beside a lab would starve both, and outlast the time that a test's setup has.
import { ensureKubernetes } from '../../infra/lab/cache.ts';
import { CURRENT_KUBERNETES_VERSION, ensureCurrent } from '../../infra/lab/current.ts';
import { fluxPrograms, fluxSkipReason } from '../support/flux/programs.ts';

export async function setup(): Promise<void> {
  if (!process.env.CI) return;
  await ensureKubernetes(CURRENT_KUBERNETES_VERSION, console.error);
  await ensureCurrent(CURRENT_KUBERNETES_VERSION, console.error);
  if (!fluxSkipReason()) await fluxPrograms();
}
