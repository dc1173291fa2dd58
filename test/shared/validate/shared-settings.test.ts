import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { MASK } from '../../../shared/spec/access-values.ts';
import { kubeletOf } from '../../../shared/spec/schema.ts';
import { maskSecrets } from '../../../shared/spec/secrets.ts';
import { pairingOf, resolveRelease } from '../../../shared/spec/versions.ts';
import { parseSpec } from '../../../shared/validate/parse.ts';
import { parseResolvedSpec } from '../../../shared/validate/resolved.ts';

const NODES = 'nodes:\n  - {address: 192.0.2.1, user: ops, role: [etcd, controlplane, worker]}\n';

function parse(text, files = {}) {
  const readBase = (path) => {
    if (path in files) return files[path];
    throw new Error(`Cannot read ${path}.`);
  };
  return parseSpec(text, { readBase, resolveReference: (reference) => JSON.stringify(reference) });
}

const placesOf = ({ problems }) => problems.map(({ file = 'spec', line, path }) => `${file}:${line} ${path}`);

describe('extends', () => {
  it('merges blocks key by key, and lets a later list or value replace an earlier one', () => {
    const { spec, problems } = parse(`extends: [a.yml, b.yml]\n${NODES}labels: {env: prod}\n`, {
      'a.yml':
        'labels: {team: a}\nauthentication: {sans: [a.example]}\nreconcile: {interval: 1h, policy: report}',
      'b.yml': 'authentication: {sans: [b.example]}\nreconcile: {Interval: 2h}',
    });

    expect(problems).toEqual([]);
    expect(spec).toMatchObject({
      labels: { team: 'a', env: 'prod' },
      reconcile: { interval: '2h', policy: 'report' },
    });
    expect(spec.authentication.sans).toEqual(['b.example']);
    expect(spec).not.toHaveProperty('extends');
  });

  it('takes a key with nothing after it to change nothing, and [] or "" to clear', () => {
    const files = { 'a.yml': 'authentication: {sans: [a.example]}\nreconcile: {interval: 1h}' };
    const of = (text) => parse(`extends: a.yml\n${NODES}${text}`, files).spec;

    expect(of('authentication:\n  # sans: []\nreconcile:\n  interval:\n')).toEqual(of(''));
    expect(of('authentication: {sans: []}').authentication.sans).toEqual([]);
    expect(of('reconcile: {interval: ""}').reconcile.interval).toBe('15m');
  });

  it('replaces a reference whole', () => {
    const { spec } = parse(`extends: a.yml\n${NODES}ssh_key_passphrase: {env: NEW}`, {
      'a.yml': 'ssh_key_passphrase: {file: old}',
    });

    expect(spec.ssh_key_passphrase).toBe('{"env":"NEW"}');
  });

  it('reads a path from the folder of the file that has it', () => {
    const { spec } = parse(`extends: ../base/site.yml\n${NODES}`, {
      '../base/site.yml':
        'extends: deep/all.yml\nssh_key_path: keys/id\nssh_config_path: none\nssh_cert_path: ~/cert',
      '../base/deep/all.yml':
        'ssh_key_passphrase: {file: ../word}\naddons_include: [a.yaml, /b.yaml, "https://example.com/c.yaml"]',
    });

    expect(spec).toMatchObject({
      ssh_key_path: '../base/keys/id',
      ssh_config_path: 'none',
      ssh_cert_path: '~/cert',
      ssh_key_passphrase: '{"file":"../base/word"}',
      addons_include: ['../base/deep/a.yaml', '/b.yaml', 'https://example.com/c.yaml'],
    });
  });

  it('puts a file that two others extend under both', () => {
    const { spec } = parse(`extends: [a.yml, b.yml]\n${NODES}`, {
      'a.yml': 'extends: all.yml\nreconcile: {interval: 2h}',
      'b.yml': 'extends: ./all.yml',
      'all.yml': 'reconcile: {interval: 1h}',
    });

    expect(spec.reconcile.interval).toBe('2h');
  });

  it('names the file and the line of each problem', () => {
    const result = parse(`extends: a.yml\n${NODES}reconcile:\n  policy: never\n`, {
      'a.yml':
        '# Shared\nreconcile:\n  interval: soon\n  interval: later\nupgrade_strategy:\n  gates:\n    - name: empty\n',
    });

    expect(placesOf(result)).toEqual([
      'spec:5 reconcile.policy',
      'a.yml:3 reconcile.interval',
      'a.yml:4 reconcile.interval',
      'a.yml:7 upgrade_strategy.gates[0]',
    ]);
  });

  it.each([
    ['is missing', {}, 'spec:1 extends', /Cannot read a.yml/],
    ['is not YAML', { 'a.yml': 'labels:\n\tenv: prod' }, 'a.yml:2 ', /tab/i],
    [
      'extends itself',
      { 'a.yml': '\nextends: b.yml', 'b.yml': 'extends: a.yml' },
      'b.yml:1 extends',
      /a.yml, b.yml, a.yml/,
    ],
  ])('gives no spec, and that one problem, if a base %s', (_, files, place, message) => {
    const result = parse(`extends: a.yml\n${NODES}`, files);

    expect([result.spec, placesOf(result)]).toEqual([undefined, [place]]);
    expect(result.problems[0].message).toMatch(message);
  });

  it('refuses a chain past its limit, and any base in a request', () => {
    const endless = parseSpec(`extends: 0.yml\n${NODES}`, {
      readBase: (path) => `extends: ${Number.parseInt(path, 10) + 1}.yml`,
    });

    expect(endless.problems).toMatchObject([{ message: 'A spec may extend at most 16 files in all.' }]);
    expect(parseResolvedSpec({ extends: ['/etc/hostname'] }).problems).toMatchObject([
      { path: 'extends', severity: 'error' },
    ]);
  });

  it('gives the same spec wherever its labels are split between files', () => {
    const labels = fc.dictionary(fc.stringMatching(/^[a-z]{1,4}$/), fc.stringMatching(/^[a-z]{1,4}$/), {
      maxKeys: 6,
    });
    fc.assert(
      fc.property(labels, labels, (below, above) => {
        const split = parse(`extends: a.yml\n${NODES}${stringify({ labels: above })}`, {
          'a.yml': stringify({ labels: below }),
        });
        expect(split.spec).toEqual(parse(NODES + stringify({ labels: { ...below, ...above } })).spec);
      }),
      { seed: 22 },
    );
  });
});

