// Releases 8efeff0 and 2a9e923 wrote format 1, and so did the commits after them. Each change here therefore goes by
// what a value lacks, and leaves alone a value that has it.
import { edit, type Fields, type Migration, valueAt, withDefaults } from './migration.ts';

const YEAR_MS = 365 * 24 * 60 * 60 * 1000;

/** A step of the old release that is still running when its stack is updated can put it into an item of any format. */
export function hasHealthOfFormat1(item: Fields): boolean {
  return item.pk === 'CLUSTERS' && valueAt(item, 'health', 'ready') !== undefined;
}

/** It was one verdict, drawn from the Nodes. */
function healthOf({ health }: Fields): Fields {
  if (valueAt(health, 'ready') === undefined) return {};
  const { ready, message, checkedAt } = health as Fields;
  const [status, reason] = ready ? ['True', 'Healthy'] : ['False', 'Degraded'];
  return {
    health: { checkedAt, checks: [{ type: 'Nodes', status, reason, message, observedAt: checkedAt }] },
  };
}

/** There was a flag for each state, and the first of these that was set counted. */
function lifecycleOf({ exportedAt, destroying, isRestoring, isRekeying }: Fields): Fields {
  const flags = { exported: exportedAt, destroying, restoring: isRestoring, rekeying: isRekeying };
  const [lifecycle] = Object.entries(flags).find(([, flag]) => flag) ?? [];
  return lifecycle ? { lifecycle, destroying: undefined, isRestoring: undefined, isRekeying: undefined } : {};
}

/** Hosts knew only the epoch. From here on it stands for the last change, on them too, and no refused run raises that. */
function cluster(old: Fields): Fields {
  return { revision: old.revision ?? old.epoch, ...healthOf(old), ...lifecycleOf(old) };
}

/** etcd's members could not change, so the role said it all. */
function nodeRecord({ etcdListed, roles }: Fields): Fields {
  return { etcdListed: etcdListed ?? (Array.isArray(roles) && roles.includes('etcd')) };
}

function nodeCertificates(certificates: Fields): Fields {
  return Object.fromEntries(
    Object.entries(certificates).map(([name, each]) => [name, withDefaults(each, { lifetimeMs: YEAR_MS })]),
  );
}

const NO_DRAIN = {
  drain: false,
  node_drain_input: {
    timeout: 120,
    grace_period: -1,
    force: false,
    delete_local_data: false,
    ignore_daemonsets: true,
  },
};

/** What 8efeff0 did, and had no field for. */
function spec({ reconcile, certificates, update_only, upgrade_strategy: strategy }: Fields): Fields {
  return {
    reconcile: withDefaults(reconcile, { policy: 'repair' }),
    certificates: certificates ?? { lifetime: '365d', ca_lifetime: '3650d' },
    update_only: update_only ?? false,
    upgrade_strategy: valueAt(strategy, 'node_drain_input') ? strategy : withDefaults(strategy, NO_DRAIN),
  };
}

/** Left out, these two fields now ask for programs that the cluster was never given. */
function network({ spec, release, measures }: Fields): unknown {
  const given = valueAt(spec, 'network');
  const hasHosts = valueAt(spec, 'nodes', '0') !== undefined;
  if (!hasHosts || measures || valueAt(release, 'versions', 'kube_router')) return given;
  const isBuiltin = ['builtin', undefined].includes(valueAt(given, 'plugin') as string | undefined);
  return withDefaults(given, { ...(isBuiltin && { enforce_policy: false }), probe: false });
}

function generation(old: Fields): Fields {
  return {
    spec: edit(old.spec, (fields) => ({ ...spec(fields), network: network(old) })),
    hostDigests: old.hostDigests ?? [],
    hasBackups: undefined,
    ...(old.hasBackups === true && { backupFormat: 1 }),
    ...(old.flux !== undefined && { flux: withDefaults(old.flux, { units: [] }) }),
  };
}

function archivedNode({ record, certificates }: Fields): Fields {
  return { record: edit(record, nodeRecord), certificates: edit(certificates, nodeCertificates) };
}

function archive(old: Fields): Fields {
  return {
    cluster: edit(old.cluster, cluster),
    generation: edit(old.generation, generation),
    secrets: old.secrets ?? {},
    nodes: Array.isArray(old.nodes) ? old.nodes.map((node) => edit(node, archivedNode)) : old.nodes,
  };
}

export const FROM_1: Migration = {
  item(item) {
    if (item.pk === 'CLUSTERS') return { ...item, ...cluster(item) };
    const isNode = String(item.pk).startsWith('CLUSTER#') && String(item.sk).startsWith('NODE#');
    return isNode ? { ...item, ...nodeRecord(item) } : item;
  },
  values: {
    archive: (value) => edit(value, archive),
    draft: (value) => edit(value, spec),
    generation: (value) => edit(value, generation),
    nodeCertificates: (value) => edit(value, nodeCertificates),
  },
};
