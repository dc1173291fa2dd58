import { describe, expect, it } from 'vitest';
import { formatPlan } from '../../../../cli/apply/format-plan.ts';
import type { Phase } from '../../../../shared/contract/plan.ts';
import { phaseScript } from '../../../../shared/host/provision.ts';
import { blankCluster } from '../../../../shared/model/cluster.ts';
import type { Generation } from '../../../../shared/model/generation.ts';
import { type Facts, parseFacts } from '../../../../shared/model/observation.ts';
import { makePlan } from '../../../../shared/plan/planner.ts';
import type { Spec } from '../../../../shared/spec/schema.ts';
import {
  ALL_ROLES,
  contentOf,
  digestsOf,
  factsOf,
  generationOf,
  HOME_WITHOUT_FLEET,
  holding,
  nodeAt,
  nodeOf,
  render,
  specWith,
} from '../../../support/fixtures.ts';
import { ARP, BGP, NODES, VIP } from './fixtures.ts';

const MANIFEST = '/etc/keelson/manifests/kube-vip.yaml';
const LOOPBACK = { name: 'lo', isUp: true, addresses: ['127.0.0.1/8'] };
const artifacts = { sha256: digestsOf(render(specWith())) };

const cluster = (kube_vip?: object, fields: object = {}): Spec =>
  specWith({ nodes: NODES, artifacts, kube_vip, ...fields });
const eth = (name: string, ...addresses: string[]) => ({ name, isUp: true, addresses });

/** A host on one network, which holds what `built` renders. */
function factsFor(spec: Spec, name: string, built?: Spec, overrides: Partial<Facts> = {}): Facts {
  const node = nodeOf(spec, name);
  const interfaces = [LOOPBACK, eth('eth0', `${node.internal_address}/24`)];
  return factsOf(node, {
    interfaces,
    ...(built && holding(render(built, name, { interfaces }))),
    ...overrides,
  });
}

interface Situation {
  built?: Spec;
  stored?: Generation;
  n1?: Partial<Facts>;
  /** What the probe of the address prints. */
  probe?: string;
  repair?: string;
}

function plan(
  draft: Spec,
  { built, stored = built && generationOf(built), n1, probe, repair }: Situation = {},
) {
  const stdout = probe ?? `::ip:: ${draft.kube_vip?.address}`;
  return makePlan({
    home: HOME_WITHOUT_FLEET,
    cluster: blankCluster('edge', 'id'),
    state: { generation: async () => stored, keys: async () => undefined, nodes: async () => [] },
    connections: { to: async () => ({ run: async () => ({ code: 0, stdout, stderr: '' }) }) },
    observations: draft.nodes.map(({ hostname_override: name }) => ({
      facts: factsFor(draft, name, built, name === 'n1' ? n1 : {}),
      hostKey: '',
      allowsTunnel: true,
    })),
    draft,
    repair,
  });
}

describe('preflight', () => {
  const ANSWERED = `::ip:: ${VIP}\n::answered:: it replies to ping`;

  it.for<[cause: string, settings: object, situation?: Situation]>([
    ['no interface eth9; it has lo, eth0', { ...ARP, vip_interface: 'eth9' }],
    ['is down', ARP, { n1: { interfaces: [{ ...eth('eth0', '192.0.2.1/24'), isUp: false }] } }],
    ['outside the network of its interface eth0 (192.0.2.0/24)', { ...ARP, address: '198.51.100.1' }],
    ['outside the network', { ...ARP, address: 'api.example.com' }, { probe: '::ip:: 198.51.100.1' }],
    ['first or last address', { ...ARP, address: '192.0.2.255' }],
    ['one of its own addresses', BGP, { n1: { addresses: ['192.0.2.1', VIP] } }],
    ['already answers it on the virtual IP 192.0.2.100 (it replies to ping)', ARP, { probe: ANSWERED }],
    ['cannot resolve api.example.com', { ...ARP, address: 'api.example.com' }, { probe: '' }],
    ['listens on 2112/tcp', ARP, { n1: { listening: ['2112/tcp'] } }],
  ])('refuses: %s', async ([cause, settings, situation]) => {
    await expect(plan(cluster(settings), situation)).rejects.toThrow(cause);
  });

  it.for<[title: string, draft: Spec, situation?: Situation]>([
    ['any network under BGP', cluster({ ...BGP, address: '198.51.100.1' })],
    [
      'its own address answering',
      cluster(ARP),
      { built: cluster(ARP), probe: ANSWERED, n1: { addresses: ['192.0.2.1', VIP] } },
    ],
    [
      'a name for its own address',
      cluster({ ...ARP, address: 'api.example.com' }),
      { built: cluster(ARP), probe: ANSWERED },
    ],
    [
      'a name that DHCP has yet to register',
      cluster({ ...ARP, address: 'api.example.com', vip_ddns: true }),
      { probe: '' },
    ],
    ['any answer with disable_port_check', cluster(ARP, { disable_port_check: true }), { probe: ANSWERED }],
  ])('accepts %s', async ([, draft, situation]) => {
    await expect(plan(draft, situation)).resolves.toHaveProperty('plan');
  });

  it("reads a host's interfaces", () => {
    const lines = [
      'kernel Linux',
      'machine x86_64',
      'bootId b',
      'clock 0',
      'interface lo UNKNOWN 127.0.0.1/8 ::1/128 ',
    ];
    const output = [...lines, 'interface eth0.5@eth0 LOWERLAYERDOWN 192.0.2.1/24 metric 100 '].join('\n');
    expect(parseFacts('n1', output, 0).interfaces).toEqual([
      LOOPBACK,
      { ...eth('eth0.5', '192.0.2.1/24'), isUp: false },
    ]);
  });
});