describe('node_groups', () => {
  const text = (groups, node = '') =>
    `node_groups:\n${groups}\n${NODES}  - {address: 192.0.2.2, role: worker, groups: [gpu]${node}}\n  - {address: 192.0.2.3, role: worker, groups: gpu}\n` +
    'services: {kubelet: {extra_args: {max-pods: 110, v: 1}}}';

  it("gives its settings to its nodes, whose own values win, and whose lists add to the group's", () => {
    const group =
      '  gpu: {user: cuda, port: 2222, labels: {gpu: a, rack: x}, taints: [{key: gpu}], kubelet: {extra_args: {max-pods: 30}}}';
    const { spec, problems } = parse(text(group, ', labels: {gpu: b}, taints: [{key: own}]'));
    const [plain, first, second] = spec.nodes;

    expect(problems).toEqual([]);
    expect(first).toMatchObject({
      user: 'cuda',
      port: 2222,
      labels: { gpu: 'b', rack: 'x' },
      taints: [{ key: 'gpu' }, { key: 'own' }],
    });
    expect([plain, second].map((node) => kubeletOf(spec, node).extra_args)).toEqual([
      { 'max-pods': '110', v: '1' },
      { 'max-pods': '30', v: '1' },
    ]);
    expect(JSON.stringify(spec)).not.toMatch(/groups"/);
  });

  it.each([
    ['a bad value', '  gpu:\n    user: ops\n    port: many', 'spec:4 node_groups.gpu.port'],
    [
      'a flag that the kubelet lacks',
      '  gpu:\n    user: ops\n    kubelet: {extra_args: {network-plugin: cni}}',
      'spec:4 nodes[1].kubelet.extra_args.network-plugin',
    ],
    ['a group that nothing uses', '  gpu: {user: ops}\n  idle: {user: ops}', 'spec:3 node_groups.idle'],
  ])('reports %s once, on the line of the group', (_, groups, place) => {
    expect(placesOf(parse(text(groups)))).toEqual([place]);
  });

  it('refuses a group that is not there', () => {
    expect(parse(text('  cpu: {user: ops}')).problems).toContainEqual(
      expect.objectContaining({ line: 5, message: 'node_groups has no group "gpu".' }),
    );
  });

  it("masks a secret among a group's settings of the kubelet", () => {
    const { spec } = parse(text('  gpu: {user: ops, kubelet: {extra_env: [API_TOKEN=hunter2]}}'));

    expect(maskSecrets(spec).nodes[1].kubelet.extra_env).toEqual([`API_TOKEN=${MASK}`]);
  });
});

describe('kubernetes_version', () => {
  const specAt = (version) => parse(`kubernetes_version: ${version}\n${NODES}`).spec;
  const running = (version) => resolveRelease(specAt(version));

  it('reads an unquoted 1.30 as it was typed, and gives a new cluster its newest patch', () => {
    expect(specAt('1.30').kubernetes_version).toBe('v1.30');
    expect(running('1.30').versions.kubernetes).toBe('1.30.14');
  });

  it('leaves a cluster on its patch while the minor is the same', () => {
    expect(resolveRelease(specAt('"1.35"'), running('v1.35.2')).versions.kubernetes).toBe('1.35.2');
    expect(resolveRelease(specAt('"1.36"'), running('v1.35.2')).versions.kubernetes).toBe('1.36.8');
  });

  it.each(['v1.35.2', '"1.35"'])('keeps what a rollout did until %s is changed', (version) => {
    const raised = resolveRelease(specAt(version), running('v1.35.2'), pairingOf('1.36.1'));

    expect(resolveRelease(specAt(version), raised)).toEqual(raised);
    expect(resolveRelease(specAt('"1.36"'), raised)).toEqual(running('v1.36.1'));
    expect(resolveRelease(specAt('v1.35.3'), raised).versions.kubernetes).toBe('1.35.3');
  });
});

it.each([
  ['{name: a, ready: pod/web}', /deployment\/NAME/],
  ['{name: a, ready: deployment/web, job: {image: busybox}}', /either "ready" or "job"/],
  ['{name: a, job: {command: [true]}}', /either "image" or "from_cron_job"/],
  ['{name: a, job: {from_cron_job: c, command: [true]}}', /its own command/],
  ['{name: a, ready: deployment/web, timeout: 2h}', /1s to 1h/],
  ['{name: a, ready: deployment/web, colour: red}', /Unknown field/],
])('refuses the gate %s', (gate, message) => {
  const { problems } = parse(`${NODES}upgrade_strategy: {gates: [${gate}]}`);

  expect(problems).toMatchObject([{ severity: 'error', message: expect.stringMatching(message) }]);
});
