import { mkdirSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { createSecureContext } from 'node:tls';
import { fileURLToPath } from 'node:url';
import { readBuildInfo } from '../../infra/embedded/build-info.ts';
import { currentHome, type Home } from '../../infra/embedded/home.ts';
import { lendSshAgent, socketTransport } from '../../infra/embedded/launcher.ts';
import { renderMetrics } from '../../infra/embedded/metrics.ts';
import { listenForScrapes } from '../../infra/embedded/metrics-listener.ts';
import { startSchedule } from '../../infra/embedded/schedule.ts';
import { log, serveHome } from '../../infra/embedded/server.ts';
import { checkInstallable, installService, renderUnit, serviceOf } from '../../infra/embedded/service.ts';
import { takeOver } from '../../infra/embedded/take-over.ts';
import type { TlsIdentity } from '../../infra/embedded/tls.ts';
import { listenForTokens } from '../../infra/embedded/token-listener.ts';
import { parseWebhookUrl, Webhook } from '../../infra/embedded/webhook.ts';
import { formatWebhookFile, readWebhookFile } from '../../infra/embedded/webhook-file.ts';
import { commandOn } from '../../infra/service.ts';
import { secondsOf } from '../../shared/base/duration.ts';
import { messageOf } from '../../shared/base/errors.ts';
import { KeelsonClient } from '../../shared/contract/client.ts';
import { isListenAddress } from '../../shared/spec/blocks/agent.ts';
import { print, tell } from '../terminal/output.ts';
import { writePrivately } from '../terminal/private-file.ts';
import { readInput } from '../terminal/read-input.ts';

const MAX_TICK_SECONDS = 24 * 60 * 60;

interface ServeOptions {
  tick: string;
  listen?: string;
  tlsCert?: string;
  tlsKey?: string;
  metrics?: string;
  webhook?: string;
  webhookFile?: string;
  install?: boolean;
  dryRun?: boolean;
}

function check(options: ServeOptions): void {
  const { tick, listen, tlsCert, tlsKey, metrics, webhook, webhookFile, install, dryRun } = options;
  const seconds = secondsOf(tick);
  if (!(seconds >= 1 && seconds <= MAX_TICK_SECONDS))
    throw new Error(`--tick ${tick}: write a duration from 1s to 24h.`);
  if (metrics !== undefined && !isListenAddress(metrics))
    throw new Error(`--metrics ${metrics}: write an address and a port, such as 127.0.0.1:9464.`);
  if (listen !== undefined && !isListenAddress(listen))
    throw new Error(`--listen ${listen}: write an address and a port, such as 0.0.0.0:7444.`);
  if ((tlsCert ?? tlsKey) !== undefined && !(listen && tlsCert && tlsKey))
    throw new Error('--tls-cert and --tls-key go together, and with --listen.');
  if (webhook !== undefined && webhookFile !== undefined)
    throw new Error('Give --webhook or --webhook-file, not both.');
  if (dryRun && !install) throw new Error('--dry-run goes with --install.');
  if (process.env.KEELSON_URL)
    throw new Error('KEELSON_URL selects a home elsewhere, which this command cannot serve. Unset it.');
}

function suppliedIdentity({ tlsCert, tlsKey }: ServeOptions): TlsIdentity | undefined {
  if (!tlsCert || !tlsKey) return undefined;
  const identity = { cert: readInput(tlsCert), key: readInput(tlsKey) };
  try {
    createSecureContext(identity);
  } catch (error) {
    throw new Error(
      `${tlsCert} and ${tlsKey} are not a PEM certificate and its unencrypted key (${messageOf(error)}).`,
    );
  }
  return identity;
}

async function install(home: Home, options: ServeOptions, url: URL | undefined): Promise<void> {
  const { tick, listen, tlsCert, tlsKey, metrics, webhookFile, dryRun } = options;
  suppliedIdentity(options);
  const urlPath = webhookFile === undefined ? url && home.webhookUrl : resolve(webhookFile);
  const command = [
    ...[process.execPath, fileURLToPath(new URL('keelson.js', import.meta.url)), 'serve', '--tick', tick],
    ...(listen ? ['--listen', listen] : []),
    ...(tlsCert && tlsKey ? ['--tls-cert', resolve(tlsCert), '--tls-key', resolve(tlsKey)] : []),
    ...(metrics ? ['--metrics', metrics] : []),
    ...(urlPath ? ['--webhook-file', urlPath] : []),
  ];
  const service = serviceOf(home);
  const authorities = process.env.NODE_EXTRA_CA_CERTS;
  const unit = renderUnit(
    home,
    service,
    command,
    authorities ? { NODE_EXTRA_CA_CERTS: resolve(authorities) } : {},
  );
  if (dryRun) return print(unit.trimEnd());

  await checkInstallable(home, service);
  mkdirSync(home.directory, { recursive: true, mode: 0o700 });
  if (url && webhookFile === undefined) await writePrivately(home.webhookUrl, formatWebhookFile(url.href));
  await installService(home, service, unit);
  if (urlPath !== home.webhookUrl) rmSync(home.webhookUrl, { force: true });
  print(
    [
      `${service.path} serves ${home.directory}, and starts at boot.`,
      `For tokens: ${listen ? `https://${listen}` : 'nothing listens'}`,
      `Metrics:    ${metrics ? `http://${metrics}/metrics` : 'none'}`,
      `Webhook:    ${urlPath ? `the URL in ${urlPath}` : 'none'}`,
      `Its log:    ${commandOn(service, 'journalctl', '-u')}`,
      `To end it:  ${commandOn(service, 'systemctl', 'disable --now')}`,
    ].join('\n'),
  );
}

async function run(home: Home, options: ServeOptions, url: URL | undefined): Promise<void> {
  const { tick, listen, metrics } = options;
  const webhook = url && new Webhook(url, home.outbox, log);
  if (metrics) {
    const { version } = readBuildInfo();
    const client = new KeelsonClient(socketTransport(home));
    // First, so that a port in use does not cost the home its engine.
    await listenForScrapes(
      metrics,
      async () => renderMetrics({ version, clusters: await client.list(), webhook }),
      log,
    );
  }
  const share = listen && (await listenForTokens(listen, suppliedIdentity(options)));
  const runtime = await takeOver(home, () =>
    serveHome(home, { permanent: true, onEvent: (event) => webhook?.post(event) }),
  );
  const { engine, services, storage } = runtime;
  if (share) await share(home, runtime);
  webhook?.start(storage.files);
  startSchedule(engine, services.log, secondsOf(tick));
  lendSshAgent(home);
  if (listen) tell(`Those who have a token and a grant can use it at https://${listen}.`);
  if (metrics) tell(`Metrics are at http://${metrics}/metrics.`);
  if (webhook) tell('Notices and ended executions go to the webhook.');
  tell(`Serving ${home.directory} on ${home.apiSocket}, and looking for due clusters every ${tick}.`);
}

export async function serve(options: ServeOptions): Promise<void> {
  check(options);
  const home = currentHome();
  const read = (path: string): string =>
    (resolve(path) === home.webhookUrl ? readWebhookFile : readInput)(path);
  const text = options.webhookFile === undefined ? options.webhook : read(options.webhookFile);
  const url = text === undefined ? undefined : parseWebhookUrl(text);
  await (options.install ? install : run)(home, options, url);
}
