import fc from 'fast-check';
import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { specSchema } from '../../../shared/spec/schema.ts';
import { starterSpec } from '../../../shared/spec/template.ts';
import { parseSpec } from '../../../shared/validate/parse.ts';
import { ONE_NODE, specOf } from '../spec/fixtures.ts';

const RUNS = { seed: 20_251, numRuns: 200 };

const word = fc.stringMatching(/^[a-z][a-z0-9]{0,8}$/);
const labelValue = fc.oneof(word, fc.constantFrom('', '1.10', '0755', 'true', 'null', 'no'));
const plain = { noNullPrototype: true };

const documents = fc
  .record({
    nodes: fc.array(
      fc.record({
        user: word,
        port: fc.integer({ min: 1, max: 65535 }),
        labels: fc.dictionary(word, labelValue, plain),
      }),
      { minLength: 1, maxLength: 4 },
    ),
    extra_args: fc.dictionary(fc.constantFrom('provider-id', 'vmodule', 'node_labels'), fc.string(), plain),
    fail_swap_on: fc.boolean(),
  })
  .map(({ nodes, ...kubelet }) => ({
    nodes: nodes.map((node, index) => ({
      ...node,
      address: `192.0.2.${index + 1}`,
      role: index === 0 ? ['worker', 'etcd', 'controlplane'] : ['worker'],
    })),
    services: { kubelet },
  }));

it('reads YAML, JSON and camelCase alike, and agrees with the schema', () => {
  fc.assert(
    fc.property(documents, (document) => {
      const expected = specSchema.parse(document);
      const json = JSON.stringify(document);
      const camel = json.replace('"extra_args"', '"extraArgs"').replace('"fail_swap_on"', '"failSwapOn"');
      for (const text of [stringify(document), stringify(document).replaceAll('\n', '\r\n'), json, camel]) {
        expect(specOf(text)).toEqual(expected);
      }
      expect(specOf(JSON.stringify(expected))).toEqual(expected);
    }),
    { ...RUNS, numRuns: 60 },
  );
});

it('answers any damaged file with problems on lines that exist', () => {
  const clean = starterSpec('demo').replace(/^# (bastion_host|services| )/gm, '$1');
  const junk = fc.oneof(
    fc.string({ unit: 'binary', maxLength: 3 }),
    fc.constantFrom(...'\n\t:-[]{}&*!|>"\'#?%', '<<: ', '\n---\n', '[a: b]'),
  );
  fc.assert(
    fc.property(fc.nat(clean.length), fc.nat(30), junk, (at, cut, inserted) => {
      const text = clean.slice(0, at) + inserted + clean.slice(at + cut);
      const { ok, problems, spec } = parseSpec(text);
      for (const { line } of problems) {
        expect(line).toBeGreaterThan(0);
        expect(line).toBeLessThanOrEqual(text.split(/[\r\n]/).length);
      }
      if (ok) expect(specSchema.parse(spec)).toEqual(spec);
    }),
    { ...RUNS, numRuns: 500 },
  );
});

it('takes a value of any shape in any field', () => {
  const fields = [
    'nodes',
    'bastion_host',
    'network',
    'services',
    'private_registries',
    'proxy',
    'ssh_key',
    'addons',
  ];
  fc.assert(
    fc.property(fc.constantFrom(...fields), fc.jsonValue({ maxDepth: 3 }), (field, value) => {
      const { ok, spec } = parseSpec(JSON.stringify({ ...specOf(ONE_NODE), [field]: value }));
      if (ok) expect(specSchema.parse(spec)).toEqual(spec);
    }),
    RUNS,
  );
});

it('never repeats a password, however it breaks the YAML', () => {
  const marks = fc.string({ unit: fc.constantFrom(...' ,:"\'\\!&*|>[]{}%@`#\n'), maxLength: 2 });
  const places = fc.constantFrom(
    'ssh_key_passphrase: $',
    'private_registries: [{url: a, user: b, password: $}]',
    'proxy:\n  http_proxy: http://a:$@b',
  );
  fc.assert(
    fc.property(places, marks, marks, (place, before, within) => {
      const { problems } = parseSpec(
        ONE_NODE + place.replace('$', () => `${before}x7Qz9k${within}swordfish`),
      );
      expect(JSON.stringify(problems)).not.toMatch(/x7Qz9k|swordfish/);
    }),
    { ...RUNS, numRuns: 500 },
  );
});

it('reports a quote or a bracket that is not closed at the line that opens it', () => {
  const opened = fc.constantFrom('"a', "'a", '[a, b', '{a: b', '[{a: b}');
  fc.assert(
    fc.property(fc.nat(5), opened, fc.constantFrom('\n', '\r\n'), (above, value, ending) => {
      const text = `${'# [note]\n'.repeat(above)}prefix_path: ${value}\n\nnodes:\n  - address: a\n`;
      expect(parseSpec(text.replaceAll('\n', ending)).problems).toMatchObject([
        { line: above + 1, message: expect.stringContaining('not closed') },
      ]);
    }),
    RUNS,
  );
});
