// Asks the real programs what they accept, for shared/validate/flags/table.json.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import { ensureKubernetesBin } from '../../infra/lab/cache.ts';
import { minorOf } from '../../shared/spec/version-table.ts';
import { PROGRAMS } from '../../shared/validate/flags/given.ts';
import { launch, succeeded } from '../support/lab.ts';
import { startApiServer } from '../support/servers/api-server.ts';

/** Each makes its program stop after it has logged its flags, and before it does anything. */
const STOPPERS = {
  'kube-api': ['--service-cluster-ip-range=none'],
  'kube-controller': ['--controllers=none'],
  scheduler: ['--config=/nonexistent', '--secure-port=0'],
  kubelet: ['--max-pods=-1'],
  kubeproxy: ['--cluster-cidr=none'],
};

/** All that a program prints, run without a network. */
export async function outputOf(program, ...args) {
  const { stdout, stderr } = await launch('timeout', ['30', 'unshare', '--net', program, ...args]).done;
  return stdout + stderr;
}

const matches = (text, pattern) => [...text.matchAll(pattern)].map((match) => match.slice(1));

function typeOf(name = 'bool') {
  if (/^u?int(32|64)?$/i.test(name)) return 'int';
  return /^(bool|duration)$/i.test(name) ? name.toLowerCase() : '';
}

/** `--help` has the types, but leaves out flags that are deprecated and still work. The log has them all. */
async function flagsOf(program, help, stoppers) {
  const logged = matches(await outputOf(program, '--v=1', ...stoppers), /FLAG: --([\w-]+)=/g);
  const typed = new Map(matches(help, /^ {2,6}(?:-\w, )?--([\w-]+)(?: (\S.*?))?(?: {2}|$)/gm));
  expect(logged.length, program).toBeGreaterThanOrEqual(typed.size);
  return Object.fromEntries(logged.map(([name]) => [name, typed.has(name) ? typeOf(typed.get(name)) : '']));
}

/** `--help` leaves out gates that are stable or deprecated. A running API server lists them. */
async function settledGates(version) {
  const api = await startApiServer({ kubernetesVersion: version });
  try {
    const metrics = await api.kubectl('get', '--raw=/metrics');
    return matches(metrics, /^kubernetes_feature_enabled\{name="(\w+)",stage="(?:DEPRECATED)?"\} (\d)/gm);
  } finally {
    await api.stop();
  }
}

/** Maps of names to a type, to the value that a gate is locked to, or to nothing. */
export async function surveyKubernetes(version) {
  const bin = await ensureKubernetesBin(version, console.error);
  const found = { gates: {}, locks: {}, plugins: {} };
  for (const [service, stoppers] of Object.entries(STOPPERS)) {
    const program = join(bin, PROGRAMS[service]);
    const help = await outputOf(program, '--help');
    found[service] = await flagsOf(program, help, stoppers);
    for (const [gate] of matches(help, /(\w+)=true\|false \(/g)) found.gates[gate] = '';
    const [[plugins = ''] = []] = matches(help, /list of admission plugins: ([\w, ]+)\./g);
    for (const plugin of plugins.match(/\w+/g) ?? []) found.plugins[plugin] = '';
  }
  for (const [gate, isOn] of await settledGates(version)) {
    found.gates[gate] = '';
    const opposite = `--feature-gates=${gate}=${isOn === '0'}`;
    const output = await outputOf(join(bin, PROGRAMS.scheduler), opposite, ...STOPPERS.scheduler);
    const lock = /feature is locked to (true|false)/.exec(output)?.[1];
    if (lock) found.locks[gate] = lock;
  }
  return found;
}

/** etcd's help is written by hand and incomplete, so this reads where its Go module declares the flags. */
export async function surveyEtcd(version) {
  const modules = mkdtempSync(join(tmpdir(), 'keelson-'));
  try {
    const env = { ...process.env, GOMODCACHE: modules, GOFLAGS: '-modcacherw' };
    const download = ['-C', modules, 'mod', 'download', '-json', `go.etcd.io/etcd/server/v3@v${version}`];
    const { Dir } = JSON.parse(succeeded(await launch('go', download, { env }).done));
    const source = ['etcdmain', 'embed'].map((part) => readFileSync(join(Dir, part, 'config.go'))).join('\n');
    const declared = matches(
      source,
      /\bfs\.(\w*)Var\((?!&flags.IgnoredFlag)(?:(?!\bfs\.).)*?[\w)],\s+"([a-z0-9-]+)",/gs,
    );
    const ignored = matches(/\bignored = \[\]string\{([^}]*)/.exec(source)?.[1] ?? '', /"([\w-]+)"/g);
    const gates = source.includes('AddFlag(fs, ServerFeatureGateFlagName)') ? [['feature-gates']] : [];
    return {
      etcd: Object.fromEntries([
        ...[...ignored, ...gates].map(([name]) => [name, '']),
        ...declared.map(([type, name]) => [name, typeOf(type)]),
      ]),
    };
  } finally {
    rmSync(modules, { recursive: true });
  }
}

/** Each name with its first and last minor, and with its detail if every minor that gives one agrees. */
export function spansOf(surveys: Record<string, object>) {
  const sections = {};
  for (const [version, survey] of Object.entries(surveys)) {
    for (const [section, names] of Object.entries(survey)) {
      sections[section] ??= {};
      for (const [name, detail] of Object.entries(names)) {
        sections[section][name] ??= [];
        sections[section][name].push({ minor: minorOf(version), detail });
      }
    }
  }
  const spanOf = (seen) => {
    const details = [...new Set(seen.map(({ detail }) => detail))].filter(Boolean);
    return [seen[0].minor, seen.at(-1).minor, ...(details.length === 1 ? details : [])].join(' ');
  };
  const sorted = (names) => Object.keys(names).sort();
  return Object.fromEntries(
    Object.entries(sections).map(([section, names]) => [
      section,
      Object.fromEntries(sorted(names).map((name) => [name, spanOf(names[name])])),
    ]),
  );
}
