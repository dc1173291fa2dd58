import { expect, it } from 'vitest';
import {
  artifactsOfSkipped,
  quorumFaults,
  skipFaults,
  withStoredAddresses,
  withStoredMeasures,
} from '../../../shared/plan/skip-node.ts';
import { resolveRelease } from '../../../shared/spec/versions.ts';
import {
  ALL_ROLES,
  digestsOf,
  generationOf,
  nodeAt,
  nodeOf,
  render,
  specWith,
} from '../../support/fixtures.ts';

const servers = (count) => Array.from({ length: count }, (_, at) => nodeAt(at + 1, ALL_ROLES));
const key = { name: 'mine', secret: btoa('k'.repeat(32)) };
const ENCRYPTION = { resources: [{ resources: ['secrets'], providers: [{ secretbox: { keys: [key] } }] }] };
const NODES = [...servers(3), nodeAt(9, ['worker'])];
const at = (version, fields = {}) => specWith({ nodes: NODES, kubernetes_version: version, ...fields });

function causes(skipNodes, fields = {}, kubeletVersion = 'v1.35.1') {
  const applied = generationOf(at('1.35.1'));
  const draft = at('1.35.1', fields);
  const records = applied.spec.nodes.map((node) => ({ name: node.hostname_override, kubeletVersion }));
  return skipFaults({ skipNodes, draft, release: resolveRelease(draft), applied, records }).map(
    ({ cause }) => cause,
  );
}

it('lets a worker and a minority of the servers miss an upgrade, and a node that is removed go undialled', () => {
  expect(causes(['n1', 'n9'], { kubernetes_version: '1.36.2' })).toEqual([]);
  expect(causes(['n9'], { nodes: servers(3) })).toEqual([]);
});

it.each([
  ['no node "n7"', ['n7'], {}],
  ['not joined', ['n8'], { nodes: [...NODES, nodeAt(8, ['worker'])] }],
  ['its role', ['n9'], { nodes: [...servers(3), nodeAt(9, ['controlplane', 'worker'])] }],
  ['no quorum without n1, n2', ['n1', 'n2'], {}],
  ['members cannot change', ['n1'], { nodes: [...NODES, nodeAt(4, ['etcd'])] }],
  ['Every control plane', ['n1', 'n2', 'n3'], {}],
  ['a rotation', ['n9'], { rotate_certificates: { services: [] } }],
  [
    'encryption',
    ['n1'],
    { services: { 'kube-api': { secrets_encryption_config: { custom_config: ENCRYPTION } } } },
  ],
])('refuses: %s', (cause, skipNodes, fields) => {
  expect(causes(skipNodes, fields).join()).toContain(cause);
});

it('lets no node fall two minors behind', () => {
  expect(causes(['n9'], { kubernetes_version: '1.36.2' }, 'v1.34.3').join()).toContain('skip a minor');
});

it.each([
  [3, ['n1'], 1],
  [5, ['n1'], 0],
  [5, ['n1', 'n2'], 1],
  [3, [], 0],
])('restarts a member of %i without %j only if quorum holds', (count, skipped, faults) => {
  const hosts = [{ name: 'n3', changes: [{ subject: 'etcd', action: 'restart' }] }];
  expect(quorumFaults(specWith({ nodes: servers(count) }), skipped, hosts)).toHaveLength(faults);
});

it("pins the programs of a skipped host, also if it is its architecture's only one", () => {
  const [before, after] = [at('1.35.1'), at('1.36.2')];
  const arm = { machine: 'aarch64' };
  const digests = { ...digestsOf(render(before, 'n1')), ...digestsOf(render(before, 'n9', arm)) };
  const urls = artifactsOfSkipped(generationOf(after), { ...generationOf(before), digests }, ['n9']).map(
    ({ url }) => url,
  );
  expect(urls).toEqual(expect.arrayContaining(Object.keys(digestsOf(render(after, 'n9', arm)))));
  expect(urls.join()).not.toContain('containerd-static');
});

it('keeps what only the skipped host could tell', () => {
  const size = { cpus: 4, mebibytes: 8192 };
  const stored = { mtu: 1400, sizes: { n1: { cpus: 1, mebibytes: 1024 }, n9: size } };
  expect(withStoredMeasures({ mtu: 1500, sizes: { n1: size } }, stored, ['n9'])).toEqual({
    mtu: 1400,
    sizes: { n1: size, n9: size },
  });
  const named = specWith({ nodes: [...servers(3), nodeAt(9, ['worker'], { address: 'nine.test' })] });
  expect(nodeOf(withStoredAddresses(named, at('1.35.1'), ['n9']), 'n9').internal_address).toBe('192.0.2.9');
});
