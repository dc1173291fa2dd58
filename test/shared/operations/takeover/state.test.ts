import { existsSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { takeoverFaults, versionObstacle } from '../../../../shared/operations/takeover/guards.ts';
import { inheritedKeys } from '../../../../shared/operations/takeover/keys.ts';
import { readRkeState } from '../../../../shared/operations/takeover/rke-state.ts';
import { successorSpec } from '../../../../shared/operations/takeover/successor-spec.ts';
import { encryptionConfiguration } from '../../../../shared/pki/encryption.ts';
import { SEEDED } from '../../../support/fixtures.ts';
import { clusterYml, state, stateWith, successorWith } from './fixtures.ts';

const { inheritance } = stateWith();
const causesOf = (...args) => takeoverFaults(...args).map(({ cause }) => cause);

describe('the state file', () => {
  it('gives the running version, the nodes and the ranges, with flags before fields', () => {
    const changed = stateWith(({ rkeConfig }) => {
      rkeConfig.nodes[1].hostnameOverride = 'Worker-1';
      rkeConfig.prefixPath = '/opt/rke/';
      rkeConfig.services.kubeController.extraArgs = { 'cluster-cidr': '10.9.0.0/16' };
      rkeConfig.services.kubeApi.extraArgs = { 'service-account-issuer': 'https://issuer.example' };
    });
    expect(changed.inheritance).toMatchObject({
      kubernetesVersion: '1.32.3',
      etcdVersion: '3.5.16',
      issuer: 'https://issuer.example',
      audiences: 'unknown',
      nodes: [{ name: 'n1' }, { name: 'worker-1', roles: ['worker'] }],
      settings: { prefix_path: '/opt/rke', 'services.kube-controller.cluster_cidr': '10.9.0.0/16' },
    });
  });

  it('is read from its desired half if the current one is empty', () => {
    expect(readRkeState(JSON.stringify({ ...state, currentState: {} })).inheritance).toEqual(inheritance);
  });

  it("falls back on the API server's key for tokens", () => {
    const old = stateWith(({ certificatesBundle }) => {
      delete certificatesBundle['kube-service-account-token'];
      certificatesBundle['kube-apiserver'].keyPEM = 'theirs';
    });
    expect(old.inheritance.serviceAccountKey).toBe('theirs');
  });

  it.each([
    [
      'Rancher provisions',
      ({ rkeConfig }) => Object.assign(rkeConfig.nodes[0], { nodeName: 'c-x7k2p:m-4f9zq' }),
    ],
    ['built into Kubernetes', ({ rkeConfig }) => Object.assign(rkeConfig.cloudProvider, { name: 'gce' })],
    ['rkeConfig.services', ({ rkeConfig }) => delete rkeConfig.services],
    ['authority.certificate', ({ certificatesBundle }) => delete certificatesBundle['kube-ca']],
  ])('is refused with "%s"', (message, edit) => {
    expect(() => stateWith(edit)).toThrow(message);
  });

  it('is never quoted when it is cut short', () => {
    const text = JSON.stringify(state);
    fc.assert(
      fc.property(fc.nat(text.length - 1), (length) => {
        expect(() => readRkeState(text.slice(0, length))).toThrow(
          /^The state file is not JSON, or is cut short/,
        );
      }),
      SEEDED,
    );
  });

  it('gets a route for a version outside 1.30 to 1.32', () => {
    expect(versionObstacle('1.24.17').remedy).toContain('Upgrade it with RKE');
    expect(versionObstacle('1.33.1').remedy).toContain('Build a new cluster');
    expect(['1.30.0', '1.32.9'].map(versionObstacle)).toEqual([undefined, undefined]);
  });
});

describe('the keys', () => {
  const providersOf = (given, spec = successorWith()) =>
    encryptionConfiguration(spec, inheritedKeys(given.inheritance, spec)).resources[0].providers;

  it("encrypt as RKE's did, also in the middle of its rotation, and not at all if it did not", () => {
    const [one, two] = ['a', 'b'].map((name) => ({ name, secret: btoa(name.repeat(32)) }));
    const rotating = stateWith((half) => {
      const providers = [{ identity: {} }, { aescbc: { keys: [one, two] } }];
      half.encryptionConfig = stringify({ resources: [{ resources: ['secrets'], providers }] });
    });
    expect(providersOf(stateWith())).toEqual(parse(inheritance.encryption).resources[0].providers);
    expect(providersOf(rotating)).toEqual([
      { identity: {} },
      { aescbc: { keys: [one] } },
      { aescbc: { keys: [two] } },
    ]);
    expect(providersOf(stateWith((half) => delete half.encryptionConfig))).toEqual([{ identity: {} }]);
  });

  it('need the very custom configuration that the cluster has, which then writes', () => {
    const custom = parse(inheritance.encryption);
    const given = stateWith(({ rkeConfig }) => {
      rkeConfig.services.kubeApi.secretsEncryptionConfig.customConfig = custom;
    });
    const spec = successorWith(({ services }) => {
      services['kube-api'].secrets_encryption_config.custom_config = custom;
    });
    expect(causesOf(given.inheritance, successorWith(), true)).toEqual([
      expect.stringContaining('custom_config'),
    ]);
    expect(causesOf(inheritance, spec, true)).toEqual([expect.stringContaining('custom_config')]);
    expect(causesOf(given.inheritance, spec, true)).toEqual([]);
    expect(providersOf(given, spec)[0]).toEqual(custom.resources[0].providers[0]);
  });

  it("take a CA's key from the spec if the state lacks it, and refuse the wrong one", () => {
    const keyless = { ...inheritance, authority: { certificate: inheritance.authority.certificate } };
    const withKey = (ca_key) => ({ ...successorWith(), certificates: { ca_key } });
    expect(() => inheritedKeys(keyless, successorWith())).toThrow('was not given its key');
    expect(() => inheritedKeys(keyless, withKey(inheritance.serviceAccountKey))).toThrow(
      'was not given its key',
    );
    expect(inheritedKeys(keyless, withKey(inheritance.authority.key)).authorities.etcd.entries).toHaveLength(
      1,
    );
  });
});

describe("the cluster's next spec", () => {
  it("keeps the comments, pins the version, and leaves RKE's add-ons alone", () => {
    const source = `# production\n${stringify({
      ...clusterYml,
      kubernetes_version: '',
      network: { plugin: 'canal', mtu: 1400 },
      ingress: { provider: 'nginx', options: { 'use-gzip': 'true' } },
      dns: { nodelocal: { ip_address: '169.254.20.10' } },
      rotate_certificates: {},
      services: {
        'kube-controller': {
          extra_args: { 'cluster-signing-key-file': '/etc/kubernetes/ssl/kube-ca-key.pem' },
        },
      },
    })}`.replaceAll('\n', '\r\n');
    const { ok, text, spec } = successorSpec(source, { inheritance, dnsCache: '169.254.20.10' }, 'prod');
    expect(ok).toBe(true);
    expect(text).toMatch(/^# production/);
    expect(text).not.toMatch(/rotate_certificates|use-gzip|kube-ca-key/);
    expect(spec).toMatchObject({ cluster_name: 'prod', kubernetes_version: 'v1.32.3' });
    expect(spec.services.kubelet.extra_args).toEqual({ 'cluster-dns': '169.254.20.10' });
    expect(causesOf(inheritance, spec, true)).toEqual([]);
  });

  it('drops a misspelled key instead of giving it an effect on what runs', () => {
    const source = stringify({ ...clusterYml, services: { kubelet: { cluster_domian: 'example.org' } } });
    const { ok, spec, changes } = successorSpec(source, { inheritance }, 'prod');
    expect([ok, spec.services.kubelet.cluster_domain]).toEqual([true, 'cluster.local']);
    expect(changes).toContainEqual(expect.objectContaining({ path: 'services.kubelet.cluster_domian' }));
  });

  const folder = new URL('../../../../../shared/data/cluster-yml/', import.meta.url);
  it.for(['21-v1-30-labels.yml', '22-v1-32-agent-auth.yml'])('is valid for %s', (name, { skip }) => {
    skip(!existsSync(folder), 'the public RKE files are not beside the checkout');
    const { problems, spec } = successorSpec(readFileSync(new URL(name, folder), 'utf8'), { inheritance });
    expect(problems.filter(({ severity }) => severity === 'error')).toEqual([]);
    expect(causesOf(inheritance, spec, false).join()).not.toContain('beside');
  });

  it.each([
    [
      'cluster_cidr is 10.1.0.0/16',
      ({ services }) => Object.assign(services, { 'kube-controller': { cluster_cidr: '10.1.0.0/16' } }),
    ],
    ['has the node n2, and the spec does not', ({ nodes }) => nodes.pop()],
    ['Its roles in the cluster', ({ nodes }) => nodes[1].role.push('controlplane')],
    ['Its internal address', ({ nodes }) => Object.assign(nodes[1], { address: '192.0.2.9' })],
    ['asks for 3.6.1', (spec) => Object.assign(spec, { artifacts: { versions: { etcd: '3.6.1' } } })],
    [
      'the spec has kube_vip',
      (spec) => Object.assign(spec, { kube_vip: { address: '192.0.2.100', vip_arp: true, cp_enable: true } }),
    ],
  ])('is refused in place with "%s"', (message, edit) => {
    expect(causesOf(inheritance, successorWith(edit), true)).toEqual([expect.stringContaining(message)]);
  });

  it('may have other nodes if it starts from a snapshot', () => {
    expect(
      causesOf(
        inheritance,
        successorWith(({ nodes }) => nodes.pop()),
        false,
      ),
    ).toEqual([]);
  });
});
