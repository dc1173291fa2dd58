import { isDeepStrictEqual } from 'node:util';
import { NAME_VARIABLE } from '../../parts/flux/variables.ts';
import { error, type Finding, userKeyPath, type WasRejected } from '../../spec/problem.ts';
import { fieldsSchema, type SpecFields } from '../../spec/schema.ts';
import { MAX_WAVES } from '../../spec/waves.ts';

export const IS_FLEET_FILE = "This is a fleet file, which describes no cluster. Use 'keelson fleet apply'.";

/** A fleet file has `fleet`, one entry under `flux`, and nothing else. */
export function* checkFleet(fields: SpecFields, wasRejected: WasRejected): Generator<Finding> {
  const { fleet, flux = {}, inline_fields: _, ...others } = fields;
  if (!fleet) return;
  const defaults: Record<string, unknown> = fieldsSchema.parse({});
  for (const [name, value] of Object.entries(others)) {
    if (isDeepStrictEqual(value, defaults[name])) continue;
    yield error(name, 'A fleet file has only "fleet" and "flux". This belongs in the spec of a cluster.');
  }
  if (fleet.waves.length > MAX_WAVES) yield error('fleet.waves', `A rollout has at most ${MAX_WAVES} waves.`);
  if (Object.keys(flux).length !== 1 && !wasRejected('flux')) {
    yield error(
      'flux',
      'A fleet file has exactly one configuration under "flux". Give each a file of its own.',
    );
  }
  for (const [name, { kustomizations }] of Object.entries(flux)) {
    for (const [key, { post_build: postBuild }] of Object.entries(kustomizations)) {
      if (!Object.hasOwn(postBuild?.substitute ?? {}, NAME_VARIABLE)) continue;
      yield error(
        `${userKeyPath(`${userKeyPath('flux', name)}.kustomizations`, key)}.post_build.substitute.${NAME_VARIABLE}`,
        'Keelson sets this variable itself, to the name of each cluster.',
      );
    }
  }
}
