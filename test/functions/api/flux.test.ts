import { afterAll, beforeAll, expect, it } from 'vitest';
import { fluxStatus } from '../../../cli/flux/format-flux.ts';
import { createDeployKeys, withDeployKeys } from '../../../shared/parts/flux/deploy-keys.ts';
import { repositoryPublicKeys, saveReports } from '../../../shared/parts/flux/reports.ts';
import { unitStatusOf } from '../../../shared/parts/flux/unit-status.ts';
import { unitsOf } from '../../../shared/parts/flux/wanted.ts';
import type { ClusterState } from '../../../shared/store/cluster-state.ts';
import { CHART, GIT, KNOWN_HOSTS, SSH_URL } from '../../shared/parts/flux/fixtures.ts';
import { specWith } from '../../support/fixtures.ts';
import { TestHome } from '../../support/home.ts';

const spec = specWith({
  flux: {
    apps: GIT,
    'apps.eu': GIT,
    shop: { git_repository: { url: SSH_URL, ssh_known_hosts: KNOWN_HOSTS } },
  },
  extensions: { apps: CHART },
});
const units = unitsOf(spec);

let home: TestHome;
let state: ClusterState;

async function report(some = units): Promise<void> {
  const statuses = (await withDeployKeys(some, state)).map((unit) =>
    unitStatusOf(unit, new Map(), (text) => text),
  );
  await saveReports(state, statuses);
}

beforeAll(async () => {
  home = await TestHome.open();
  state = home.store.stateOf(await home.seed('edge', spec));
  await createDeployKeys(units, state);
  await report();
});
afterAll(() => home.close());

it('reads a configuration and an extension by name, though they share it', async () => {
  expect(await home.client.flux.configuration('edge', 'apps')).toMatchObject({
    namespace: 'default',
    complianceState: 'Unknown',
  });
  expect(await home.client.flux.extension('edge', 'apps')).toMatchObject({ namespace: 'keelson-extensions' });
  await expect(home.client.flux.extension('edge', 'shop')).rejects.toMatchObject({ status: 404 });
  await expect(home.client.flux.configurations('absent')).rejects.toMatchObject({ status: 404 });
});

it('lists in pages', async () => {
  const page = async (query: string) => (await home.request(`/v1/clusters/edge/flux?limit=2${query}`)).json();
  const first = await page('');
  expect(first).toMatchObject({ items: [{ name: 'apps' }, { name: 'apps.eu' }] });
  expect(await page(`&after=${first.next}`)).toEqual({ items: [expect.objectContaining({ name: 'shop' })] });
});

it('keeps a deploy key, and shows only its public half', async () => {
  const keys = await repositoryPublicKeys(state);
  expect(keys).toEqual({ shop: expect.stringMatching(/^ssh-rsa AAAA\S+$/) });
  expect(await createDeployKeys(units, state)).toBe(false);
  expect(JSON.stringify(await fluxStatus(home.client, 'edge'))).not.toContain('PRIVATE');
});

it('rewrites no status that is the same, and forgets what has left the spec', async () => {
  const [before] = await home.client.flux.configurations('edge');
  await report(units.slice(0, 1));
  expect((await fluxStatus(home.client, 'edge')).json).toEqual({ flux: [before], extensions: [] });
});
