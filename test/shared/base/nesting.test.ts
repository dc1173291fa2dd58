import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { Parser, parseAllDocuments, stringify } from 'yaml';
import { mergedKubeconfig } from '../../../cli/kubeconfig/merge-kubeconfig.ts';
import { sha256 } from '../../../shared/base/digest.ts';
import {
  isJsonTooDeep,
  isTooDeep,
  MAX_NESTING,
  readYamlDocument,
  readYamlDocuments,
} from '../../../shared/base/nesting.ts';
import { encryptionRulesOf } from '../../../shared/operations/takeover/keys.ts';
import { readRkeState } from '../../../shared/operations/takeover/rke-state.ts';
import { parseValues } from '../../../shared/parts/flux/helm-values.ts';
import { fetchManifest } from '../../../shared/parts/flux/release.ts';
import { parseSpec } from '../../../shared/validate/parse.ts';
import { ALL_ROLES, nodeAt } from '../../support/fixtures.ts';

const SHAPES: Record<string, (levels: number) => string> = {
  brackets: (levels) => '['.repeat(levels) + ']'.repeat(levels),
  braces: (levels) => `${'{a: '.repeat(levels)}1${'}'.repeat(levels)}`,
  dashes: (levels) => `${'- '.repeat(levels)}x`,
  'question marks': (levels) => `${'? '.repeat(levels)}x`,
  indentation: (levels) => Array.from({ length: levels }, (_, level) => `${' '.repeat(level)}a:`).join('\n'),
};
const DEEP = SHAPES.brackets(400_000);

/** Stands in for a clock: the result, and how many tokens the parser was given for it. */
async function withTokenCount(action) {
  const next = vi.spyOn(Parser.prototype, 'next');
  try {
    return { result: await action(), tokens: next.mock.calls.length };
  } finally {
    next.mockRestore();
  }
}

function errorsOf(fields) {
  const { problems } = parseSpec(JSON.stringify({ nodes: [nodeAt(1, ALL_ROLES)], ...fields }));
  return problems.map(({ path, message }) => `${path}: ${message}`).join('\n');
}

it.for(Object.keys(SHAPES))('takes as many levels of %s as the limit says, and no more', (name) => {
  expect(readYamlDocument(SHAPES[name](MAX_NESTING)).errors).toEqual([]);
  expect(isTooDeep(readYamlDocument(SHAPES[name](MAX_NESTING + 1)))).toBe(true);
});

it('reads any other text as the library does, and refuses the same', () => {
  const pieces = [
    'a',
    ': ',
    '- ',
    '\n',
    '  ',
    '[',
    ']',
    '{',
    '}',
    ', ',
    '"',
    '---\n',
    '&x ',
    '*x',
    '|\n',
    '#',
    '? ',
  ];
  const broken = fc.array(fc.constantFrom(...pieces), { maxLength: 15 }).map((each) => each.join(''));
  const outcome = (documents) =>
    documents.some(({ errors }) => errors.length > 0)
      ? 'refused'
      : documents.flatMap(({ contents }) => (contents ? [JSON.stringify(contents)] : []));
  fc.assert(
    fc.property(fc.oneof(broken, fc.jsonValue().map(stringify)), (text) => {
      expect(outcome(readYamlDocuments(text))).toEqual(outcome(parseAllDocuments(text)));
    }),
    { seed: 18, numRuns: 500 },
  );
});

it('counts no bracket that is inside a JSON string', () => {
  const text = fc.string({ unit: fc.constantFrom('[', '{', ']', '"', '\\', 'a') });
  fc.assert(
    fc.property(text, fc.integer({ min: MAX_NESTING - 2, max: MAX_NESTING + 2 }), (inner, levels) => {
      const json = `${`[${JSON.stringify(inner)},`.repeat(levels)}0${']'.repeat(levels)}`;
      expect(isJsonTooDeep(json)).toBe(levels > MAX_NESTING);
    }),
    { seed: 18 },
  );
});

describe('400,000 levels are refused without being parsed', () => {
  const TOO_DEEP = 'nested deeper than the limit of 500 levels';
  const message = (action) =>
    Promise.resolve()
      .then(action)
      .catch((error) => error.message);
  const extension = {
    extension_type: 'x',
    version: '1.0.0',
    chart: { repository: 'https://charts.example.com' },
  };

  it.for<[string, () => unknown, string]>([
    ['addons', () => errorsOf({ addons: DEEP }), `addons: Its line 1 is ${TOO_DEEP}`],
    ['addons, as dashes', () => errorsOf({ addons: SHAPES.dashes(400_000) }), TOO_DEEP],
    ['addons, only closed', () => errorsOf({ addons: ']'.repeat(400_000) }), 'is not valid YAML'],
    [
      'addons_include',
      () => errorsOf({ addons_include: [`kind: A\nspec: ${DEEP}`] }),
      `line 2 is ${TOO_DEEP}`,
    ],
    ['Helm values', () => errorsOf({ extensions: { a: { ...extension, values: DEEP } } }), TOO_DEEP],
    [
      'a structure',
      () => errorsOf({ services: { 'kube-api': { admission_configuration: DEEP } } }),
      TOO_DEEP,
    ],
    [
      'cluster_yaml, as dashes',
      () => errorsOf({ cluster_yaml: SHAPES.dashes(400_000) }),
      'limit of 64 levels',
    ],
    [
      "Flux's manifest",
      () => fetchManifest(async () => DEEP, '2.7.0', sha256(DEEP)),
      'not a Kubernetes manifest',
    ],
    ['a kubeconfig to merge into', () => mergedKubeconfig('config', DEEP, ''), 'is not a kubeconfig'],
    ["RKE's state", () => readRkeState(DEEP), TOO_DEEP],
    ["RKE's encryption file", () => `${encryptionRulesOf({ encryption: DEEP }).length} rules`, '0 rules'],
  ])('in %s', async ([, action, expected]) => {
    const { result, tokens } = await withTokenCount(() => message(action));
    expect(result).toContain(expected);
    expect(tokens).toBeLessThan(10_000);
  });
});

it('takes Helm values of the greatest depth', () => {
  expect(parseValues(SHAPES.braces(MAX_NESTING))).toHaveProperty('a.a.a');
});

it('refuses a cluster_yaml that is inside too many others', () => {
  const inside = (count: number) =>
    count ? { cluster_yaml: stringify(inside(count - 1)) } : { dns: { provider: 'none' } };
  expect(errorsOf(inside(8))).not.toContain('cluster_yaml');
  expect(errorsOf(inside(9))).toContain('cluster_yaml: Is nested deeper than the limit of 8 documents.');
});

it("leaves the library's own parsers to text that Keelson wrote, or has read already", () => {
  const users = ['shared', 'functions', 'cli', 'agent']
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
    .filter(
      (file) =>
        file.endsWith('.ts') &&
        /\bparse(AllDocuments|Document)?\b[^;]*from 'yaml'/.test(readFileSync(file, 'utf8')),
    );
  expect(users.sort()).toEqual([
    'cli/console/spec-files.ts',
    'cli/lab/dind.ts',
    'shared/operations/convert/editor.ts',
  ]);
});
