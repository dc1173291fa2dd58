import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { renderMetrics } from '../../../../infra/embedded/metrics.ts';
import { listenForScrapes } from '../../../../infra/embedded/metrics-listener.ts';
import { read } from '../../../docs/pages.ts';
import { hasProgram } from '../../../support/fixtures.ts';
import { specAt, TestHome } from '../../../support/home.ts';
import { closedPort } from '../../../support/loopback.ts';
import { freePorts } from '../../../support/servers/daemon.ts';

const MANUAL = read('docs/guides/serve.md');
const WEEK_AGO = Date.now() - 7 * 86_400_000;

let home;
let text;
const samples = () => text.split('\n').filter((line) => /^\w/.test(line));

function seen(type, status, reason, observedAt) {
  return {
    checkedAt: observedAt,
    checks: [{ type, status, reason, message: 'A private cause.', observedAt }],
  };
}

beforeAll(async () => {
  home = await TestHome.open();
  const spec = specAt(await closedPort());
  const checkedAt = new Date().toISOString();
  const seed = (name, fields) => home.seed(name, spec, { recoveryKeyReadAt: checkedAt, ...fields });
  await seed('well', {
    labels: { site: 'a "b" \\ c\nkeelson_cluster_ready 1' },
    certificatesExpireAt: '2100-01-01T00:00:00.000Z',
  });
  await seed('down', {
    health: seen('API', 'False', 'Down', checkedAt),
    failure: { message: 'A private cause.' },
    parts: [{ type: 'Flux', status: 'False', reason: 'StepFailed', message: '', observedGeneration: 1 }],
  });
  await seed('partial', { generation: 2 });
  await seed('exported', { lifecycle: 'exported', exportedAt: checkedAt });
  await seed('stale', {
    health: seen('DNS', 'True', 'Healthy', new Date(WEEK_AGO).toISOString()),
    nextCheckAt: WEEK_AGO,
  });
  await home.store.clusters.getOrCreate('unbuilt');
  const webhook = { waiting: 2, counts: { delivered: 5, dropped: 0 } };
  text = await renderMetrics({ version: '1.0.0', clusters: await home.client.list(), webhook });
});
afterAll(() => home.close());

function promtool(skip, args, input) {
  skip(!hasProgram('promtool') && !process.env.CI, "Prometheus's promtool is not installed");
  const { status, stdout, stderr } = spawnSync('promtool', args, {
    input,
    encoding: 'utf8',
    cwd: home.paths.directory,
  });
  expect(status, stdout + stderr).toBe(0);
}

it('counts as ready only what is known to be, and invents no time for what was never seen', () => {
  const ready = samples().filter((line) => line.startsWith('keelson_cluster_ready'));
  expect(ready).toHaveLength(6);
  expect(ready.filter((line) => !line.endsWith(' 0'))).toEqual(['keelson_cluster_ready{cluster="well"} 1']);
  expect(text).toContain(
    'keelson_cluster_health{cluster="stale",type="DNS",status="Unknown",reason="Stale"} 1',
  );
  expect(text).toContain(
    `health_observed_timestamp_seconds{cluster="stale",type="DNS"} ${WEEK_AGO / 1000}\n`,
  );
  expect(text).toContain('keelson_cluster_warning{cluster="stale",kind="ScheduleSilent"} 1');
  expect(text).toContain('keelson_cluster_certificate_expiry_timestamp_seconds{cluster="well"} 4102444800');
  expect(text).not.toMatch(/timestamp_seconds\{cluster="unbuilt"|private cause/);
});

it('has each metric in the manual, and no other', () => {
  const names = (source, pattern) => [...source.matchAll(pattern)].map(([, name]) => name).sort();
  expect(names(MANUAL, /^\| `(keelson_\w+)`/gm)).toEqual(names(text, /^# TYPE (\w+)/gm));
});

it('passes promtool', ({ skip }) => promtool(skip, ['check', 'metrics'], text));

it("fires the manual's alerts for the right clusters", ({ skip }) => {
  const input_series = [...samples(), 'up{job="keelson"} 1'].map((line) => {
    const [, series, value] = /^(.+) (\S+)$/.exec(line);
    return { series, values: `${value}+0x40` };
  });
  const firing = (alertname, ...labels) => {
    return { eval_time: '35m', alertname, exp_alerts: labels.map((exp_labels) => ({ exp_labels })) };
  };
  const alert_rule_test = [
    firing('KeelsonSilent'),
    firing('ClusterDown', { cluster: 'down', type: 'API' }),
    firing('ClusterNotReady', { cluster: 'down' }, { cluster: 'unbuilt' }),
    firing('ClusterUnknown', { cluster: 'partial' }, { cluster: 'stale' }),
    firing('ClusterStalled', { cluster: 'down' }),
    firing('ClusterPartFailing', { cluster: 'down', type: 'Flux' }),
    firing('ClusterWarning', { cluster: 'stale', kind: 'ScheduleSilent' }),
    firing('KeelsonWebhookFailing', {}),
  ];
  const tests = [
    { interval: '1m', input_series, alert_rule_test },
    { interval: '1m', alert_rule_test: [firing('KeelsonSilent', { job: 'keelson' })] },
  ];
  writeFileSync(join(home.paths.directory, 'rules.yml'), /^```yml\n(.*?)^```/ms.exec(MANUAL)[1]);
  writeFileSync(
    join(home.paths.directory, 'tests.yml'),
    JSON.stringify({ rule_files: ['rules.yml'], tests }),
  );
  promtool(skip, ['test', 'rules', 'tests.yml']);
});

it('fails a scrape that it cannot answer afresh, and serves nothing but the metrics', async () => {
  const address = `127.0.0.1:${await freePorts(1)}`;
  const answers = [async () => text, () => Promise.reject(new Error('The table is gone.'))];
  const server = await listenForScrapes(
    address,
    () => answers.shift()(),
    () => {},
  );
  onTestFinished(() => server.close().closeAllConnections());

  const first = await fetch(`http://${address}/metrics`);
  expect([first.headers.get('content-type'), await first.text()]).toEqual([
    expect.stringContaining('version=0.0.4'),
    text,
  ]);
  expect((await fetch(`http://${address}/metrics`)).status).toBe(503);
  expect((await fetch(`http://${address}/v1/clusters`)).status).toBe(404);
  await expect(listenForScrapes(address, answers[0], () => {})).rejects.toThrow(
    'cannot listen there (EADDRINUSE)',
  );
});
