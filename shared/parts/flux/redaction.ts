import type { Generation } from '../../model/generation.ts';
import { type Redact, redactorOfValues } from '../../spec/redaction.ts';
import { referencedIn, secretsOf } from '../../spec/secrets.ts';
import { parseValues } from './helm-values.ts';
import { withPins } from './pins.ts';

function textsIn(value: unknown): string[] {
  return typeof value === 'string' ? [value] : Object.values(value ?? {}).flatMap(textsIn);
}

/** For what Flux says. It also has the fleet's configurations, and Helm quotes single values of a file. */
export function fluxRedactorOf({ spec: own, fleet = [] }: Pick<Generation, 'spec' | 'fleet'>): Redact {
  const spec = withPins(own, own.cluster_name ?? '', fleet);
  const referenced = referencedIn(spec).flatMap(({ path, text }) => [
    text,
    ...(/^extensions\..*\.values$/.test(path) ? textsIn(parseValues(text)) : []),
  ]);
  return redactorOfValues(secretsOf(spec), referenced);
}