it('chooses the interface whose network has the address, whether or not the host holds it just now', () => {
  const spec = cluster({ ...ARP, address: '198.51.100.9' });
  const manifestWith = (...held: string[]): string =>
    contentOf(
      render(spec, 'n1', {
        interfaces: [eth('eth0', '192.0.2.1/24', ...held), eth('eth1', '198.51.100.1/24')],
      }),
      MANIFEST,
    );
  expect(manifestWith()).toContain('value: eth1');
  expect(manifestWith('198.51.100.9/32')).toBe(manifestWith());
});

it('starts kube-vip on all control planes at once, and changes it on one at a time, the holder last', async () => {
  expect((await plan(cluster(ARP))).plan.waves['kube-vip']).toEqual([['n1', 'n2', 'n3']]);
  const situation = { built: cluster(ARP), n1: { addresses: ['192.0.2.1', VIP] } };
  const { plan: changed } = await plan(cluster({ ...ARP, vip_lease_duration: 20 }), situation);
  expect(changed.waves).toMatchObject({
    controlplane: [],
    node: [['n1', 'n2', 'n3', 'n4']],
    'kube-vip': [['n2'], ['n3'], ['n1']],
  });
});

it('removes kube-vip from one control plane at a time', async () => {
  const { hosts, waves } = (await plan(cluster(), { built: cluster(ARP) })).plan;
  expect(hosts[0]?.changes).toContainEqual({
    phase: 'controlplane',
    action: 'remove',
    subject: 'kube-vip',
    details: [],
  });
  expect(waves.controlplane).toEqual([['n1'], ['n2'], ['n3']]);
});

it('stores the version and the image, which a repair keeps whatever the default has become', async () => {
  const { generation } = await plan(cluster(ARP));
  expect(generation.spec.kube_vip).toMatchObject({
    version: '1.2.3',
    image: 'ghcr.io/kube-vip/kube-vip:v1.2.3',
  });
  const { generation: older } = await plan(cluster({ ...ARP, version: '1.0.4' }));
  expect((await plan(older.spec, { stored: older, repair: 'requested' })).generation).toEqual(older);
});

it('shows no password in a plan that changes one', async () => {
  const withPassword = (password: string): Spec =>
    cluster({ ...BGP, bgp_peers: [`192.0.2.254:65001:${password}`] });
  const planned = (await plan(withPassword('hunter2'), { built: withPassword('hunter1') })).plan;
  expect(formatPlan(planned)).toContain(`restart kube-vip: ${MANIFEST}`);
  expect(JSON.stringify(planned)).not.toContain('hunter');
});

describe("a host's script", () => {
  const louder = (service: string) => ({ services: { [service]: { extra_args: { v: '3' } } } });

  function stepsOf(phase: Phase, built: Spec, spec: Spec): string[] {
    const facts = factsFor(spec, 'n1', built);
    const script = phaseScript(phase, generationOf(spec), render(spec, 'n1', facts), facts);
    return script.match(/^(step_aside|step_back_in|retire_kube_vip|start_unit .*)$/gm) ?? [];
  }

  it.for([
    ['controlplane', 'kube-api', "start_unit 'kube-apiserver'"],
    ['etcd', 'etcd', "start_unit 'etcd'"],
  ] as const)('moves the address away while the %s phase interrupts the API', ([phase, service, restart]) => {
    expect(stepsOf(phase, cluster(ARP), cluster(ARP, louder(service)))).toEqual([
      'step_aside',
      restart,
      'step_back_in',
    ]);
  });

  it('leaves it where it is for another restart, or where no other host could take it', () => {
    expect(stepsOf('controlplane', cluster(ARP), cluster(ARP, louder('scheduler')))).toEqual([
      "start_unit 'kube-scheduler'",
    ]);
    const nodes = [nodeAt(1, ALL_ROLES)];
    expect(
      stepsOf('controlplane', cluster(ARP, { nodes }), cluster(ARP, { nodes, ...louder('kube-api') })),
    ).toEqual(["start_unit 'kube-apiserver'"]);
  });

  it('stops a kube-vip that is removed before the API server restarts', () => {
    expect(stepsOf('controlplane', cluster(ARP), cluster(undefined, louder('kube-api')))).toEqual([
      'retire_kube_vip',
      "start_unit 'kube-apiserver'",
    ]);
  });
});
