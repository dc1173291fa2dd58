// What a plan foresees, against a real API server and controller manager. No kubelet runs.
import { writeFile } from 'node:fs/promises';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { nameOf } from '../../../shared/base/kube-object.ts';
import { Discovery } from '../../../shared/kube/discovery.ts';
import { moveOff } from '../../../shared/kube/drain.ts';
import { isEvictedBy, runningPods, withoutObjections } from '../../../shared/kube/evictions.ts';
import { ensureNode, isKubeletAlive, listNodes } from '../../../shared/kube/nodes.ts';
import { readLive } from '../../../shared/kube/owned.ts';
import { addonChanges, applyAddonChanges } from '../../../shared/parts/addons/addons.ts';
import { isStale, prepared } from '../../../shared/parts/manifests/live.ts';
import { planManifests } from '../../../shared/parts/manifests/part.ts';
import { planEvictions } from '../../../shared/plan/evictions.ts';
import { podSecurityWarnings } from '../../../shared/plan/pod-security.ts';
import { planRemovals } from '../../../shared/plan/removals.ts';
import { pod } from '../../support/cluster/workloads.ts';
import { ALL_ROLES, generationOf, nodeAt, nodeOf, SEEDED, specWith } from '../../support/fixtures.ts';
import { eventually } from '../../support/lab.ts';
import { closedPort } from '../../support/loopback.ts';
import { corednsObjects as corednsOfRke } from '../../support/rke/coredns.ts';
import { apiServerSkipReason, startApiServer } from '../../support/servers/api-server.ts';

const skipReason = apiServerSkipReason();
const TAINT = { key: 'only', value: 'db', effect: 'NoExecute' };

