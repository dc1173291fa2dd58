import { X509Certificate } from 'node:crypto';
import fc from 'fast-check';
import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { Rights } from '../../../../functions/api/access/rights.ts';
import { allowanceFor } from '../../../../functions/api/keys/narrowing.ts';
import { isWithin, matches } from '../../../../shared/contract/selector.ts';
import { FORBIDDEN, openTeams } from './teams.ts';

const SEEDED = { seed: 20, numRuns: 2000 };

describe('in a home', () => {
  let teams;
  beforeEach(async () => {
    teams = await openTeams();
  });
  afterEach(() => teams.home.close());

  function certificateOf({ config }) {
    const certificate = new X509Certificate(atob(config.users[0].user['client-certificate-data']));
    const { CN: user, O: groups } = certificate.toLegacyObject().subject;
    return {
      user,
      groups: [groups].flat(),
      minutes: Math.round((Date.parse(certificate.validTo) - Date.now()) / 60_000),
    };
  }

  it('a grant is added once however often, and holds no longer than it is stored', async () => {
    const viewer = await teams.granted('eve', 'viewer');
    await teams.granted('eve', 'viewer');
    await teams.granted('evelyn', 'admin', '*');
    const grants = await viewer.grants.list();
    expect(grants).toMatchObject([{ principal: 'eve', createdBy: 'alice' }]);

    await teams.owner.grants.remove(grants[0].id);
    await expect(viewer.list()).rejects.toThrow('eve has no grant');
  });

  it.for([
    [{ selector: '' }, 'Write terms'],
    [{ selector: undefined }, 'selector'],
    [{ role: 'operator', maxRole: 'view' }, 'runs as root'],
    [{ role: 'admin', namespaces: ['shop'] }, 'runs as root'],
    [{ role: 'viewer', maxTtlSeconds: 600 }, 'no kubeconfig'],
    [{ namespaces: [] }, 'namespaces'],
    [{ principal: 'system:admin' }, "a token's name"],
    [{ principal: 'schedule' }, 'scheduled runs'],
  ])('a grant that would not mean what it says is refused: %j', async ([fields, words]) => {
    const request = { principal: 'eve', role: 'user', selector: 'team=a', ...fields };

    await expect(teams.owner.grants.add(request)).rejects.toThrow(words);
  });

  it("on AWS, a role's grant goes to its sessions, and a session's to that alone", async () => {
    teams.home.services.sharing = undefined;
    const session = (role, name) => `arn:aws:sts::111122223333:assumed-role/${role}/${name}`;
    await teams.granted('arn:aws:iam::111122223333:role/teams/Shop', 'viewer');
    await teams.granted(session('Shop', 'lead'), 'viewer', 'team=b');
    const seenBy = async (caller) => (await teams.as(caller).list()).map(({ name }) => name);

    expect([await seenBy(session('Shop', 'dev')), await seenBy(session('Shop', 'lead'))]).toEqual([
      ['ours'],
      ['ours', 'theirs'],
    ]);
    for (const other of [session('Shop2', 'lead'), session('Shop', 'dev').replace('1111', '9999')])
      await expect(seenBy(other)).rejects.toMatchObject(FORBIDDEN);
    await expect(teams.granted('eve', 'viewer')).rejects.toThrow('the ARN');
    await expect(teams.owner.tokens.create({ name: 'eve' })).rejects.toThrow('has no tokens');
  });

  it("a user's kubeconfig is in their name, and only views unless the grant says more", async () => {
    const issued = await (await teams.granted('dev', 'user')).kubeconfig('ours');

    expect(certificateOf(issued)).toEqual({ user: 'dev', groups: ['keelson:view'], minutes: 24 * 60 });
    expect(await teams.home.store.runs.get({ cluster: 'ours', id: issued.executionId })).toMatchObject({
      operation: 'bind',
      bindings: [{ role: 'view' }],
    });
  });

  it('a kubeconfig gets what the grant allows by default, and nothing more on request', async () => {
    const caps = { maxRole: 'edit', namespaces: ['shop', 'blog'], maxTtlSeconds: 3600 };
    const user = await teams.granted('dev', 'user', 'team=a', caps);
    const issued = await user.kubeconfig('ours');

    expect(certificateOf(issued)).toEqual({
      user: 'dev',
      groups: ['keelson:edit:blog', 'keelson:edit:shop'],
      minutes: 60,
    });
    expect(issued.config.contexts).toMatchObject([
      { name: 'dev:edit:blog:shop@ours', context: { namespace: 'blog' } },
    ]);
    for (const wish of [
      { role: 'admin' },
      { namespaces: ['shop', 'pay'] },
      { ttlSeconds: 3601 },
      { type: 'kube-scheduler' },
    ])
      await expect(user.kubeconfig('ours', wish)).rejects.toThrow(
        'which is: edit in blog, shop, for up to 1h',
      );
  });

  it('a binding that the cluster has starts no execution', async () => {
    const { home, owner } = teams;
    await home.store.clusters.steer(await home.cluster('ours'), {
      bindings: [{ role: 'edit', namespace: 'shop' }],
    });

    for (const wish of [{}, { role: 'edit', namespaces: ['shop'] }])
      expect((await owner.kubeconfig('ours', wish)).executionId).toBeUndefined();
  });

  it('no narrow kubeconfig is issued where RBAC is off, since it would not be narrow', async () => {
    await teams.seed('open', { team: 'a' }, { authorization: { mode: 'none' } });

    await expect((await teams.granted('dev', 'user')).kubeconfig('open')).rejects.toThrow('RBAC turned off');
  });
});

