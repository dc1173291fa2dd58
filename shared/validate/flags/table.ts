// What each release accepts. `npm run generate:flags` writes table.json from the real programs.
import { isOlder, minorOf, nextMinor } from '../../spec/version-table.ts';
import type { Service } from './given.ts';
import table from './table.json' with { type: 'json' };

export type Section = Service | 'plugins' | 'gates' | 'locks';

/** Each name has its first minor, its last, and perhaps its type or the value that it is locked to. */
const SECTIONS: Record<Section, Record<string, string>> = table;

export type Standing =
  { is: 'present'; detail?: string } | { is: 'removed' | 'added later'; minor: string } | { is: 'unknown' };

function surveyedFor(section: Section): string[] {
  return table.surveyed[section === 'etcd' ? 'etcd' : 'kubernetes'].split(' ');
}

/** Whether a name that the table lacks is sure not to exist. A patch of etcd may add flags, and one of Kubernetes gates. */
export function isCovered(section: Section, version: string): boolean {
  const surveyed = surveyedFor(section).find((each) => minorOf(each) === minorOf(version));
  return surveyed !== undefined && !(['etcd', 'gates'].includes(section) && isOlder(surveyed, version));
}

/** A minor after the table's last is taken to have what that one has. */
export function standingOf(section: Section, name: string, version: string): Standing {
  if (!Object.hasOwn(SECTIONS[section], name)) return { is: 'unknown' };
  const [first = '', last = '', detail] = SECTIONS[section][name]?.split(' ') ?? [];
  const minor = minorOf(version);
  const [oldest, newest] = [0, -1].map((end) => minorOf(surveyedFor(section).at(end) ?? ''));
  if (isOlder(minor, first))
    return first === oldest ? { is: 'present' } : { is: 'added later', minor: first };
  if (!isOlder(last, minor)) return { is: 'present', detail };
  return last === newest ? { is: 'present' } : { is: 'removed', minor: nextMinor(last) };
}

export function namesIn(section: Section, version: string): string[] {
  return Object.keys(SECTIONS[section]).filter((name) => standingOf(section, name, version).is === 'present');
}
