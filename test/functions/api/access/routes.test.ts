// Every route of the table, as each role, inside and outside its grant.
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { addressOf } from '../../../../shared/contract/route.ts';
import { routes } from '../../../../shared/contract/routes.ts';
import { fleetFileFor, openTeams, specFor } from './teams.ts';

const ROLES = ['viewer', 'user', 'operator', 'admin'];

// What the manual promises of each role, in its own words and apart from the table's rules.
const HOME_WIDE =
  /^\/v1\/(scopes|tokens|self-test)|^\/v1\/(grants|sites)\/|\/(reset-node|survey|recover|import)$/;
const FOR_ADMINS = /^\/v1\/(tokens|grants\/|sites\/)|\/(recovery-key|export|import|survey|recover)$/;
const ONLY_READS = /\/(render\/kube-vip|oidc-kubeconfig)$/;

function promiseFor({ method, path }) {
  const isGranting = method === 'POST' && path === '/v1/grants';
  const isHomeWide = isGranting || HOME_WIDE.test(path);
  const isFleetChange = method !== 'GET' && path.startsWith('/v1/fleet');
  if (isGranting || isFleetChange || FOR_ADMINS.test(path)) return { least: 'admin', isHomeWide };
  if (method === 'GET' || ONLY_READS.test(path)) return { least: 'viewer', isHomeWide };
  return { least: path.endsWith('/kubeconfig') ? 'user' : 'operator', isHomeWide };
}

const TEAMS = { ours: 'a', theirs: 'b', nobodys: 'b' };

const AUTHORITY = { certificate: '', key: '' };
const INHERITANCE = {
  ...{
    kubernetesVersion: '1.32.3',
    authority: AUTHORITY,
    frontProxyAuthority: AUTHORITY,
    serviceAccountKey: '',
  },
  ...{ issuer: 'rke', audiences: 'unknown', hasCustomEncryption: false, settings: {} },
  nodes: [{ name: 'other', internalAddress: '192.0.2.9', roles: ['etcd'], dockerSocket: '/run/docker.sock' }],
};

function bodyFor(route, name) {
  const spec = specFor(name, { team: TEAMS[name] });
  const fleet = { spec: fleetFileFor(name, `team=${TEAMS[name]},app=none`) };
  const staged = { task: { kind: 'patch' }, selector: `team=${TEAMS[name]}` };
  const bodies = {
    plan: { spec },
    apply: { spec },
    takeover: { spec, inheritance: INHERITANCE },
    survey: { spec },
    recover: { spec, survey: 'none' },
    resetNode: { spec, node: 'n1' },
    restore: { snapshot: 'daily' },
    rotate: { kind: 'certificates' },
    trust: { node: 'n1', fingerprint: `SHA256:${'A'.repeat(43)}` },
    renderKubeVip: { spec: { kube_vip: { address: '192.0.2.100', interface: 'eth0' } } },
    planFleet: fleet,
    applyFleet: fleet,
    putConnection: { vpcEndpointId: 'vpce-0a1b2c3d', status: 'Approved' },
    importCluster: { archive: 'none' },
    addGrant: { principal: 'someone', role: 'viewer', selector: 'team=z' },
    createToken: { name: 'someone' },
    maintain: { action: 'drain', nodes: ['n1'] },
    offerBundle: { format: 1, kubernetesVersion: 'v1.37.3', files: [], images: [] },
    putBundlePart: { content: '' },
    planStaged: staged,
    startStaged: staged,
    steerStaged: { action: 'pause' },
    putPolicy: { selector: `team=${TEAMS[name]}` },
  };
  return routes[route].body && (bodies[route] ?? {});
}

let teams;
const executions = {};
const rollouts = {};
const stagedRollouts = {};
const writes = [];

