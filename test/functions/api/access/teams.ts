// Two teams in one home. No execution starts, since only who is let in matters here.
import { KeelsonClient } from '../../../../shared/contract/client.ts';
import { configurationAt } from '../../../shared/operations/fleet/fixtures.ts';
import { specAt, TestHome } from '../../../support/home.ts';
import { closedPort } from '../../../support/loopback.ts';

const endpoint = await closedPort();

export const specFor = (name, labels, fields = {}) =>
  specAt(endpoint, { cluster_name: name, labels, ...fields });
export const fleetFileFor = (name, selector) => ({
  fleet: { selector },
  flux: { [name]: configurationAt('v1') },
});
export const FORBIDDEN = { status: 403, code: 'Forbidden' };
export const MISSING = { status: 404, code: 'NotFound' };

export async function openTeams() {
  const home = await TestHome.open();
  home.services.workflows.start = async () => {};
  const seed = (name, labels, fields = {}) => home.seed(name, specFor(name, labels, fields), { labels });
  await seed('ours', { team: 'a' });
  await seed('theirs', { team: 'b' });

  /** A caller who has only their grants. */
  const as = (caller) =>
    new KeelsonClient(async ({ path, ...request }) => {
      const response = await home.app.request(path, request, { services: home.services, caller });
      return { status: response.status, body: await response.text() };
    });
  const granted = async (principal, role, selector = 'team=a', caps = {}) => {
    await home.client.grants.add({ principal, role, selector, ...caps });
    return as(principal);
  };
  return { home, owner: home.client, seed, as, granted };
}
