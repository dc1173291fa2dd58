import { execFile } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { mergedKubeconfig } from '../../cli/kubeconfig/merge-kubeconfig.ts';
import { suppliedKubeconfig } from '../../shared/kube/supplied-kubeconfig.ts';
import { createAuthority, DAY_MS, issueCertificate } from '../../shared/pki/certificates.ts';
import { BGP, NODES, variablesOf } from '../shared/parts/kube-vip/fixtures.ts';

const directory = fs.mkdtempSync(join(tmpdir(), 'keelson-'));
afterAll(() => fs.rmSync(directory, { recursive: true }));
const at = (name: string): string => join(directory, name);

/** No home can be made there, so whatever succeeds was offline. */
function keelson(line: string, variables = {}): Promise<{ code: number; stdout: string; stderr: string }> {
  const env = { HOME: directory, KEELSON_HOME: '/dev/null/home', ...variables };
  return new Promise((done) =>
    execFile(
      process.execPath,
      [resolve('dist/keelson.js'), ...line.split(' ')],
      { cwd: directory, env },
      (error, stdout, stderr) => done({ code: Number(error?.code ?? 0), stdout, stderr }),
    ),
  );
}

const authority = await createAuthority('ca');
const pair = await issueCertificate(
  authority,
  { commonName: 'system:node:w1', group: 'system:nodes', usages: ['client'] },
  DAY_MS,
);
const supplied = { cluster: 'edge', ca: authority.certificate, ...pair };
const FILES = '--ca ca.pem --cert cert.pem --key key.pem';
fs.writeFileSync(at('ca.pem'), authority.certificate);
fs.writeFileSync(at('cert.pem'), pair.certificate);
fs.writeFileSync(at('key.pem'), pair.key);

const OTHERS = `# mine
kind: Config
clusters:
  - {name: prod, cluster: {server: "https://prod"}}
users: null
contexts:
  - {name: prod, context: {cluster: prod, user: me}}
current-context: prod
`;

describe('keelson render kube-vip', () => {
  const kube_vip = { ...BGP, svc_enable: true, bgp_peers: [{ env: 'PEER' }] };
  fs.writeFileSync(at('cluster.yml'), JSON.stringify({ ssh_key_path: 'absent', nodes: NODES, kube_vip }));

  it("prints a node's Pod, with its secrets resolved, and the rights on request", async () => {
    const { stdout } = await keelson('render kube-vip --node n3 --rbac', { PEER: '192.0.2.254:65001:pw' });
    const objects = parseAllDocuments(stdout).map((document) => document.toJS());
    expect(objects.map(({ kind }) => kind)).toEqual(['Pod', 'ClusterRole', 'ClusterRoleBinding']);
    expect(variablesOf(objects[0])).toMatchObject({ vip_nodename: 'n3', bgp_peers: '192.0.2.254:65001:pw' });
  });

  it('prints the problems and no Pod', async () => {
    expect(await keelson('render kube-vip')).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('cluster.yml:1: error: kube_vip.bgp_peers[0]'),
    });
  });
});

describe('a kubeconfig from supplied files', () => {
  it('is printed as an object and as YAML', async () => {
    const { stdout } = await keelson(
      `kubeconfig edge ${FILES} --type worker --node w1 --server 192.0.2.7 --json`,
    );
    const { config, kubeconfig } = JSON.parse(stdout);
    expect(parse(kubeconfig)).toEqual(config);
    expect(config).toMatchObject({
      clusters: [
        { cluster: { server: 'https://192.0.2.7:6443', 'certificate-authority-data': btoa(supplied.ca) } },
      ],
      users: [
        { user: { 'client-certificate-data': btoa(pair.certificate), 'client-key-data': btoa(pair.key) } },
      ],
      'current-context': 'system:node:w1@edge',
    });
  });

  it.for([
    ['does not belong', { key: authority.key }],
    ['CA is not a certificate', { ca: 'text' }],
    ['also holds a private key', { ca: authority.certificate + authority.key }],
    ['not an unencrypted private key', { key: pair.certificate }],
    ['needs "system:kube-proxy"', { type: 'kube-proxy' }],
    ['needs "system:node:w2"', { type: 'worker', nodeName: 'w2' }],
    ['https URL', { server: 'http://edge' }],
  ])('is refused: %s', ([message, fields]) => {
    expect(() => suppliedKubeconfig({ ...supplied, ...fields })).toThrow(message);
  });
});

describe('merging a kubeconfig', () => {
  const { kubeconfig: issued } = suppliedKubeconfig(supplied);

  it("goes through a link to kubectl's file, keeps the rest of it, and leaves it private", async () => {
    fs.writeFileSync(at('real'), OTHERS, { mode: 0o644 });
    fs.symlinkSync('real', at('link'));
    expect(
      (await keelson(`kubeconfig edge ${FILES} --merge`, { KUBECONFIG: `${at('absent')}:${at('link')}` }))
        .code,
    ).toBe(0);
    const merged = fs.readFileSync(at('real'), 'utf8');
    expect(merged).toContain('# mine');
    expect(parse(merged)).toMatchObject({
      clusters: [{ name: 'prod' }, { name: 'edge' }],
      users: [{ name: 'system:node:w1@edge' }],
      contexts: [{ name: 'prod' }, { name: 'edge' }],
      'current-context': 'prod',
    });
    expect(fs.statSync(at('real')).mode & 0o777).toBe(0o600);
  });

  it('creates ~/.kube/config', async () => {
    await keelson(`kubeconfig edge ${FILES} --merge`);
    expect(fs.readFileSync(at('.kube/config'), 'utf8')).toBe(issued);
  });

  it("replaces its own entries, and keeps the context's namespace", () => {
    const earlier = parse(issued);
    earlier.contexts[0].context.namespace = 'web';
    const { kubeconfig: moved } = suppliedKubeconfig({ ...supplied, server: '192.0.2.100' });
    expect(parse(mergedKubeconfig('file', JSON.stringify(earlier), moved))).toEqual({
      ...parse(moved),
      contexts: earlier.contexts,
    });
  });

  it.for([
    ['already has a cluster "edge"', OTHERS.replace('name: prod, cluster', 'name: edge, cluster')],
    ['already has a context "edge"', OTHERS.replace('name: prod, context', 'name: edge, context')],
    ['is not a kubeconfig', 'nodes: []'],
    ['is not a kubeconfig', `${OTHERS}{`],
  ])('refuses a file that %s', ([message, existing]) => {
    expect(() => mergedKubeconfig('file', existing, issued)).toThrow(message);
  });
});