describe.skipIf(skipReason)(`the effects of a plan${skipReason ? ` (skipped: ${skipReason})` : ''}`, () => {
  let api;
  let kube;

  const patch = (object, type, value, ...flags) =>
    api.kubectl('patch', object, `--type=${type}`, '-p', JSON.stringify(value), ...flags);
  const setStatus = (object, status) => patch(object, 'merge', { status }, '--subresource=status');
  const podsOn = async (node) => (await runningPods(kube, node)).map(({ metadata }) => metadata.name).sort();
  const renew = (name) =>
    api.apply({
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      metadata: { name, namespace: 'kube-node-lease' },
      spec: { renewTime: new Date().toISOString().replace('Z', '000Z') },
    });

  /** `pods` gives each pod's tolerations. */
  async function nodeWith(name, pods) {
    const objects = Object.entries(pods).map(([podName, tolerations]) =>
      pod(podName, name, 'image', 'true', { tolerations }),
    );
    await api.apply({ apiVersion: 'v1', kind: 'Node', metadata: { name } });
    await setStatus(`node/${name}`, { conditions: [{ type: 'Ready', status: 'True' }] });
    if (objects.length > 0) await api.apply(...objects);
  }

  beforeAll(async () => {
    api = await startApiServer({ controllerManager: true });
    kube = await api.client();
  });
  afterAll(() => api?.stop());

  describe('evictions', () => {
    const foresee = async (spec, name, input = {}, removals = []) =>
      planEvictions(input, {
        spec,
        changing: [{ name, changes: [{ subject: 'Node object' }] }],
        removals,
        kube,
        liveNodes: await listNodes(kube),
      });
    const withSecond = (number, role, fields, more) =>
      specWith({ nodes: [nodeAt(1, ALL_ROLES), nodeAt(number, role, fields)], ...more });

    it('names exactly the pods that Kubernetes then deletes for a taint', async () => {
      const toleration = fc
        .record(
          {
            key: fc.constantFrom('only', 'other'),
            operator: fc.constantFrom('Exists', 'Equal'),
            value: fc.constantFrom('db', 'web'),
            effect: fc.constantFrom('NoExecute', 'NoSchedule'),
            tolerationSeconds: fc.constant(1),
          },
          { requiredKeys: [] },
        )
        .map(({ value, tolerationSeconds, ...rest }) => ({
          ...rest,
          ...(rest.key && rest.operator !== 'Exists' ? { value } : { operator: 'Exists' }),
          ...(rest.effect === 'NoExecute' && { tolerationSeconds }),
        }));
      const samples = fc.sample(fc.array(toleration, { minLength: 1, maxLength: 3 }), {
        ...SEEDED,
        numRuns: 60,
      });
      await nodeWith('n2', Object.fromEntries(samples.map((each, at) => [`sample-${at}`, each])));
      const spec = withSecond(2, ['worker'], { taints: [TAINT] });

      const [{ cause, pods }] = (await foresee(spec, 'n2')).evictions;
      const staying = (await podsOn('n2')).filter(
        (name) => !pods.some((each) => each.name === `default/${name}`),
      );
      expect(cause).toBe('the taint only=db:NoExecute');
      expect(Math.min(pods.length, staying.length)).toBeGreaterThan(5);
      await ensureNode(kube, nodeOf(spec, 'n2'));
      await eventually(async () => expect(await podsOn('n2')).toEqual(staying), 60_000);
    });

    it('refuses a change of role or a removal that a budget blocks, and has a repair wait', async () => {
      await nodeWith('n3', { db: [], lodger: [{ operator: 'Exists' }] });
      await setStatus('pod/db', { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] });
      await api.kubectl('create', 'pdb', 'keep-db', '--selector=app=db', '--min-available=1');
      await eventually(async () =>
        expect(await api.kubectl('get', 'pdb/keep-db', '-o=jsonpath={.status.currentHealthy}')).toBe('1'),
      );
      const spec = withSecond(3, ['etcd']);

      await expect(foresee(spec, 'n3')).rejects.toThrow(
        /etcd=true:NoExecute: default\/db: the disruption budget keep-db/,
      );
      await expect(foresee(specWith(), 'n1', {}, ['n3'])).rejects.toThrow('n3, for its removal: default/db');
      expect(
        (await foresee(specWith({ upgrade_strategy: { drain: false } }), 'n1', {}, ['n3'])).evictions,
      ).toMatchObject([
        { node: 'n3', ignoresBudgets: true, pods: [{ name: 'default/db' }, { name: 'default/lodger' }] },
      ]);
      expect(await foresee(spec, 'n3', { repair: 'requested' })).toMatchObject({
        hosts: [],
        evictions: [],
        deferred: [{ host: 'n3', reason: expect.stringContaining('keep-db') }],
      });
    });

    it('evicts for a taint only within the budget, and only what does not tolerate it', async () => {
      const spec = withSecond(3, ['worker'], { taints: [TAINT] });
      const options = withoutObjections(spec.upgrade_strategy.node_drain_input);
      const move = (timeout) =>
        moveOff(kube, nodeOf(spec, 'n3'), { ...options, timeout }, crypto.randomUUID(), (each) =>
          isEvictedBy([TAINT], each),
        );
      await setStatus('node/n3', { conditions: [{ type: 'Ready', status: 'True' }] });
      await renew('n3');
      await expect(move(1)).rejects.toThrow('keep-db');
      await api.kubectl('delete', 'pdb/keep-db');
      await move(60);
      expect(await podsOn('n3')).toEqual(['lodger']);
    });
  });

  describe('Pod Security', () => {
    const level = (pod_security_configuration) =>
      specWith({ services: { 'kube-api': { pod_security_configuration } } });
    const namespace = (name, enforce) => ({
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name, ...(enforce && { labels: { 'pod-security.kubernetes.io/enforce': enforce } }) },
    });
    const warned = async (applied, spec, objects = []) =>
      (await podSecurityWarnings(kube, { applied, spec, objects })).map(({ message }) => message).join();

    it('names the running pods that a new level would refuse, and changes no namespace', async () => {
      await api.apply(namespace('shop'), namespace('allowed', 'privileged'));
      for (const name of ['shop', 'allowed', 'kube-system']) {
        const object = pod(`in-${name}`, undefined, 'image', 'true', { hostNetwork: true });
        await eventually(() => api.apply({ ...object, metadata: { ...object.metadata, namespace: name } }));
      }
      const message = await warned(specWith(), level('restricted'));
      expect(message).toMatch(/shop \(restricted\): in-shop: host namespaces/);
      expect(message).not.toMatch(/in-allowed|in-kube-system/);
      expect(await api.kubectl('get', 'namespace/shop', '-o=jsonpath={.metadata.labels}')).not.toContain(
        'pod-security',
      );
      expect(await warned(level('restricted'), level('restricted'))).toBe('');
      expect(await warned(specWith(), level('privileged'))).toBe('');
    });

    it("does the same for a level that an add-on's Namespace brings", async () => {
      expect(await warned(specWith(), specWith(), [namespace('allowed', 'baseline')])).toContain(
        'allowed (baseline): in-allowed',
      );
    });
  });

  describe("Keelson's own objects", () => {
    const blueprint = { ...generationOf(specWith()), departed: [] };
    const drifted = async (wanted = blueprint) =>
      (await addonChanges(kube, wanted)).map(({ object }) => nameOf(object));
    const repair = async (wanted = blueprint) => applyAddonChanges(kube, await addonChanges(kube, wanted));
    const POD = '/spec/template/spec';

    it("take the place of RKE's CoreDNS, and have not drifted after a restart", async () => {
      const items = corednsOfRke('image');
      for (const item of items.filter(({ kind }) => kind === 'Service'))
        item.spec.clusterIP = blueprint.spec.services.kubelet.cluster_dns_server;
      await api.apply(...items);
      await repair();
      await api.kubectl('-n', 'kube-system', 'rollout', 'restart', 'deployment/coredns');
      expect(await drifted()).toEqual([]);
    });

    it.each([
      [
        'clusterrolebinding/keelson:admins',
        '/subjects/-',
        { kind: 'User', name: 'stranger' },
        'kubectl-edit',
      ],
      ['clusterrolebinding/keelson:admins', '/subjects/-', { kind: 'User', name: 'stranger' }, 'keelson'],
      ['clusterrole/keelson:network', '/rules/0/verbs/-', 'stranger', 'kubectl-edit'],
      [
        'clusterrole/keelson:coredns',
        '/rules/-',
        { apiGroups: [''], resources: ['stranger'], verbs: ['get'] },
        'kubectl-edit',
      ],
      ['deployment/coredns', `${POD}/containers/-`, { name: 'stranger', image: 'image' }, 'kubectl-edit'],
      ['deployment/coredns', `${POD}/initContainers`, [{ name: 'stranger', image: 'image' }], 'kubectl-edit'],
      ['deployment/coredns', `${POD}/containers/0/args/-`, 'stranger', 'kubectl-edit'],
      ['service/kube-dns', '/spec/ports/-', { name: 'stranger', port: 99 }, 'kubectl-edit'],
    ])(
      'have drifted when %s gains a member at %s, and lose it again',
      async (object, path, value, manager) => {
        await patch(
          object,
          'json',
          [{ op: 'add', path, value }],
          '-n',
          'kube-system',
          `--field-manager=${manager}`,
        );
        expect(await drifted()).toEqual([expect.stringContaining(object.split('/')[1])]);
        await repair();
        expect(await api.kubectl('get', object, '-n', 'kube-system', '-o=json')).not.toContain('stranger');
        expect(await drifted()).toEqual([]);
      },
    );

    it("count a subject that an add-on's binding has gained", async () => {
      const binding = {
        apiVersion: 'rbac.authorization.k8s.io/v1',
        kind: 'ClusterRoleBinding',
        metadata: { name: 'addon' },
        roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'view' },
        subjects: [{ kind: 'User', name: 'first' }],
      };
      const location = await new Discovery(kube, 'default').locate(binding);
      const stale = async () => isStale(kube, binding, location, await readLive(kube, binding));
      await kube.apply(location.path, prepared(binding, location, undefined));
      expect(await stale()).toBe(false);
      await patch('clusterrolebinding/addon', 'json', [
        { op: 'add', path: '/subjects/-', value: { kind: 'User', name: 'stranger' } },
      ]);
      expect(await stale()).toBe(true);
    });

    it('are unknown, not changed, while a webhook that is down keeps the server from comparing them', async () => {
      const object = {
        apiVersion: 'v1',
        kind: 'ResourceQuota',
        metadata: { name: 'quota' },
        spec: { hard: { cpu: '1000m' } },
      };
      const location = await new Discovery(kube, 'kube-system').locate(object);
      await kube.apply(location.path, prepared(object, location, undefined));
      const previous = { manifests: [{ field: 'addons', objects: [object] }] };
      const input = {
        spec: specWith(),
        state: { generation: async () => previous },
        cluster: {},
        previous,
        isRepair: true,
        kube,
      };
      expect(await planManifests(input)).toMatchObject({ changes: [], unknown: [] });

      const { address, port } = await closedPort();
      await api.apply({
        apiVersion: 'admissionregistration.k8s.io/v1',
        kind: 'ValidatingWebhookConfiguration',
        metadata: { name: 'down' },
        webhooks: [
          {
            name: 'down.keelson.test',
            admissionReviewVersions: ['v1'],
            sideEffects: 'None',
            clientConfig: { url: `https://${address}:${port}` },
            rules: [
              { apiGroups: [''], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['resourcequotas'] },
            ],
          },
        ],
      });
      await eventually(async () =>
        expect(await planManifests(input)).toMatchObject({
          changes: [],
          unknown: [{ subject: 'ResourceQuota quota' }],
        }),
      );
    });

    it('keep a removed kubelet from registering, and no other, until it is back in the spec', async () => {
      const register = async (name) => {
        const as = [`--as=system:node:${name}`, '--as-group=system:nodes'];
        const file = api.kubeconfig.replace(/kubeconfig$/, `${name}.json`);
        await writeFile(file, JSON.stringify({ apiVersion: 'v1', kind: 'Node', metadata: { name } }));
        return api.tryKubectl('create', '--dry-run=server', '-f', file, ...as);
      };
      const barred = { ...blueprint, departed: ['gone'] };
      await repair(barred);
      await eventually(async () =>
        expect((await register('gone')).stderr).toContain('This node was removed'),
      );
      expect((await register('other')).code).toBe(0);
      expect(await drifted(barred)).toEqual([]);
      await repair();
      await eventually(async () => expect((await register('gone')).code).toBe(0));
    });
  });

  it('gives up on a host that refuses SSH only if its kubelet is silent too', async () => {
    await nodeWith('n4', {});
    await renew('n4');
    const whyUnreachable = async () => ({ host: 'n4', cause: 'It is unreachable.' });
    const plan = (skipNodes) =>
      planRemovals({ draft: specWith(), skipNodes, whyUnreachable }, { records: [{ name: 'n4' }], kube });
    let isBeating = true;
    const heartbeat = (async () => {
      while (isBeating) await renew('n4');
    })();
    await expect(plan()).rejects.toThrow(/though its kubelet runs.*--skip-node n4/s);
    expect(await plan(['n4'])).toMatchObject({ uncleaned: ['n4'], departed: ['n4'] });
    isBeating = false;
    await heartbeat;
    expect(await isKubeletAlive(kube, 'n4')).toBe(false);
  });
});
