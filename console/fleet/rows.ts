import type { ClusterSummary } from '../../shared/contract/cluster.ts';
import { matches } from '../../shared/contract/selector.ts';
import { words } from '../ui/format.ts';
import type { Standing, Tone } from '../ui/tone.ts';
import { driftOf, expiryOf, healthOf, holds, partOf, partStanding } from './standing.ts';

export interface Row {
  cluster: ClusterSummary;
  health: Standing;
  drift?: Standing;
  agent?: Standing;
  flux?: Standing;
  expiry?: Standing;
  /** Its name, version and states, each as one word in lower case. */
  terms: Set<string>;
}

export function rowOf(cluster: ClusterSummary, now = Date.now()): Row {
  const states = {
    health: healthOf(cluster),
    drift: driftOf(cluster),
    agent: partOf(cluster, 'Agent'),
    flux: partOf(cluster, 'Flux'),
  };
  const { kubernetesVersion: version = '' } = cluster;
  const versions = [version, version.replace(/\.\d+$/, '')].flatMap((each) => [each, each.slice(1)]);
  const standings = [
    ...Object.values(states).map((state) => state?.text.replace(/ \(\d+\)$/, '') ?? ''),
    ...cluster.warnings.map(({ kind }) => words(kind)),
    holds(cluster, 'Reconciling') ? 'Reconciling' : '',
    cluster.linked ? 'linked' : '',
  ].flatMap((text) => [text.replaceAll(' ', '-'), text.replaceAll(' ', '')]);
  const terms = new Set([cluster.name, ...versions, ...standings].map((term) => term.toLowerCase()));
  return { cluster, ...states, expiry: expiryOf(cluster, now), terms };
}

/** The terms of a selector, between spaces or commas, each perhaps after a `-`. */
export function termsOf(query: string): string[] {
  return query
    .replace(/\s*(!=|==?)\s*/g, '$1')
    .split(/[\s,]+/)
    .filter((term) => !/^-?$/.test(term));
}

/**
 * Every term has to hold, and none that follows a `-`. One holds as it would in a selector, or by being a cluster's
 * name, version or state. Only a word that is none of these for any cluster is taken as part of a name.
 */
export function search(rows: Row[], query: string): Row[] {
  const tests = termsOf(query).map((given) => {
    const term = given.replace(/^-/, '');
    const word = term.toLowerCase();
    const isExact = ({ cluster, terms }: Row): boolean => matches(term, cluster.labels) || terms.has(word);
    const test = rows.some(isExact) ? isExact : ({ cluster }: Row): boolean => cluster.name.includes(word);
    return (row: Row): boolean => test(row) === (term === given);
  });
  return rows.filter((row) => tests.every((test) => test(row)));
}

const isTroubled = (state?: Standing): boolean => state?.tone === 'bad' || state?.tone === 'warn';

/** The counts above the table, each of which is also a filter. Those that are chosen all have to hold. */
export const GROUPS = {
  Ready: { tone: 'good', has: (row) => row.health.tone === 'good' },
  Reconciling: { tone: 'busy', has: (row) => holds(row.cluster, 'Reconciling') },
  'Not ready': { tone: 'bad', has: (row) => isTroubled(row.health) },
  Drifted: { tone: 'warn', has: (row) => isTroubled(row.drift) },
  'Agent/Flux faults': { tone: 'warn', has: (row) => isTroubled(row.agent) || isTroubled(row.flux) },
  'Expiring soon': { tone: 'warn', has: (row) => isTroubled(row.expiry) },
  'With warnings': { tone: 'warn', has: (row) => row.cluster.warnings.length > 0 },
} satisfies Record<string, { tone: Tone; has(row: Row): boolean }>;
export type GroupName = keyof typeof GROUPS;

/** What someone should look at, worst first. */
export function concernsOf({ cluster, health, drift, agent, flux, expiry }: Row): Standing[] {
  const about = (subject: string, state?: Standing): Standing | undefined =>
    state && { ...state, text: `${subject}: ${state.text}` };
  const others = cluster.parts
    .filter(({ type }) => !['Agent', 'Flux'].includes(type))
    .map((part) => about(part.type, partStanding(part)));
  return [health, drift, about('Agent', agent), about('Flux', flux), ...others, about('Certificates', expiry)]
    .flatMap((state) => (state && isTroubled(state) ? state : []))
    .concat(cluster.warnings.map(({ kind }) => ({ tone: 'warn', text: words(kind) })))
    .sort((a, b) => WORST_FIRST.indexOf(a.tone) - WORST_FIRST.indexOf(b.tone));
}

const WORST_FIRST: Tone[] = ['bad', 'warn', 'busy', 'idle', 'good'];
const severity = (state?: Standing): number | undefined => state && WORST_FIRST.indexOf(state.tone);

export const SORT_KEYS = {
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