it('never allows a kubeconfig that no single grant does', () => {
  const ROLES = ['view', 'edit', 'admin'];
  const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined });
  const role = fc.constantFrom(...ROLES);
  const namespaces = maybe(fc.subarray(['a', 'b', 'c'], { minLength: 1 }));
  const seconds = fc.constantFrom(60, 900, 86_400, 604_800);
  const grant = fc.record({
    selector: fc.constantFrom('team=a', 'team=b', '*'),
    kubeconfig: fc.record({ maxRole: role, namespaces, maxTtlSeconds: seconds }),
  });
  const wish = fc.record({
    role: maybe(role),
    namespaces,
    ttlSeconds: maybe(seconds),
    mayShorten: fc.boolean(),
  });
  let allowed = 0;

  const property = fc.property(fc.array(grant, { maxLength: 3 }), wish, (grants, asked) => {
    let given;
    try {
      given = allowanceFor(new Rights(grants), { name: 'edge', labels: { team: 'a' } }, asked);
    } catch (error) {
      return void expect(error).toMatchObject(FORBIDDEN);
    }
    allowed++;
    const covering = grants.filter(
      ({ selector, kubeconfig: caps }) =>
        selector !== 'team=b' &&
        ROLES.indexOf(given.role) <= ROLES.indexOf(caps.maxRole) &&
        given.ttlSeconds <= caps.maxTtlSeconds &&
        (!caps.namespaces || given.namespaces?.every((name) => caps.namespaces.includes(name))),
    );
    expect(covering).not.toEqual([]);
    expect([given.role, given.namespaces]).toEqual([
      asked.role ?? given.role,
      asked.namespaces ?? given.namespaces,
    ]);
  });
  fc.assert(property, SEEDED);
  expect(allowed).toBeGreaterThan(200);
});

it('takes a selector to be within another just when no labels tell otherwise', () => {
  const terms = ['a', 'b'].flatMap((key) => [
    key,
    `!${key}`,
    ...['=1', '==2', '=', '!=1', '!=2'].map((test) => key + test),
  ]);
  const values = [undefined, '', '1', '2', '3'];
  const labelSets = values.flatMap((a) => values.map((b) => JSON.parse(JSON.stringify({ a, b }))));
  const selector = fc.subarray(terms, { minLength: 1, maxLength: 3 }).map((chosen) => chosen.join(','));
  const holds = (narrow, wide) =>
    labelSets.every((labels) => !matches(narrow, labels) || matches(wide, labels));

  for (const narrow of terms)
    for (const wide of terms)
      expect(isWithin(narrow, wide), `${narrow} in ${wide}`).toBe(holds(narrow, wide));
  fc.assert(
    fc.property(selector, selector, (narrow, wide) => !isWithin(narrow, wide) || holds(narrow, wide)),
    SEEDED,
  );
  expect([isWithin('*', 'a'), isWithin('a', '*')]).toEqual([false, false]);
});
