import { join } from 'node:path';
import { buildProject } from './go-programs.ts';
import { cachedLayer, type Log } from './layer.ts';
import { ARCH } from './layout.ts';
import release from './recipes/release.sh?raw';
import type { LabImages, LabVersions, Project } from './types.ts';

/** What goes with Kubernetes, as trees for the mirror and for the registry's storage. */
export interface Runtime {
  versions: LabVersions;
  mirrors: string[];
  registryStorages: string[];
  /** Those that replace the usual ones, as references within the registry. */
  images: Partial<LabImages>;
}

/** Returns a tree for the mirror that holds the programs of a folder as one release. */
export async function ensureRelease(
  project: Project,
  version: string,
  bin: string,
  log: Log,
): Promise<string> {
  const recipe = {
    name: `release-${project}-${version}`,
    script: release,
    inputs: [project, version, ARCH, bin],
  };
  return join(await cachedLayer(recipe, log), 'mirror');
}

export async function ensureGoRelease(project: Project, version: string, log: Log): Promise<string> {
  return ensureRelease(project, version, await buildProject(project, version, log), log);
}
