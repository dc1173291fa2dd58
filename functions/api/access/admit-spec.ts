// What a spec could gain for whoever sends it: other grants and fleet configurations by its labels, the owner's keys, and a site.

import { isDeepStrictEqual } from 'node:util';
import { isWithin, type Labels, matches } from '../../../shared/contract/selector.ts';
import type { Cluster } from '../../../shared/model/cluster.ts';
import { labelsOf, type Spec } from '../../../shared/spec/schema.ts';
import { keyHoldersOf } from '../../../shared/spec/ssh-hosts.ts';
import { requireRelay } from '../../relay/connectors.ts';
import { Refusal } from '../../runtime/refusal.ts';
import type { Services, Store } from '../../runtime/services.ts';
import { lacking } from './admit.ts';
import { Denial, grantsOf, Rights, selects } from './rights.ts';

interface Sender {
  services: Services;
  store: Store;
  caller: string;
  rights: Rights;
}

const ASK = 'An administrator of the home has to apply it.';

/** The agent that an embedded home reaches is its owner's, and logs in wherever the owner can. */
export function refuseBorrowedKeys({ services, rights }: Sender, spec: Spec): void {
  const usesAgent =
    keyHoldersOf(spec).some(({ holder }) => holder.ssh_agent_auth || holder.ssh_agent_key) ||
    spec.ssh_client?.identities?.some(({ agent_key }) => agent_key);
  if (usesAgent && services.sshAgent && !rights.isTrusted)
    throw new Denial(
      "Only the home's owner may use its SSH agent. Take out ssh_agent_auth and ssh_agent_key, and give a key in ssh_key_path.",
    );
}

/** Each time, since a change may add any address that the site's connectors dial. */
async function admitToSite(
  { services, store, caller, rights }: Sender,
  { site, ...spec }: Spec,
): Promise<void> {
  if (!site) return;
  const isGranted = rights
    .giving('operator')
    .some((grant) => grant.sites?.includes(site) && selects(grant, labelsOf(spec)));
  if (!isGranted && !rights.coversAll('admin'))
    throw new Denial(
      `No grant to ${caller} on this cluster has the site "${site}". An administrator gives one with 'keelson grant add --site'.`,
    );
  requireRelay(services);
  if ((await store.connectors.all(site)).length === 0)
    throw new Refusal(
      400,
      'InvalidSpec',
      `This home has no site "${site}". 'keelson site add ${site}' makes it.`,
    );
}

/** Whom IAM admits may set any label, but not one that adds a grant of their own to what their policy allows. */
async function refuseOwnGain({ store, caller }: Sender, before: Labels, after: Labels): Promise<void> {
  const own = new Rights(await grantsOf(store, caller));
  if (!own.coversAll('admin') && own.grants.some((grant) => selects(grant, after) && !selects(grant, before)))
    throw new Denial(
      `These labels would bring the cluster under a grant to ${caller}. Someone else has to apply them.`,
    );
}

async function refuseOtherGrants({ store }: Sender, before: Labels, after: Labels): Promise<void> {
  if ((await store.grants.all()).some((grant) => selects(grant, before) !== selects(grant, after)))
    throw new Denial(`This change of labels would change which grants cover the cluster. ${ASK}`);
}

/** A configuration brings its secrets into the cluster. It has to be aimed at some of the sender's clusters, or at all. */
async function refuseOthersFleet(
  { store, rights }: Sender,
  before: Labels | undefined,
  after: Labels,
): Promise<void> {
  const own = rights.giving('operator').filter((grant) => selects(grant, after));
  const isMeantForThem = (selector: string): boolean =>
    rights.coversSelectors('operator', [selector]) || own.some((grant) => isWithin(grant.selector, selector));
  const gained = (await store.fleet.heads())
    .flatMap(({ latest, released }) => [latest?.selector ?? [], released?.selector ?? []].flat())
    .filter((selector) => matches(selector, after) && !(before && matches(selector, before)));
  if (!gained.every(isMeantForThem))
    throw new Denial(`These labels would bring in a fleet configuration from outside your grants. ${ASK}`);
}

/** `cluster` is the one that the spec is for, unless that is new. */
export async function admitSpec(sender: Sender, spec: Spec, cluster: Cluster | undefined): Promise<void> {
  const { caller, rights } = sender;
  refuseBorrowedKeys(sender, spec);
  await admitToSite(sender, spec);
  const [before, after] = [cluster && (cluster.labels ?? {}), labelsOf(spec)];
  if (isDeepStrictEqual(before, after)) return;
  if (rights.isTrusted) return before && refuseOwnGain(sender, before, after);
  if (rights.coversAll('admin')) return;
  if (!rights.covers('operator', { labels: after }))
    throw lacking(caller, 'operator', "a cluster with this spec's labels");
  if (before) await refuseOtherGrants(sender, before, after);
  await refuseOthersFleet(sender, before, after);
}
