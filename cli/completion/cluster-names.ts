import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { currentHome } from '../../infra/embedded/home.ts';
import { socketTransport } from '../../infra/embedded/launcher.ts';
import { KeelsonClient } from '../../shared/contract/client.ts';

const PATIENCE_MS = 1000;

async function list(): Promise<string[]> {
  const home = currentHome();
  if (!existsSync(home.apiSocket)) return [];
  return (await new KeelsonClient(socketTransport(home)).list()).map(({ name }) => name);
}

/** Only of an embedded home that is running. The Tab key starts no engine, and asks for no AWS credentials. */
export async function clusterNames(): Promise<string[]> {
  if (process.env.KEELSON_URL) return [];
  return Promise.race([list().catch(() => []), sleep(PATIENCE_MS, [], { ref: false })]);
}
