import { afterAll, beforeAll, expect, it } from 'vitest';
import { FORBIDDEN, openTeams, specFor } from './teams.ts';

let teams;
beforeAll(async () => {
  teams = await openTeams();
  for (const site of ['plant', 'shop']) await teams.owner.sites.add(site);
});
afterAll(() => teams.home.close());

const at = (site) => specFor('ours', { team: 'a' }, { site });

it('lets a spec name only a site that a grant on that very cluster has', async () => {
  const caller = await teams.granted('ada', 'operator', 'team=a', { sites: ['plant'] });
  await teams.granted('ada', 'operator', 'team=b', { sites: ['shop'] });

  await expect(caller.plan('ours', at('plant'))).resolves.toMatchObject({ operation: 'plan' });
  for (const site of ['shop', 'nowhere'])
    await expect(caller.apply('ours', { spec: at(site) })).rejects.toMatchObject(FORBIDDEN);
  await expect(teams.owner.plan('ours', at('nowhere'))).rejects.toThrow('This home has no site "nowhere"');
});

it('lists only the sites of a caller', async () => {
  const namesFor = async (...grant) =>
    (await (await teams.granted(...grant)).sites.list()).map(({ name }) => name);

  expect(await namesFor('none', 'viewer')).toEqual([]);
  expect(await namesFor('one', 'operator', 'team=a', { sites: ['shop'] })).toEqual(['shop']);
  expect(await namesFor('all', 'viewer', '*')).toEqual(['plant', 'shop']);
});

it('refuses a linked cluster whose connection a connector would not carry as TLS', async () => {
  for (const connection of [
    { host: 'http://192.0.2.1' },
    { host: 'https://192.0.2.1', proxy_url: 'http://192.0.2.2:3128' },
  ])
    await expect(teams.owner.plan('linked', { site: 'plant', connection })).rejects.toThrow(
      'carries only TLS',
    );
});
