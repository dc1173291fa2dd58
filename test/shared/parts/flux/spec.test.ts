import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { findCycle } from '../../../../shared/parts/flux/checks/cycles.ts';
import { maskSecrets } from '../../../../shared/spec/secrets.ts';
import { parseSpec } from '../../../../shared/validate/parse.ts';
import { SEEDED, specWith } from '../../../support/fixtures.ts';
import { ONE_NODE } from '../../spec/fixtures.ts';
import {
  CERTIFICATE,
  CHART,
  GIT,
  HTTPS_URL,
  KNOWN_HOSTS,
  PRIVATE_KEY,
  problemsOf,
  SSH_URL,
} from './fixtures.ts';
import { SOURCE_FORMS } from './source-forms.ts';

const flux = (fields: object) => ({ flux: { a: { ...GIT, ...fields } } });
const git = (fields: object) => flux({ git_repository: { url: HTTPS_URL, ...fields } });
const source = (name: string, fields: object) => ({ flux: { a: { [name]: fields } } });
const blob = (fields: object) =>
  source('azure_blob', { url: 'https://blob.example.com', container_name: 'c', ...fields });
const extension = (fields: object) => ({ extensions: { a: { ...CHART, ...fields } } });
const legacy = (fields: object) => ({
  source_control_configurations: { a: { repository_url: HTTPS_URL, ...fields } },
});
const TENANT = { scope: 'namespace', namespace: 'shop' };

