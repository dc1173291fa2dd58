import { rolloutSubject } from '../../../shared/contract/fleet.ts';
import type { FleetHead } from '../../../shared/store/fleet.ts';
import { Refusal } from '../../runtime/refusal.ts';
import type { Store } from '../../runtime/services.ts';

export function noSuchConfiguration(name: string): Refusal {
  return new Refusal(
    404,
    'NotFound',
    `There is no fleet configuration "${name}". 'keelson fleet list' shows them.`,
  );
}

export function noSuchRollout(configuration: string, id: string): Refusal {
  return new Refusal(404, 'NotFound', `The fleet configuration "${configuration}" has no rollout ${id}.`);
}

export function noSuchStaged(id: string): Refusal {
  return new Refusal(404, 'NotFound', `There is no rollout ${id}. 'keelson fleet rollouts' shows them.`);
}

export function noSuchPolicy(name: string): Refusal {
  return new Refusal(
    404,
    'NotFound',
    `There is no policy "${name}". 'keelson fleet policy list' shows them.`,
  );
}

/** They say whose a configuration is. One that is being removed stays with those who had it. */
export async function selectorsOf(
  store: Store,
  { name, latest, released, rollout }: FleetHead,
): Promise<string[]> {
  if (latest) return [latest.selector, released?.selector ?? latest.selector];
  return (await store.runs.get({ cluster: rolloutSubject(name), id: rollout.id }))?.selectors ?? [];
}
