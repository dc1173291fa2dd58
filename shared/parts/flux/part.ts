import { objectsOf } from '../../model/flux.ts';
import { type Part, storedAs, throughApi } from '../part.ts';
import { observeFlux } from './observe.ts';
import { planPins, withPins } from './pins.ts';
import { planFlux } from './plan.ts';

export const fluxPart: Part = {
  name: 'Flux',
  async plan(input) {
    const { pins, notes } = await planPins(input);
    const plan = storedAs(
      'flux',
      await planFlux({ ...input, spec: withPins(input.spec, input.cluster.name, pins) }),
    );
    return {
      ...plan,
      stored: { ...plan.stored, ...(pins.length > 0 && { fleet: pins }) },
      notes: [...notes, ...(plan.notes ?? [])],
    };
  },
  objectsOf: ({ flux }) => (flux ? objectsOf(flux) : []),
  isDue: ({ generation, hasChanges }) => generation.flux !== undefined || hasChanges,
  observe: throughApi('Flux', observeFlux),
};