describe('validation', () => {
  it.for<[object, RegExp]>([
    [{ flux: { a: {} } }, /flux\.a: Give one source/],
    [{ flux: { A_b: GIT } }, /flux/],
    [flux({ bucket: { url: 's3.example.com', bucket_name: 'b' } }), /bucket: Cannot be combined/],
    [flux({ source_kind: 'Bucket' }), /source_kind: .*GitRepository/],
    [flux({ kustomizations: { x: { depends_on: ['y'] } } }), /x\.depends_on: .*no kustomization "y"/],
    [flux({ kustomizations: { x: { depends_on: ['y'] }, y: { depends_on: ['x'] } } }), /x → y → x/],
    [flux({ kustomizations: { x: { path: '../up' } } }), /x\.path: .*inside the source/],
    [flux({ kustomizations: { ['x'.repeat(62)]: {} } }), /longer than 63/],
    [flux({ kustomizations: { x: { post_build: { substitute: { 'a-b': 'c' } } } } }), /A variable has/],
    [flux({ wait_for_reconciliation: true, reconciliation_wait_duration: 'PT2H' }), /1s to 1h/],
    [flux({ configuration_protected_settings: { token: 'not base64!' } }), /base64/],
    [git({ url: 'git://git.example.com/a' }), /url: Must be a URL/],
    [git({ url: 'https://me:hush@git.example.com/a' }), /url: Must not hold a user name/],
    [git({ url: SSH_URL }), /ssh_known_hosts: .*ssh-keyscan/],
    [git({ url: SSH_URL, ssh_known_hosts: KNOWN_HOSTS, https_user: 'me' }), /https_user: It is for an HTTP/],
    [git({ ssh_private_key: PRIVATE_KEY }), /ssh_private_key: It is for an SSH/],
    [git({ https_user: 'me' }), /https_key: .*go together/],
    [git({ https_ca_cert: `${CERTIFICATE}\n${PRIVATE_KEY}` }), /Holds a private key/],
    [git({ local_auth_ref: 's', https_ca_cert: CERTIFICATE }), /local_auth_ref/],
    [git({ repository_ref: { branch: 'b', tag: 't' } }), /tag: Cannot be combined/],
    [git({ repository_ref: { commit: 'abc123' } }), /full hash/],
    [git({ sync_interval_in_seconds: 0 }), /sync_interval_in_seconds/],
    [source('bucket', { url: 'https://s3.example.com', bucket_name: 'b', insecure: true }), /contradicts/],
    [source('bucket', { url: 'https://s3.example.com/b', bucket_name: 'b' }), /no path/],
    [source('bucket', { url: 's3.example.com', bucket_name: 'b', access_key: 'k' }), /secret_key/],
    [source('oci_repository', { url: 'oci://registry.example.com/a:v1' }), /in repository_ref/],
    [blob({ account_key: 'k', sas_token: 't' }), /sas_token: Cannot be combined/],
    [blob({ service_principal: { tenant_id: 't', client_id: 'c' } }), /Give "client_secret" or/],
    [flux({ ...TENANT, namespace: 'kube-system' }), /confines nothing/],
    [flux({ ...TENANT, namespace: 'flux-system' }), /confines nothing/],
    [{ ...flux(TENANT), flux_system: { multi_tenancy: false } }, /multi-tenancy is off/],
    [
      { flux: { a: { ...GIT, ...TENANT }, b: { ...GIT, namespace: 'shop' } } },
      /flux\.a: It would share shop/,
    ],
    [
      {
        flux: { a: { ...GIT, kustomizations: { 'b-c': {} } }, 'a-b': { ...GIT, kustomizations: { c: {} } } },
      },
      /also makes Kustomization default\/a-b-c/,
    ],
    [extension({ chart: undefined, extension_type: 'microsoft.dapr' }), /catalogue is not available/],
    [extension({ version: undefined }), /Give "version"/],
    [extension({ version: '1.x' }), /full version/],
    [extension({ auto_upgrade_minor_version: true }), /Cannot be combined with "version"/],
    [extension({ scope: { cluster: {}, namespace: {} } }), /Cannot be combined/],
    [extension({ values: '[1]' }), /one YAML map/],
    [extension({ configuration_settings: { a: '1', 'a.b': '2' } }), /Another setting/],
    [extension({ configuration_settings: { 'a..b': '2' } }), /names between dots/],
    [
      extension({
        configuration_settings: { 'a[0]': '1' },
        configuration_protected_settings: { 'a[1]': '2' },
      }),
      /replaces a list whole/,
    ],
    [{ extensions: { f: { extension_type: 'microsoft.flux' } }, flux_system: {} }, /describes Flux itself/],
    [legacy({ operator_params: '--manifest-generation=true' }), /cannot be translated/],
    [legacy({ operator_params: '--git-poll-interval=soon' }), /must be a duration/],
    [legacy({ operator_params: '--git-path=../a' }), /inside the repository/],
    [legacy({ repository_url: SSH_URL }), /a\.ssh_known_hosts_contents: /],
    [{ ...legacy({}), ...flux({}) }, /named a too/],
  ])('refuses %j', ([fields, pattern]) => {
    const problems = problemsOf(fields);
    expect(problems).toEqual([expect.stringMatching(pattern)]);
    expect(problems[0]).toMatch(/^error /);
  });

  it.for<[object, RegExp]>([
    [git({ url: 'http://git.example.com/a', https_user: 'me', https_key: 'hush' }), /unencrypted/],
    [flux({ reconciliation_wait_duration: 'PT5M' }), /no effect/],
    [extension({ release_train: 'Preview' }), /version is pinned/],
    [extension({ plan: { name: 'n', product: 'p', publisher: 'q' } }), /plan: .*kept as metadata/],
    [extension({ identity: { type: 'SystemAssigned' } }), /identity: .*kept as metadata/],
    [
      extension({ aksAssignedIdentity: { type: 'SystemAssigned' } }),
      /aks_assigned_identity: .*kept as metadata/,
    ],
    [legacy({ operator_params: '--git-user=me' }), /--git-user has no effect/],
    [legacy({ helm_operator_properties: { chart_version: '1.2.0' } }), /Helm operator of Flux 1/],
    [{ flux_system: { managed: false, version: '2.9.0' } }, /does not manage/],
  ])('warns of %j', ([fields, pattern]) => {
    const problems = problemsOf(fields);
    expect(problems).toEqual([expect.stringMatching(pattern)]);
    expect(problems[0]).toMatch(/^warning /);
  });

  it('accepts the example, and each example of the manual', () => {
    expect(parseSpec(readFileSync('examples/flux.yml', 'utf8')).problems).toEqual([]);
    const examples = [...readFileSync('docs/guides/flux.md', 'utf8').matchAll(/```yaml\n([^`]+)/g)];
    expect(examples.map(([, text]) => parseSpec(ONE_NODE + text).problems)).toEqual([[], []]);
  });

  it('reports, and never throws, whatever is in place of a value', () => {
    const fields = {
      flux: {
        ...Object.fromEntries(Object.entries(SOURCE_FORMS).map(([name, { given }]) => [name, given])),
        k: {
          ...GIT,
          kustomizations: {
            x: {},
            y: {
              depends_on: ['x'],
              post_build: { substitute: { a: 'b' }, substitute_from: [{ kind: 'Secret', name: 's' }] },
            },
          },
        },
      },
      ...extension({
        values: 'a: 1',
        configuration_settings: { b: '1' },
        configuration_protected_settings: { c: '1' },
        scope: { namespace: { target_namespace: 't' } },
      }),
      ...legacy({
        operator_params: '--git-path=a',
        operator_instance_name: 'old',
        configuration_protected_settings: { httpsUser: 'bWU=', httpsKey: 'bWU=' },
      }),
    };
    const pathsIn = (value: unknown): string[][] =>
      typeof value === 'object'
        ? Object.entries(value).flatMap(([key, child]) => [
            [key],
            ...pathsIn(child).map((rest) => [key, ...rest]),
          ])
        : [];
    const odd = fc.constantFrom(
      null,
      '',
      'a b\n',
      -1,
      true,
      [],
      [[]],
      {},
      { a: {} },
      { env: 'NAME' },
      undefined,
    );
    const entries = pathsIn(fields).filter((path) => path.length > 1);
    fc.assert(
      fc.property(fc.constantFrom(...entries), odd, ([section, name, ...rest], value) => {
        const spec = { [section]: { [name]: structuredClone(fields[section][name]) } };
        const path = [section, name, ...rest];
        path.slice(0, -1).reduce((parent, key) => parent[key], spec)[path.at(-1)] = value;
        for (const problem of problemsOf(spec)) expect(problem).toMatch(new RegExp(`^\\w+ ${section}`));
      }),
      { ...SEEDED, numRuns: 300 },
    );
  });

  it('finds a cycle exactly when the kustomizations cannot be ordered', () => {
    const names = [...'abcde'];
    fc.assert(
      fc.property(
        fc.tuple(...names.map(() => fc.subarray(names, { maxLength: 1 }))),
        fc.subarray(names),
        (edges, more) => {
          const graph = new Map(
            names.map((name, index) => [name, [...edges[index], ...more.filter((other) => other < name)]]),
          );
          const leadsOn = (name: string, steps: number): boolean =>
            steps === 0 || graph.get(name).some((next) => leadsOn(next, steps - 1));
          const cycle = findCycle(graph);
          expect(cycle !== undefined).toBe(names.some((name) => leadsOn(name, names.length)));
          expect(cycle?.at(-1)).toBe(cycle?.[0]);
          for (const [index, name] of (cycle ?? []).slice(1).entries())
            expect(graph.get(cycle[index])).toContain(name);
        },
      ),
      { ...SEEDED, numRuns: 200 },
    );
  });
});

it('masks every credential and protected setting', () => {
  const forms = Object.entries(SOURCE_FORMS).map(([name, { given }]) => [name, given]);
  const spec = specWith({
    flux: Object.fromEntries(forms),
    ...extension({
      chart: { ...CHART.chart, username: 'me', password: 'hush' },
      configuration_protected_settings: { a: 'hush' },
    }),
    ...legacy({ configuration_protected_settings: { httpsUser: btoa('me'), httpsKey: btoa('hush') } }),
  });
  const secrets = [
    'hush',
    btoa('hush'),
    'p@ss',
    'PRIVATE KEY',
    btoa(PRIVATE_KEY),
    'sec/ret',
    btoa('sec/ret'),
    'a2V5"',
    'sig=',
  ];
  const shownIn = (value: object) => secrets.filter((secret) => JSON.stringify(value).includes(secret));
  expect(shownIn(spec)).toEqual(secrets);
  expect(shownIn(maskSecrets(spec))).toEqual([]);
});
