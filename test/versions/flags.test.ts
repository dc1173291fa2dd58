// What Keelson says of a flag, held against the real program.
import { generateKeyPairSync } from 'node:crypto';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { ensureKubernetesBin } from '../../infra/lab/cache.ts';
import { buildProject } from '../../infra/lab/go-programs.ts';
import { labUnavailableReason } from '../../infra/lab/index.ts';
import { commandLine } from '../../shared/host/components/component.ts';
import { convertSpec } from '../../shared/operations/convert/convert.ts';
import { admissionPlugins } from '../../shared/spec/admission.ts';
import { DEFAULT_KUBERNETES_VERSION, NEWEST_MINOR, VERSION_TABLE } from '../../shared/spec/version-table.ts';
import { PROGRAMS } from '../../shared/validate/flags/given.ts';
import { namesIn, standingOf } from '../../shared/validate/flags/table.ts';
import { parseSpec } from '../../shared/validate/parse.ts';
import { ONE_NODE } from '../shared/spec/fixtures.ts';
import { startApiServer } from '../support/servers/api-server.ts';
import { outputOf } from './flag-survey.ts';

const reason = labUnavailableReason();
const VERSION = DEFAULT_KUBERNETES_VERSION.slice(1);
const ETCD_VERSION = VERSION_TABLE[NEWEST_MINOR].etcd;
const CIS_FILE = new URL('../../../shared/data/old-flags/cis-flags.yml', import.meta.url);

describe.skipIf(reason)(`the real programs${reason ? ` (skipped: ${reason})` : ''}`, () => {
  let directory;
  let bin;
  let etcd;
  const file = (name, text) => {
    writeFileSync(join(directory, name), text);
    return join(directory, name);
  };
  const argumentsOf = (settings) => commandLine('', {}, settings).slice(1);

  beforeAll(async () => {
    directory = mkdtempSync(join(tmpdir(), 'keelson-'));
    bin = await ensureKubernetesBin(VERSION, console.error);
    etcd = join(await buildProject('etcd', ETCD_VERSION, console.error), 'etcd');
  });
  afterAll(() => rmSync(directory, { recursive: true }));

  it("take each of etcd's flags in the table, which has all that its help names", async () => {
    const names = namesIn('etcd', ETCD_VERSION);
    const helped = (await outputOf(etcd, '--help')).match(/(?<=^ {2}--)[\w-]+/gm);
    expect(names).toEqual(expect.arrayContaining(helped));
    for (const name of names) {
      const value = { bool: 'true', duration: '1s' }[standingOf('etcd', name, ETCD_VERSION).detail] ?? '1';
      expect(await outputOf(etcd, `--${name}=${value}`, '--no-such-flag')).not.toContain(
        `not defined: -${name}\n`,
      );
    }
  });

  it('refuse a variable of etcd beside its flag', async () => {
    expect(
      await outputOf('env', 'ETCD_LOG_LEVEL=info', etcd, '--log-level=warn', `--data-dir=${directory}/etcd`),
    ).toMatch(/conflicting environment variable/);
  });

  it.each([
    [{ 'admission-control': 'LimitRanger' }, /admission-control.*mutually exclusive/],
    [{ 'authorization-config': '/dev/null' }, /authorization-config can not be specified/],
    [
      { 'service-account-signing-endpoint': '/dev/null' },
      /cannot be set at the same time|mutually exclusive/,
    ],
    [{ 'enable-admission-plugins': 'Priority', 'disable-admission-plugins': 'Priority' }, /overlapped/],
    [{ 'enable-admission-plugins': 'LimitRanger, Priority' }, /" Priority\\?" is unknown/],
    [{ 'feature-gates': 'CPUManager=true' }, /unrecognized feature gate/],
    [{ 'event-ttl': '60' }, /missing unit/],
  ])('refuse %j, as Keelson does', async (extra_args, complaint) => {
    const { ok, spec } = parseSpec(`${ONE_NODE}services: ${JSON.stringify({ 'kube-api': { extra_args } })}`);
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const key = file('key', privateKey.export({ type: 'sec1', format: 'pem' }));
    const ours = {
      'advertise-address': '192.0.2.1',
      'authorization-mode': 'Node,RBAC',
      'cert-dir': directory,
      'service-account-signing-key-file': key,
      'service-account-issuer': 'https://example.org',
      'enable-admission-plugins': admissionPlugins(spec),
    };
    // With no etcd named it stops in any case, after it has listed what is wrong.
    const command = commandLine(join(bin, 'kube-apiserver'), ours, { extra_args });
    expect(await outputOf(...command)).toMatch(complaint);
    expect(ok).toBe(false);
  });

  it.skipIf(!existsSync(CIS_FILE))('start with the flags of a converted CIS file', async () => {
    const { spec } = convertSpec(readFileSync(CIS_FILE, 'utf8'));
    for (const service of ['kube-controller', 'scheduler', 'kubelet', 'kubeproxy']) {
      const output = await outputOf(
        join(bin, PROGRAMS[service]),
        ...argumentsOf(spec.services[service]),
        '--version',
      );
      expect(output.split('\n')[0], service).toBe(`Kubernetes v${VERSION}`);
    }

    const limits = {
      apiVersion: 'eventratelimit.admission.k8s.io/v1alpha1',
      kind: 'Configuration',
      limits: [{ type: 'Server', qps: 50, burst: 200 }],
    };
    const plugins = [{ name: 'EventRateLimit', configuration: limits }];
    // These are files that the user keeps on the hosts.
    const extra_args = {
      ...spec.services['kube-api'].extra_args,
      'audit-log-path': join(directory, 'audit.log'),
      'audit-policy-file': file('audit', 'apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: None}]'),
      'admission-control-config-file': file(
        'admission',
        JSON.stringify({ apiVersion: 'apiserver.config.k8s.io/v1', kind: 'AdmissionConfiguration', plugins }),
      ),
    };
    const api = await startApiServer({ kubernetesVersion: VERSION, flags: argumentsOf({ extra_args }) });
    expect(await api.kubectl('get', '--raw=/readyz').finally(api.stop)).toBe('ok');
  });
});
