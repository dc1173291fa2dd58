import { existsSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { convertSpec } from '../../../shared/operations/convert/convert.ts';
import { ANY_KEY, fieldName } from '../../../shared/spec/field-names.ts';
import { childPath } from '../../../shared/spec/problem.ts';
import { ROLES } from '../../../shared/spec/schema.ts';
import { UNSUPPORTED } from '../../../shared/spec/unsupported.ts';
import { parseSpec } from '../../../shared/validate/parse.ts';
import { contentOf, render, specWith } from '../../support/fixtures.ts';
import { fieldReference, isKeelsonsOwn, statusOf } from './field-reference.ts';

// Other people's files, which are kept outside the repository.
const data = new URL('../../../../shared/data/', import.meta.url);
const read = (name: string): string => readFileSync(new URL(name, data), 'utf8');
const withData = it.skipIf(!existsSync(new URL('cluster-yml/expected.json', data)));

withData('reads the nodes and roles of public cluster.yml files', () => {
  const expected: Record<string, Record<string, unknown>> = JSON.parse(read('cluster-yml/expected.json'));
  for (const [name, counts] of Object.entries(expected)) {
    const { ok, spec } = parseSpec(read(`cluster-yml/${name}`));
    expect(spec?.nodes.length, name).toBe(counts.nodes);
    for (const role of ROLES) {
      expect(spec?.nodes.filter((node) => node.role.includes(role)).length, name).toBe(counts[role]);
    }
    if (!counts.rkeAccepts) expect(ok, name).toBe(false);
  }
});

withData.each([
  ['14-invented-roles.yml', 7, '"gateway" is not one of'],
  ['15-broken-indentation.yml', 34, 'Not valid YAML'],
  ['19-services-at-top-level.yml', 23, 'v1.17.4 is not supported'],
  ['20-external-etcd.yml', 37, 'needs "ca_cert"'],
])('names the fault that RKE finds in %s, and its line', (name, line, message) => {
  expect(parseSpec(read(`cluster-yml/${name}`)).problems).toContainEqual(
    expect.objectContaining({ severity: 'error', line, message: expect.stringContaining(message) }),
  );
});

withData('converts each file that RKE accepts into a valid one, with its nodes and its comments', () => {
  const files = Object.entries(JSON.parse(read('cluster-yml/expected.json')));
  for (const [name] of files.filter(([, { rkeAccepts }]) => rkeAccepts)) {
    const source = read(`cluster-yml/${name}`);
    const { text } = convertSpec(source);
    const { problems, spec } = parseSpec(text);

    expect(
      problems.filter(({ severity }) => severity === 'error'),
      name,
    ).toEqual([]);
    expect(spec.nodes, name).toEqual(parseSpec(source).spec.nodes);
    for (const comment of source.match(/(?<=^|\s)#.*\S/gm) ?? []) expect(text, name).toContain(comment);
    expect(convertSpec(text).changes, name).toEqual([]);
  }
});

const errorsOf = ({ problems }) => problems.filter(({ severity }) => severity === 'error');

withData('names each retired flag and admission plugin of a CIS file, and converts each with a note', () => {
  const source = read('old-flags/cis-flags.yml');
  const converted = convertSpec(source);
  const said = (all) => all.map(({ path, message }) => `${path}: ${message}`).join('\n');

  expect(errorsOf(converted)).toEqual([]);
  for (const name of [
    'repair-malformed-updates',
    'experimental-encryption-provider-config',
    'scheduler.extra_args.address',
    'kube-controller.extra_args.address',
    'DenyEscalatingExec',
    'PersistentVolumeLabel',
  ]) {
    expect(said(errorsOf(parseSpec(source)))).toContain(name);
    expect(said(converted.changes)).toContain(name);
    expect(JSON.stringify(converted.spec.services)).not.toContain(name.split('.').at(-1));
  }
  expect(converted.spec.services['kube-api'].extra_args['enable-admission-plugins']).toContain(
    'AlwaysPullImages',
  );
});

withData("keeps listen-metrics-urls, and gives it to etcd's unit", () => {
  const { ok, spec } = convertSpec(read('old-flags/etcd-metrics.yml'));
  const services = { etcd: spec.services.etcd };

  expect(ok).toBe(true);
  expect(contentOf(render(specWith({ services })), '/etc/systemd/system/etcd.service')).toContain(
    '--listen-metrics-urls=http://0.0.0.0:2381',
  );
});

withData('says to quote an annotation that is not text, after which the file is valid', () => {
  const source = read('old-flags/openstack.yml');
  expect(errorsOf(convertSpec(source))).toMatchObject([
    { path: 'addons', message: expect.stringMatching(/metadata.annotations.*Quote it/) },
  ]);
  expect(convertSpec(source.replace('is-default-class: true', 'is-default-class: "true"')).ok).toBe(true);
});

/** An entry of a list may need a name before its other fields are read. */
function documentWith([key, ...rest]) {
  if (key === undefined) return 'x';
  const value = documentWith(rest);
  return key.endsWith('[]')
    ? { [key.slice(0, -2)]: [{ name: 'x', service: 'x', ...value }] }
    : { [key]: value };
}

/** Pulumi's `a.b[].c`, as the reference names it. */
function referenceNameOf(pulumiName) {
  let path = '';
  for (const part of pulumiName.split('.')) {
    const name = fieldName(path, part.replace('[]', '')) ?? part.replace('clusterYaml', 'cluster_yaml');
    path = childPath(path, name);
    if (UNSUPPORTED.has(path)) break;
    if (fieldName(path, ANY_KEY)) path = childPath(path, ANY_KEY);
  }
  return path;
}

withData("recognises every field of Pulumi's RKE provider, and has a status for it", () => {
  const rows = read('rke-fields.tsv').trim().split('\n').slice(1);
  expect(rows.length).toBeGreaterThan(300);
  for (const [field] of rows.map((row) => row.split('\t'))) {
    const document = documentWith(field.split('.'));
    const unknown = parseSpec(JSON.stringify(document)).problems.filter(
      ({ path, message }) => message.startsWith('Unknown field') && !/\.(name|service)$/.test(path),
    );
    expect(unknown, field).toEqual([]);
    expect(statusOf(referenceNameOf(field)), field).toBeDefined();
    expect(isKeelsonsOwn(referenceNameOf(field)), field).toBe(false);
  }
});

it('has a field reference that is up to date', async () => {
  await expect(fieldReference()).toMatchFileSnapshot('../../../docs/reference/rke-fields.md');
});
