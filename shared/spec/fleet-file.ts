import type { FleetSettings } from './blocks/fleet.ts';
import type { FluxConfiguration } from './blocks/flux.ts';
import type { Spec } from './schema.ts';

export interface FleetFile {
  name: string;
  settings: FleetSettings;
  configuration: FluxConfiguration;
}

/** Undefined for the spec of a cluster. The spec must have passed `checkFleet`. */
export function fleetFileOf({ fleet, flux = {} }: Spec): FleetFile | undefined {
  const [entry] = Object.entries(flux);
  return fleet && entry && { name: entry[0], settings: fleet, configuration: entry[1] };
}
