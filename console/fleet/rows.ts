import type { ClusterSummary } from '../../shared/contract/cluster.ts';
import type { Standing, Tone } from '../ui/tone.ts';
import { driftOf, expiryOf, healthOf, partOf } from './standing.ts';

export interface Row {
  cluster: ClusterSummary;
  health: Standing;
  drift?: Standing;
  agent?: Standing;
  flux?: Standing;
  expiry?: Standing;
  /** In lower case, and made once, so that a keystroke only compares strings. */
  text: string;
}

export function rowOf(cluster: ClusterSummary, now = Date.now()): Row {
  const states = {
    health: healthOf(cluster),
    drift: driftOf(cluster),
    agent: partOf(cluster, 'Agent'),
    flux: partOf(cluster, 'Flux'),
  };
  const text = [
    cluster.name,
    cluster.kubernetesVersion,
    cluster.linked ? 'linked' : '',
    ...Object.entries(cluster.labels).map(([name, value]) => `${name}=${value}`),
    ...Object.values(states).map((state) => state?.text),
    ...cluster.warnings.map(({ kind }) => kind),
  ];
  return { cluster, ...states, expiry: expiryOf(cluster, now), text: text.join('\n').toLowerCase() };
}

/** Every word has to occur, and none that follows a `-`. A word with `=` matches from the start of a label. */
export function search(rows: Row[], query: string): Row[] {
  const terms = query.toLowerCase().split(/\s+/);
  const tests = terms.flatMap((term) => {
    const word = term.replace(/^-/, '');
    const sought = /^[^=]+=/.test(word) ? `\n${word}` : word;
    return word ? [{ sought, isWanted: word === term }] : [];
  });
  return rows.filter(({ text }) => tests.every(({ sought, isWanted }) => text.includes(sought) === isWanted));
}

const isTroubled = (state?: Standing): boolean => state?.tone === 'bad' || state?.tone === 'warn';

/** The counts above the table, each of which is also a filter. */
export const GROUPS = {
  Clusters: { tone: 'idle', has: () => true },
  Ready: { tone: 'good', has: (row) => row.health.tone === 'good' },
  Reconciling: { tone: 'busy', has: (row) => row.health.tone === 'busy' },
  'Not ready': { tone: 'bad', has: (row) => isTroubled(row.health) },
  Drifted: { tone: 'warn', has: (row) => isTroubled(row.drift) },
  'Agent/Flux faults': { tone: 'warn', has: (row) => isTroubled(row.agent) || isTroubled(row.flux) },
  'Expiring soon': { tone: 'warn', has: (row) => isTroubled(row.expiry) },
  'With warnings': { tone: 'warn', has: (row) => row.cluster.warnings.length > 0 },
} satisfies Record<string, { tone: Tone; has(row: Row): boolean }>;
export type GroupName = keyof typeof GROUPS;

const WORST_FIRST: Tone[] = ['bad', 'warn', 'busy', 'idle', 'good'];
const severity = (state?: Standing): number | undefined => state && WORST_FIRST.indexOf(state.tone);

const SORT_KEYS = {
  Name: ({ cluster }) => cluster.name,
  Health: ({ health }) => severity(health),
  Version: ({ cluster }) => cluster.kubernetesVersion,
  Nodes: ({ cluster }) => cluster.nodeCount,
  Drift: ({ drift }) => severity(drift),
  Agent: ({ agent }) => severity(agent),
  Flux: ({ flux }) => severity(flux),
  Certificates: ({ cluster }) => cluster.certificatesExpireAt,
  Warnings: ({ cluster }) => -cluster.warnings.length,
} satisfies Record<string, (row: Row) => string | number | undefined>;

export interface Order {
  by: keyof typeof SORT_KEYS;
  isReversed: boolean;
}

const { compare } = new Intl.Collator('en', { numeric: true });

/** Rows without a value come last, whichever way the others run. */
export function sorted(rows: Row[], { by, isReversed }: Order): Row[] {
  return rows.toSorted((one, other) => {
    const [a, b] = [SORT_KEYS[by](one), SORT_KEYS[by](other)];
    if (a === b) return compare(one.cluster.name, other.cluster.name);
    if (a === undefined || b === undefined) return a === undefined ? 1 : -1;
    return (typeof a === 'number' ? a - Number(b) : compare(a, String(b))) * (isReversed ? -1 : 1);
  });
}
