// The one check of a caller's grants. It runs before every handler, in both homes.

import type { GrantRole } from '../../../shared/contract/access.ts';
import { rolloutSubject } from '../../../shared/contract/fleet.ts';
import type { Reach, Route } from '../../../shared/contract/route.ts';
import type { Refusal } from '../../runtime/refusal.ts';
import type { Store } from '../../runtime/services.ts';
import { noSuchCluster, noSuchRun } from '../clusters/lookup.ts';
import {
  noSuchConfiguration,
  noSuchPolicy,
  noSuchRollout,
  noSuchStaged,
  selectorsOf,
} from '../fleet/lookup.ts';
import { Denial, type Rights } from './rights.ts';

interface Asking {
  store: Store;
  caller: string;
  rights: Rights;
  role: GrantRole;
  params: { name: string; id: string; configuration: string; policy: string };
}

export function lacking(caller: string, role: GrantRole, on: string): Denial {
  return new Denial(
    `${caller} does not have the role ${role} on ${on}. 'keelson grant list' shows your grants.`,
  );
}

interface Subject {
  title: string;
  /** Undefined if there is no such thing. */
  isCoveredFor?: (role: GrantRole) => boolean;
  missing: Refusal;
}

/** Says the same of what is hidden as of what does not exist, so that names cannot be probed. */
function requireRole({ caller, role }: Asking, { title, isCoveredFor, missing }: Subject): void {
  if (!isCoveredFor) throw missing;
  if (!isCoveredFor('viewer')) throw new Denial(missing.message, 404);
  if (!isCoveredFor(role)) throw lacking(caller, role, title);
}

/** For a route that may create it. The handler then holds what the request brings to the grants. */
function requireRoleIfAny(asking: Asking, subject: Subject): void {
  requireSomeGrant(asking);
  if (subject.isCoveredFor && !subject.isCoveredFor(asking.role))
    throw lacking(asking.caller, asking.role, `${subject.title}, which exists already`);
}

function requireSomeGrant({ caller, rights, role }: Asking): void {
  if (rights.giving(role).length === 0) throw lacking(caller, role, 'any cluster');
}

async function theCluster({ store, rights, params: { name } }: Asking): Promise<Subject> {
  const cluster = await store.clusters.get(name);
  return {
    title: `"${name}"`,
    isCoveredFor: cluster && ((role) => rights.covers(role, cluster)),
    missing: noSuchCluster(name),
  };
}

/** The name's lists stay open to those whose run was its last, as after a destroy. The handler filters them. */
async function theHistory(asking: Asking): Promise<Subject> {
  const { store, rights, params } = asking;
  const subject = await theCluster(asking);
  const [last] = subject.isCoveredFor ? [] : (await store.runs.list(params.name, { limit: 1 })).items;
  return last ? { ...subject, isCoveredFor: (role) => rights.coversRecord(role, last) } : subject;
}

async function theExecution({ store, rights, params: { name, id } }: Asking): Promise<Subject> {
  const [run, cluster] = await Promise.all([store.runs.get({ cluster: name, id }), store.clusters.get(name)]);
  return {
    title: `"${name}"`,
    isCoveredFor: run && ((role) => rights.coversRecord(role, run, cluster)),
    missing: noSuchRun(name, id),
  };
}

async function theConfiguration({ store, rights, params: { configuration } }: Asking): Promise<Subject> {
  const head = await store.fleet.head(configuration);
  const selectors = head && (await selectorsOf(store, head));
  return {
    title: `all that the fleet configuration "${configuration}" selects`,
    isCoveredFor: selectors && ((role) => rights.coversSelectors(role, selectors)),
    missing: noSuchConfiguration(configuration),
  };
}

async function theRollout({ store, rights, params: { configuration, id } }: Asking): Promise<Subject> {
  const run = await store.runs.get({ cluster: rolloutSubject(configuration), id });
  return {
    title: 'all that this rollout selects',
    isCoveredFor: run && ((role) => rights.coversRecord(role, run)),
    missing: noSuchRollout(configuration, id),
  };
}

async function theStaged({ store, rights, params: { id } }: Asking): Promise<Subject> {
  const rollout = await store.rollouts.get(id);
  return {
    title: 'all that this rollout selects',
    isCoveredFor: rollout && ((role) => rights.coversSelectors(role, rollout.selectors)),
    missing: noSuchStaged(id),
  };
}

async function thePolicy({ store, rights, params: { policy: name } }: Asking): Promise<Subject> {
  const policy = await store.rollouts.policy(name);
  return {
    title: `all that the policy "${name}" selects`,
    isCoveredFor: policy && ((role) => rights.coversSelectors(role, policy.selectors)),
    missing: noSuchPolicy(name),
  };
}

const CHECKS: Record<Reach, (asking: Asking) => Promise<void>> = {
  cluster: async (asking) => requireRole(asking, await theCluster(asking)),
  spec: async (asking) => requireRoleIfAny(asking, await theCluster(asking)),
  history: async (asking) => requireRole(asking, await theHistory(asking)),
  execution: async (asking) => requireRole(asking, await theExecution(asking)),
  configuration: async (asking) => requireRole(asking, await theConfiguration(asking)),
  'fleet file': async (asking) => requireRoleIfAny(asking, await theConfiguration(asking)),
  rollout: async (asking) => requireRole(asking, await theRollout(asking)),
  'staged rollout': async (asking) => requireRole(asking, await theStaged(asking)),
  policy: async (asking) => requireRoleIfAny(asking, await thePolicy(asking)),
  any: async (asking) => requireSomeGrant(asking),
  all: async ({ caller, role }) => {
    throw lacking(caller, role, 'every cluster, which this needs');
  },
};

export async function admit(call: Omit<Asking, 'role'>, { grant: [role, reach] }: Route): Promise<void> {
  const { caller, rights } = call;
  if (rights.coversAll(role)) return;
  if (rights.grants.length === 0)
    throw new Denial(
      `${caller} has no grant. An administrator of the home gives one with 'keelson grant add'.`,
    );
  await CHECKS[reach]({ ...call, role });
}
