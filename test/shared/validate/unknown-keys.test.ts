import fc from 'fast-check';
import { expect, it } from 'vitest';
import { convertSpec } from '../../../shared/operations/convert/convert.ts';
import { ANY_KEY, fieldName, SUPPORTED } from '../../../shared/spec/field-names.ts';
import { unknownKeyIn } from '../../../shared/spec/unknown-keys.ts';
import { parseSpec } from '../../../shared/validate/parse.ts';
import { parseResolvedSpec } from '../../../shared/validate/resolved.ts';
import { SEEDED } from '../../support/fixtures.ts';
import { ONE_NODE, onlyProblem } from '../spec/fixtures.ts';

it.each([
  ['upgrade_strategy: {drian: true}', 'upgrade_strategy.drian', '"drain"'],
  ['    hostname: a', 'nodes[0].hostname', '"hostname_override"'],
  ['kubernets_version: v1.34.3', 'kubernets_version', '"kubernetes_version"'],
  ['kubelet: {fail_swap_on: true}', 'kubelet', 'under services'],
  ['reconcile: {colour: blue}', 'reconcile.colour', 'Remove it'],
  ['artifacts: {versions: {colour: blue}}', 'artifacts.versions.colour', 'Remove it'],
  ['services: {containerd: {colour: blue}}', 'services.containerd.colour', 'Remove it'],
])('refuses %s', (added, path, words) => {
  expect(onlyProblem(ONE_NODE + added)).toEqual({
    severity: 'error',
    path,
    line: 5,
    message: expect.stringContaining(words),
  });
});

it.each(['colour: blue', '    colour: blue', 'services: {kubelet: {colour: blue}}', 'x-nodes: [a]'])(
  "only warns of %s, which is like nothing and in a block of RKE's",
  (added) => {
    expect(onlyProblem(ONE_NODE + added).severity).toBe('warning');
  },
);

it('refuses it in a request too', () => {
  const { problems } = parseResolvedSpec({ agent: { externally_managed: true, colour: 'blue' } });
  expect(problems).toMatchObject([{ severity: 'error', path: 'agent.colour' }]);
});

it('refuses any field with two of its letters swapped', () => {
  const fields = SUPPORTED.filter((field) => /[a-z]{4}[^.]*$/i.test(field) && !field.endsWith(ANY_KEY));
  fc.assert(
    fc.property(fc.constantFrom(...fields), fc.nat(), (field, seed) => {
      const parts = field.split('.');
      const name = parts.pop();
      const at = seed % (name.length - 1);
      const typed = name.slice(0, at) + name[at + 1] + name[at] + name.slice(at + 2);
      fc.pre(!fieldName(parts.join('.'), typed));
      expect(unknownKeyIn(parts.join('.'), typed).severity).toBe('error');
    }),
    { ...SEEDED, numRuns: 500 },
  );
});

it('converts a slip into its field, and drops what it cannot be sure of, each with a note', () => {
  const { ok, spec, changes, text } = convertSpec(`${ONE_NODE}upgradeStrategy:
  drian: true # since the outage
  max_unavailable_workers: lots
kubelet: {fail_swap_on: true}
network: {plugin: flannel, options: {flannel_image: eth0}}
ssh_key_path: ~/.ssh/a
ssh_key_paht: ~/.ssh/b
colour: blue
`);

  expect(ok).toBe(true);
  expect(changes.filter(({ line }) => line).map(({ line, message }) => `${line} ${message}`)).toEqual([
    expect.stringMatching(/^6 Renamed to "drain"/),
    expect.stringMatching(/^7 Removed.*"max_unavailable_worker"/),
    expect.stringMatching(/^8 Removed.*under services/),
    expect.stringMatching(/^9 Removed.*"flannel_iface"/),
    expect.stringMatching(/^11 Removed.*"ssh_key_path"/),
  ]);
  expect(spec).toMatchObject({ upgrade_strategy: { drain: true }, ssh_key_path: '~/.ssh/a' });
  expect(text).toMatch(/drain: true # since the outage.*colour: blue/s);
});

it('does not drop a key that an anchor also brings to a block where it is a field', () => {
  const source = `x-host: &host {user: ops, labels: {zone: a}}
nodes: [{<<: *host, address: 192.0.2.1, role: [etcd, controlplane, worker]}]
bastion_host: {<<: *host, address: 192.0.2.9}
`;
  const { spec, problems } = convertSpec(source);

  expect(spec.nodes).toEqual(parseSpec(source).spec.nodes);
  expect(problems).toMatchObject([{ severity: 'error', path: 'bastion_host.labels' }]);
});
