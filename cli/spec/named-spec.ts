import { clusterNameSchema, type Spec } from '../../shared/spec/schema.ts';
import { IS_FLEET_FILE } from '../../shared/validate/checks/fleet.ts';
import { formatProblems, tell } from '../terminal/output.ts';
import { loadSpecFile } from './spec-file.ts';

export interface SpecOptions {
  file: string;
  name?: string;
}

/** A spec that is ready to send, with its keys read, and the cluster that it is for. */
export async function loadNamedSpec({ file, name }: SpecOptions): Promise<{ name: string; spec: Spec }> {
  const { ok, problems, spec } = await loadSpecFile(file);
  for (const line of formatProblems(file, problems)) tell(line);
  if (!ok || !spec) throw new Error(`${file} has errors. Nothing was changed.`);
  if (spec.fleet) throw new Error(`${file}: ${IS_FLEET_FILE}`);

  const given = clusterNameSchema.optional().safeParse(name);
  if (!given.success) throw new Error(`--name: ${given.error.issues[0]?.message}`);
  if (given.data && spec.cluster_name && given.data !== spec.cluster_name) {
    throw new Error(`${file} is for the cluster "${spec.cluster_name}", and --name says "${given.data}".`);
  }
  const chosen = given.data ?? spec.cluster_name;
  // RKE's default, "local", would make every unnamed file a change to the same cluster.
  if (!chosen) throw new Error(`${file} has no cluster_name. Add one, or give --name.`);
  return { name: chosen, spec };
}
