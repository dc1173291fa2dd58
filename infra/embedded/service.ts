// `keelson serve` as a systemd service: the system's for root, and the user's own for anyone else.

import { existsSync, readFileSync, statSync } from 'node:fs';
import { sha256 } from '../../shared/base/digest.ts';
import { pollUntilClear } from '../../shared/base/poll.ts';
import {
  commandOn,
  mainPidOf,
  requireManager,
  type Service,
  serviceNamed,
  startService,
  unitText,
} from '../service.ts';
import type { Home } from './home.ts';
import { runningEngine } from './launcher.ts';

const START_TIMEOUT_MS = 90_000;

function headerOf(home: Home): string {
  return `# Written by 'keelson serve --install' for the home ${JSON.stringify(home.directory)}.\n`;
}

/** keelson.service, unless another home or another author has that name. */
export function serviceOf(home: Home): Service {
  const usual = serviceNamed('keelson.service');
  const own = serviceNamed(`keelson-home-${sha256(home.directory).slice(0, 8)}.service`);
  const isTaken = existsSync(usual.path) && !readFileSync(usual.path, 'utf8').startsWith(headerOf(home));
  return isTaken || existsSync(own.path) ? own : usual;
}

export function renderUnit(
  home: Home,
  service: Pick<Service, 'scope'>,
  command: string[],
  variables: Record<string, string> = {},
): string {
  const unit = {
    description: "Keelson's embedded home",
    command,
    variables: { KEELSON_HOME: home.directory, ...variables },
  };
  return headerOf(home) + unitText(service, unit);
}

/** Throws for whatever would keep the service from running, or have it serve the wrong home. */
export async function checkInstallable(home: Home, service: Service): Promise<void> {
  const owner = statSync(home.directory, { throwIfNoEntry: false })?.uid;
  if (owner !== undefined && owner !== process.getuid?.())
    throw new Error(`${home.directory} belongs to another user. Run this as that user, without sudo.`);
  if (owner === undefined && process.env.SUDO_USER && !process.env.KEELSON_HOME) {
    throw new Error(
      `Under sudo, this would serve a new and empty home, ${home.directory}. Run it without sudo, or set KEELSON_HOME.`,
    );
  }
  await requireManager(service, 'keelson serve');
  const pid = await mainPidOf(service);
  const holder = await runningEngine(home);
  if (holder?.permanent && holder.pid !== pid)
    throw new Error(
      `'keelson serve' already serves ${home.directory}, as process ${holder.pid}. Stop it first.`,
    );
}

/** Returns once the service is the one that answers for the home. */
export async function installService(home: Home, service: Service, unit: string): Promise<void> {
  await startService(service, unit);
  let isServing = false;
  await pollUntilClear(START_TIMEOUT_MS, async () => {
    const [pid, holder] = await Promise.all([mainPidOf(service), runningEngine(home)]);
    isServing = holder?.pid === pid;
    // With no process, it has ended and waits to be started again.
    return isServing || pid === 0 ? undefined : 'starting';
  });
  if (isServing) return;
  const journal = commandOn(service, 'journalctl', '-u');
  throw new Error(
    `${service.name} is installed, but does not serve the home. '${journal}' says why. Correct that, and repeat this command.`,
  );
}