beforeAll(async () => {
  teams = await openTeams();
  const { home, owner, granted } = teams;
  for (const name of ['ours', 'theirs']) {
    executions[name] = (await owner.check(name)).id;
    rollouts[name] = (await owner.fleet.apply(name, bodyFor('applyFleet', name))).id;
    stagedRollouts[name] = (await owner.rollouts.start(bodyFor('startStaged', name))).id;
  }
  for (const role of ROLES) await Promise.all([granted(role, role), granted(`${role}-of-all`, role, '*')]);
  const { table } = home.services;
  for (const method of ['put', 'update', 'delete']) {
    const write = table[method].bind(table);
    vi.spyOn(table, method).mockImplementation((key, item, ...rest) => {
      writes.push({ ...key, action: item?.action });
      return write(key, item, ...rest);
    });
  }
});
afterAll(() => teams.home.close());

async function attempt(route, caller, name) {
  const { method, path: template } = addressOf(routes[route]);
  const ids = template.startsWith('/v1/rollouts')
    ? stagedRollouts
    : template.includes('/rollouts/')
      ? rollouts
      : executions;
  const id = ids[name] ?? 'none';
  // An earlier attempt may have removed it.
  if (template.includes('/policies') && name !== 'nobodys')
    await teams.owner.policies.put(name, bodyFor('putPolicy', name));
  const values = { name, configuration: name, policy: name, id, generation: 1, digest: '0'.repeat(64) };
  const path = template.replace(/{(\w+)}/g, (_, key) => values[key] ?? 'some');
  const body = JSON.stringify(bodyFor(route, name));
  writes.length = 0;
  const { app, services } = teams.home;
  const response = await app.request(
    path,
    { method, body, headers: { 'content-type': 'application/json' } },
    { services, caller },
  );
  const isRefused = writes.some(({ action }) => action === 'refused');
  const changes = writes.filter(({ action }) => action !== 'refused');
  return { status: response.status, text: await response.text(), isRefused, changes };
}

function expectVerdict({ status, text, isRefused, changes }, isAllowed, title) {
  expect(isRefused, `${title}: ${status} ${text}`).toBe(!isAllowed);
  // A request that is not well formed would be turned away before anyone's rights were looked at.
  expect(text, title).not.toMatch(/"InvalidRequest"|"Internal"/);
  if (isAllowed) expect(status, title).not.toBe(403);
  else expect([[403, 404].includes(status), changes], title).toEqual([true, []]);
}

describe.for(Object.keys(routes))('%s', (route) => {
  const address = addressOf(routes[route]);
  const { least, isHomeWide } = promiseFor(address);
  const hasSubject = /{(name|configuration|policy)}|^\/v1\/rollouts\//.test(address.path);
  const suffices = (role) => ROLES.indexOf(role) >= ROLES.indexOf(least);

  it('has a rule, and is refused to whoever has no grant', async () => {
    expect(routes[route].grant).toEqual([
      expect.stringMatching(/^(viewer|user|operator|admin)$/),
      expect.any(String),
    ]);
    expectVerdict(await attempt(route, 'stranger', 'ours'), false, 'no grant');
  });

  it(`takes the role ${least}${isHomeWide ? ' on every cluster' : ''}, and shows nothing of another team`, async () => {
    for (const role of ROLES) {
      const inside = await attempt(route, role, 'ours');
      expectVerdict(inside, suffices(role) && !isHomeWide, `${role}, inside`);
      expect(inside.text).not.toMatch(/theirs|team=b/);
      if (hasSubject) expectVerdict(await attempt(route, role, 'theirs'), false, `${role}, outside`);
      expectVerdict(await attempt(route, `${role}-of-all`, 'theirs'), suffices(role), `${role} of all`);
    }
  });

  if (!hasSubject) return;
  it('tells a viewer the same of what is hidden as of what is not there', async () => {
    const [hidden, absent] = [
      await attempt(route, 'viewer', 'theirs'),
      await attempt(route, 'viewer', 'nobodys'),
    ];
    const plain = ({ status, text }) => [status, text.replace(/theirs|nobodys|\d{8}-\d+-\w+|none/g, 'it')];

    expect(plain(hidden)).toEqual(plain(absent));
  });
});
