import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { DESCRIPTIONS, isCloudSetting } from '../../shared/spec/descriptions/index.ts';
import { SUPPORTED } from '../../shared/spec/field-names.ts';
import { parseSpec } from '../../shared/validate/parse.ts';
import { ONE_NODE, specOf } from '../shared/spec/fixtures.ts';
import { CLI, runNode } from '../support/aws/deployment.ts';
import { markedIn } from './json-schema.ts';

it('describes every field, and no other', () => {
  expect([...DESCRIPTIONS.keys()].sort()).toEqual(SUPPORTED.filter((field) => !isCloudSetting(field)).sort());
});

it.each([
  'ssh_key: {env: KEY}\ntrusted_ca: {file: ca.pem}',
  'network: {mtu: "1400", plugin: Canal}\ndisable_port_check: yes',
  'network: {mtu: 0}\ndns:\nssh_key_path: ""\nagent: false\nbastion_host: {address: ""}',
  'authentication: {sans: k8s.example.com}\nreconcile: {window: {from: "01:00", until: "05:00", days: "Sat, sun"}}',
  'services: {kubelet: {extra_args: {max-pods: 200, v: }, extra_binds: [/a:/a]}}\nignore_docker_version: true',
  'clusterName: a\nservices: {kube_api: {}, etcd: {backup_config: {s3_backup_config: {bucket_name: abc}}}}',
  'x-limits: &limits {max-pods: 200}\nservices: {kubelet: {extra_args: {<<: *limits}}}',
  'services: {kube-api: {audit_log: {configuration: {policy: {rules: [{level: None}]}}}}}',
])('takes what the reader takes: %j', (lines) => {
  expect(parseSpec(ONE_NODE + lines).ok).toBe(true);
  expect(markedIn(ONE_NODE + lines)).toEqual([]);
});

it('takes a spec with its defaults written out', () => {
  expect(markedIn(JSON.stringify(specOf(ONE_NODE)))).toEqual([]);
});

it.each([
  ['nodes: [{address: a, user: b, role: [master]}]', '/nodes/0/role/0'],
  ['nodes: [{user: b, role: etcd}]', '/nodes/0/address'],
  ['nodes: [{address: a, user: b, role: etcd, port: 70000}]', '/nodes/0/port'],
  ['network: {plugn: canal}', '/network/plugn'],
  ['kubernetes_verison: v1.34.3', '/kubernetes_verison'],
  ['disable_port_check: maybe', '/disable_port_check'],
  ['ssh_key: {variable: KEY}', '/ssh_key'],
  ['flux: {apps: {kustomizations: {web: {prun: true}}}}', '/flux/apps/kustomizations/web/prun'],
])('marks the mistake in %j', (text, place) => {
  expect(markedIn(text)).toContain(place);
});

// Other people's files, which are kept outside the repository.
const PUBLIC = '../shared/data/cluster-yml';

it.skipIf(!existsSync(PUBLIC))('marks nothing in a public file that the reader has no complaint of', () => {
  for (const name of readdirSync(PUBLIC).filter((file) => /\.ya?ml$/.test(file))) {
    const text = readFileSync(join(PUBLIC, name), 'utf8');
    const { spec, problems } = parseSpec(text);
    const lastKeys = problems.map(({ path }) => /([\w-]*)[^a-z]*$/i.exec(path)[1]);
    const unexplained = (spec ? markedIn(text) : []).filter(
      (place) => !lastKeys.some((key) => place.includes(`/${key}`)),
    );
    expect(unexplained, name).toEqual([]);
  }
});

it('is written by `keelson init` where the spec looks for it, and can be refreshed alone', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'keelson-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  await runNode([CLI, 'init', '-f', join(folder, 'edge.yml')]);
  const text = readFileSync(join(folder, 'edge.yml'), 'utf8');
  const schema = join(folder, /^# yaml-language-server: \$schema=(\.\/\S+)\n/.exec(text)[1]);
  const isCurrent = (): boolean => readFileSync(schema).equals(readFileSync('schema.json'));
  expect([isCurrent(), markedIn(text)]).toEqual([true, []]);

  writeFileSync(schema, '{}');
  await runNode([CLI, 'init', '-f', schema]);

  expect(isCurrent()).toBe(true);
});
