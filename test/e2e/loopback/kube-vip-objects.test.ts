// What a real API server makes of kube-vip's Pod and rights. It needs neither the lab nor kube-vip.
import { writeFile } from 'node:fs/promises';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { KubeClient } from '../../../shared/kube/client.ts';
import {
  grantRights,
  objectsToApply,
  objectsToRemove,
  revokeUnusedRights,
} from '../../../shared/parts/kube-vip/objects.ts';
import {
  ARGUMENTS,
  ARP,
  BGP,
  NODES,
  podOf,
  VERSIONS,
  withArgument,
} from '../../shared/parts/kube-vip/fixtures.ts';
import { contentOf, render, specWith } from '../../support/fixtures.ts';
import { eventually } from '../../support/lab.ts';
import { apiServerSkipReason, startApiServer } from '../../support/servers/api-server.ts';

const skipReason = apiServerSkipReason();

describe.skipIf(skipReason)(`kube-vip's objects${skipReason ? ` (skipped: ${skipReason})` : ''}`, () => {
  let api;
  let kube;
  beforeAll(async () => {
    // The kubelet never gives a static Pod a service account.
    api = await startApiServer({ flags: ['--disable-admission-plugins=ServiceAccount'] });
    kube = await KubeClient.direct({
      host: api.server,
      cluster_ca_certificate: api.ca,
      client_certificate: api.admin.certificate,
      client_key: api.admin.key,
    });
    await api.kubectl('create', 'namespace', 'edge');
  });
  afterAll(() => api?.stop());

  const admit = (pod) =>
    kube.create(`/api/v1/namespaces/${pod.metadata.namespace}/pods?dryRun=All&fieldValidation=Strict`, pod);

  describe.for(VERSIONS)('under strict validation, for kube-vip %s', (version) => {
    it.for([
      ...ARGUMENTS,
      ['vipCidr', ARP, 24],
      ['kubeconfigPath', ARP, '/etc/vip.conf'],
      ['image', ARP, `registry.example.com/vip:v${version}`],
      ['name', ARP, 'vip'],
      ['namespace', ARP, 'edge'],
    ])('the Pod with %s is accepted', async ([argument, base, value]) => {
      await admit(podOf({ ...withArgument(base, argument, value), version }));
    });

    it.for([
      ['ARP', ARP],
      ['BGP', BGP],
    ])('the manifest that a host is given for %s is accepted', async ([, settings]) => {
      const spec = specWith({ nodes: NODES, kube_vip: { ...settings, version } });
      const rendering = render(spec, 'n1', { has: ['selinux'] });
      await admit(parse(contentOf(rendering, '/etc/keelson/manifests/kube-vip.yaml')));
    });
  });

  it('a Pod with a misspelt field, or a mount without its volume, is not', async () => {
    const pod = podOf(ARP);
    await expect(admit({ ...pod, spec: { ...pod.spec, hostnetwork: true } })).rejects.toThrow(
      'unknown field',
    );
    await expect(admit({ ...pod, spec: { ...pod.spec, volumes: [] } })).rejects.toThrow('volumeMounts');
  });

  async function rightsOf(namespace, ...identity) {
    const review = {
      apiVersion: 'authorization.k8s.io/v1',
      kind: 'SelfSubjectRulesReview',
      spec: { namespace },
    };
    const path = `${api.kubeconfig}.review.json`;
    await writeFile(path, JSON.stringify(review));
    const { status } = JSON.parse(
      await api.kubectl(...identity, 'create', '--validate=false', '-f', path, '-o', 'json'),
    );
    return status.resourceRules.flatMap(({ resources, resourceNames = [], verbs }) =>
      resources.map((resource) => [verbs.join(','), resource, ...resourceNames].join(' ')),
    );
  }

  /** What kube-vip may do in a namespace, beyond what every user may. */
  async function rightsIn(namespace) {
    const [own, anyone] = await Promise.all([
      rightsOf(namespace, '--as=keelson:kube-vip:n1', '--as-group=keelson:kube-vip'),
      rightsOf(namespace, '--as=nobody'),
    ]);
    return own.filter((right) => !anyone.includes(right)).sort();
  }

  const API_LEASE = ['create leases', 'get,update leases plndr-cp-lock'];
  const SERVICES = [
    'get,list,watch endpoints',
    'get,list,watch endpointslices',
    'get,list,watch,update services',
    'update services/status',
  ];
  const EVERY_LEASE = [...SERVICES, 'create,get,update leases'];

  // Each row changes the settings of the row before, so it also shows that the old rights go.
  it.for([
    ['ARP', ARP, { 'kube-system': API_LEASE, default: [] }],
    [
      'ARP with Services',
      { ...ARP, svc_enable: true },
      {
        'kube-system': ['create leases', 'get,update leases plndr-cp-lock plndr-svcs-lock', ...SERVICES],
        default: SERVICES,
      },
    ],
    [
      'an election for each Service',
      { ...BGP, svc_enable: true, svc_election: true },
      { 'kube-system': EVERY_LEASE, default: EVERY_LEASE },
    ],
    [
      'an election in another namespace',
      { ...BGP, vip_leader_election: true, cp_namespace: 'vip' },
      { vip: API_LEASE, 'kube-system': [] },
    ],
    ['BGP without an election', BGP, { vip: [], 'kube-system': [] }],
  ])('its identity has exactly the rights for %s', async ([, settings, expected]) => {
    await grantRights(kube, settings);
    await revokeUnusedRights(kube, settings);
    for (const [namespace, rights] of Object.entries(expected)) {
      await eventually(async () => expect(await rightsIn(namespace)).toEqual(rights.toSorted()), 30_000);
    }
    expect([await objectsToApply(kube, settings), await objectsToRemove(kube, settings)]).toEqual([[], []]);
  });

  it('a role that was widened is narrowed again', async () => {
    await grantRights(kube, ARP);
    const rule = { apiGroups: [''], resources: ['secrets'], verbs: ['get'] };
    const patch = JSON.stringify([{ op: 'add', path: '/rules/-', value: rule }]);
    await api.kubectl('patch', 'role', 'keelson:kube-vip', '-n', 'kube-system', '--type=json', '-p', patch);
    await eventually(async () => expect(await rightsIn('kube-system')).toContain('get secrets'), 30_000);
    await grantRights(kube, ARP);
    await eventually(async () => expect(await rightsIn('kube-system')).toEqual(API_LEASE), 30_000);
  });

  it("removal leaves the Leases' namespace, and a role of the same name that is someone else's", async () => {
    await grantRights(kube, { ...ARP, cp_namespace: 'leases' });
    await api.kubectl('create', 'role', 'keelson:kube-vip', '-n', 'edge', '--verb=get', '--resource=pods');
    await revokeUnusedRights(kube, undefined);
    const left = ['--all-namespaces', '--field-selector=metadata.name=keelson:kube-vip'];
    expect(await api.kubectl('get', 'roles,rolebindings', ...left, '-o=jsonpath={..namespace}')).toBe('edge');
    expect(await api.kubectl('get', 'namespace', 'leases', '-o=jsonpath={.status.phase}')).toBe('Active');
  });
});
