// Which field a key means, however it is spelled, and what an unknown key was probably meant to be.

import { z } from 'zod';
import { unwrap } from './marks.ts';
import { isSlip, nearestTo } from './near-miss.ts';
import { childPath } from './problem.ts';
import { fieldsSchema } from './schema.ts';
import { UNSUPPORTED } from './unsupported.ts';

/** Pulumi's names that differ from cluster.yml by more than case and separators. */
const IRREGULAR = new Map([
  ['extraenvs', 'extraenv'],
  ['addonsincludes', 'addonsinclude'],
  ['draininput', 'nodedraininput'],
  ['roles', 'role'],
  ['nodesconfs', 'nodesconf'],
  ['serviceoverrides', 'serviceoverride'],
  ['virtualcenters', 'virtualcenter'],
  ...['aws', 'azure', 'custom', 'openstack', 'vsphere'].map(
    (name) => [`${name}cloudconfig`, `${name}cloudprovider`] as const,
  ),
]);

/** Names from other tools, too far from the field for an edit distance to find. */
const LOOKALIKES = new Map([
  ['name', ['hostname_override', 'cluster_name']],
  ['host', ['address', 'url']],
  ['ip', ['address']],
  ['hosts', ['nodes']],
  ['version', ['kubernetes_version']],
  ['apiserver', ['kube-api']],
  ['registries', ['private_registries']],
  ['podcidr', ['cluster_cidr']],
]);

/** In a field's name, stands for a key that the user chose. */
export const ANY_KEY = '<name>';

export function fold(key: string): string {
  const folded = lettersOf(key);
  return IRREGULAR.get(folded) ?? folded;
}

function lettersOf(key: string): string {
  return key.toLowerCase().replace(/[-_]/g, '');
}

function fieldsOf(schema: z.ZodType, parent: string): string[] {
  const inner = unwrap(schema);
  if (inner instanceof z.ZodArray) return fieldsOf(inner.element as z.ZodType, parent);
  if (inner instanceof z.ZodRecord) return fieldsOf(inner.valueType as z.ZodType, childPath(parent, ANY_KEY));
  if (!(inner instanceof z.ZodObject)) return [];
  return Object.entries(inner.shape).flatMap(([name, child]) => {
    const field = childPath(parent, name);
    return [field, ...fieldsOf(child, field)];
  });
}

export const SUPPORTED = fieldsOf(fieldsSchema, '');

/** For each block, its fields by folded name. */
const BLOCKS = new Map<string, Map<string, string>>();
/** For each folded name, the fields that bear it, supported ones first. */
const PLACES = new Map<string, Set<string>>();

for (const field of [...SUPPORTED, ...UNSUPPORTED.keys()]) {
  let block = '';
  for (const name of field.split('.')) {
    BLOCKS.set(block, (BLOCKS.get(block) ?? new Map<string, string>()).set(fold(name), name));
    block = childPath(block, name);
    PLACES.set(fold(name), (PLACES.get(fold(name)) ?? new Set<string>()).add(block));
  }
}

export function fieldName(block: string, key: string): string | undefined {
  return BLOCKS.get(block)?.get(fold(key));
}

export interface Intent {
  /** It names known fields only, and so never repeats what was typed. */
  advice: string;
  misspelled?: string;
}

export function likelyIntent(block: string, key: string): Intent | undefined {
  if (/^[\w-]+[:=]/.test(key)) return { advice: 'Write "name: value", with a colon and a space.' };
  if (key.length > 64) return undefined;
  const folded = fold(key);
  const siblings = BLOCKS.get(block) ?? new Map<string, string>();
  const meant = (name: string): Intent => ({ advice: `Did you mean "${name}"?` });

  const lookalike = LOOKALIKES.get(folded)?.find((name) => fieldName(block, name));
  if (lookalike) return meant(lookalike);

  const places = [...(PLACES.get(folded) ?? [])];
  const supported = places.filter((place) => SUPPORTED.includes(place));
  if (places.length > 0) {
    const homes = (supported.length > 0 ? supported : places).map((place) => {
      const parent = place.split('.').slice(0, -1).join('.');
      return parent === '' ? 'at the top level' : `under ${parent}`;
    });
    return { advice: `It belongs ${homes.join(' or ')}; check the indentation.` };
  }

  const spellings = new Map(
    [...siblings].flatMap(
      ([each, name]) =>
        [
          [each, name],
          [lettersOf(name), name],
        ] as const,
    ),
  );
  const nearest = spellings.get(nearestTo(folded, [...spellings.keys()]) ?? '');
  if (nearest) return { ...meant(nearest), ...(isSlip(folded, fold(nearest)) && { misspelled: nearest }) };
  const related = [...siblings].find(
    ([candidate]) => folded.length > 3 && (candidate.startsWith(folded) || folded.startsWith(candidate)),
  );
  return related && meant(related[1]);
}
