import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { sha256 } from '../../shared/base/digest.ts';
import { directoryOf } from '../../shared/host/artifacts.ts';
import type { RenderInput } from '../../shared/host/components/component.ts';
import { type HostRendering, renderHost } from '../../shared/host/render.ts';
import type { Generation } from '../../shared/model/generation.ts';
import type { Facts } from '../../shared/model/observation.ts';
import { UNISSUED_KEYS } from '../../shared/pki/cluster-keys.ts';
import type { NodeSpec, Role, Spec } from '../../shared/spec/schema.ts';
import { resolveRelease } from '../../shared/spec/versions.ts';
import { parseSpec } from '../../shared/validate/parse.ts';

export const SEEDED = { seed: 20_240_607, numRuns: 40 };
export const ALL_ROLES: Role[] = ['etcd', 'controlplane', 'worker'];

/** Runs of the characters that mean something to a shell, systemd, TOML or YAML. */
export const hostileLine = fc.string({
  unit: fc.constantFrom(...'\'"\\$%`;#&|*!~(){}[]<>=:, -nié😀', '$(echo x)', '$HOME', '%n', '\\n'),
  maxLength: 12,
});

export const hostileText = fc
  .array(fc.oneof(hostileLine, fc.constantFrom('\n', '\t', '\r', '\u001b', '\u007f')), { maxLength: 5 })
  .map((parts) => parts.join(''));

export function hasProgram(name: string): boolean {
  return spawnSync('sh', ['-c', 'command -v "$0"', name]).status === 0;
}

/** Node `n<number>`, at an address that is reserved for documentation. */
export function nodeAt(number: number, role: Role[], fields: object = {}): object {
  return { address: `192.0.2.${number}`, user: 'ops', role, hostname_override: `n${number}`, ...fields };
}

/** By default, n1 has every role and n2 is a worker. */
export function specWith(fields: object = {}): Spec {
  const nodes = [nodeAt(1, ALL_ROLES), nodeAt(2, ['worker'])];
  const { ok, spec, problems } = parseSpec(JSON.stringify({ nodes, ...fields }));
  if (!ok || !spec) throw new Error(`The fixture is not a valid spec: ${JSON.stringify(problems)}`);
  return spec;
}

export function nodeOf(spec: Spec, name = 'n1'): NodeSpec {
  const node = spec.nodes.find((candidate) => candidate.hostname_override === name);
  if (!node) throw new Error(`The fixture has no node ${name}.`);
  return node;
}

/** A fresh machine with nothing against it. */
export function factsOf(node: NodeSpec, overrides: Partial<Facts> = {}): Facts {
  return {
    kernel: 'Linux',
    machine: 'x86_64',
    os: 'Debian GNU/Linux 12',
    machineId: `machine-${node.hostname_override}`,
    bootId: `boot-${node.hostname_override}`,
    glibc: '2.36',
    has: ['systemd', 'cgroup2'],
    missingCommands: [],
    missingModules: [],
    controllers: ['cpu', 'cpuset', 'memory', 'pids'],
    freeMebibytes: 20_000,
    clockSkewSeconds: 0,
    addresses: ['127.0.0.1', node.internal_address],
    resolvedAddresses: [],
    nameservers: ['192.0.2.53'],
    listening: ['22/tcp'],
    leftovers: [],
    epoch: 0,
    generation: 0,
    owed: [],
    artifacts: {},
    units: {},
    files: {},
    ...overrides,
  };
}

export function renderInput(spec: Spec, name = 'n1', facts: Partial<Facts> = {}): RenderInput {
  const node = nodeOf(spec, name);
  const release = resolveRelease(spec);
  return {
    clusterId: 'id',
    spec,
    release,
    node,
    facts: factsOf(node, facts),
    keys: UNISSUED_KEYS,
    certificates: {},
  };
}

export function render(spec: Spec, name = 'n1', facts: Partial<Facts> = {}): HostRendering {
  return renderHost(renderInput(spec, name, facts));
}

export function contentOf({ components }: HostRendering, path: string): string {
  const file = components.flatMap(({ files }) => files).find((candidate) => candidate.path === path);
  if (!file) throw new Error(`${path} is not rendered.`);
  return file.content;
}

export function digestsOf({ artifacts }: HostRendering): Record<string, string> {
  return Object.fromEntries(artifacts.map(({ url }) => [url, sha256(url)]));
}

export function generationOf(spec: Spec): Generation {
  return { spec, release: resolveRelease(spec), digests: {}, rendering: 'digest', hostDigests: [] };
}

/** What inspection reports of a host that holds `rendering` and runs it. */
export function holding({
  artifacts,
  components,
}: HostRendering): Pick<Facts, 'artifacts' | 'units' | 'files'> {
  const files = components.flatMap((component) => component.files);
  const units = components.filter(({ isUnit }) => isUnit);
  return {
    artifacts: Object.fromEntries(artifacts.map((artifact) => [directoryOf(artifact), sha256(artifact.url)])),
    units: Object.fromEntries(units.map(({ name }) => [name, { active: true, enabled: true }])),
    files: Object.fromEntries(
      files.map(({ path, mode, content }) => [path, { mode, digest: sha256(content) }]),
    ),
  };
}

export const anyRoles = fc.subarray(ALL_ROLES, { minLength: 1 });

/** The nodes of a valid cluster: n1 has every role, and the others have any. */
export const anyNodes = fc
  .array(anyRoles, { maxLength: 7 })
  .map((roles) => [ALL_ROLES, ...roles].map((role, index) => nodeAt(index + 1, role)));

export const anyTraits = fc.subarray<Facts['has'][number]>([
  'selinux',
  'containerPolicy',
  'firewalld',
  'networkManager',
  'resolvedUpstream',
]);

/** For planning in a home that has no fleet configuration. */
export const HOME_WITHOUT_FLEET = { fleet: { heads: async () => [] } };

/** A cluster's stored health, with one check. */
export function healthOf(isWell, message = '', observedAt = new Date().toISOString()) {
  const [status, reason] = isWell ? ['True', 'Healthy'] : ['False', 'Degraded'];
  return { checkedAt: observedAt, checks: [{ type: 'Nodes', status, reason, message, observedAt }] };
}
