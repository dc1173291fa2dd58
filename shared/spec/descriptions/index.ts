// What each field means, for the JSON Schema and for docs/reference/spec.md. Types and defaults come from the schema.
import { ADDONS } from './addons.ts';
import { CLUSTER } from './cluster.ts';
import { GITOPS } from './flux.ts';
import { PARTS } from './parts.ts';
import { CONTROL_PLANE } from './services.ts';

export const DESCRIPTIONS: ReadonlyMap<string, string> = new Map([
  ...CLUSTER,
  ...CONTROL_PLANE,
  ...ADDONS,
  ...PARTS,
  ...GITOPS,
]);

/** The cloud defines these, and Keelson only passes them on. */
export function isCloudSetting(field: string): boolean {
  return /^cloud_provider\.\w+\./.test(field);
}
