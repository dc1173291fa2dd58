import { existsSync } from 'node:fs';
import { currentHome, currentNetwork } from '../../infra/embedded/home.ts';
import { type Network, runningEngine } from '../../infra/embedded/launcher.ts';
import { paths } from '../../infra/lab/layout.ts';
import { inLabNetwork, labNetworkId } from '../../infra/lab/network.ts';
import { tell } from '../terminal/output.ts';

/** A browser is outside the lab, and the lab's hosts are inside. So the console stays out, and its engine goes in. */
export async function networkOfHome(): Promise<Network | undefined> {
  const id = process.env.KEELSON_URL ? undefined : labNetworkId();
  if (!id) return undefined;
  const home = currentHome();
  if (id === currentNetwork()) {
    tell("Only a browser inside the lab can open this. For your own, run 'keelson lab console' outside it.");
    return undefined;
  }
  if (home.directory === paths.home || (await runningEngine(home))?.network === id)
    return { id, enter: inLabNetwork };
  if (existsSync(paths.home))
    tell("The lab's cluster is in a home of its own, which 'keelson lab console' shows.");
  return undefined;
}
