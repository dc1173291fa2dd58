// Lets an operator work with an earlier Keelson, whose homes, files and clusters this one has to take on.
import { join } from 'node:path';
import { cachedLayer } from '../../infra/lab/layer.ts';
import buildRelease from './build-release.sh?raw';

export const FIRST_RELEASE = '8efeff0';
export const LAST_RELEASE = '2a9e923';

export async function releaseCli(commit) {
  const recipe = {
    name: `keelson-${commit}`,
    script: buildRelease,
    inputs: [commit],
    sources: [process.cwd()],
  };
  return join(await cachedLayer(recipe, () => {}), 'dist/keelson.js');
}

/** Those releases have no enforcer of NetworkPolicy, and their own default versions are not on the lab's mirror. */
function earlierSpec(spec, lab) {
  const { kube_router: _, ...versions } = lab.versions;
  return { ...spec, network: undefined, artifacts: { ...spec.artifacts, versions } };
}

export async function withRelease(commit, { lab }, operator, action) {
  const { cli, spec } = operator;
  Object.assign(operator, { cli: await releaseCli(commit), spec: earlierSpec(spec, lab) });
  try {
    return await action();
  } finally {
    Object.assign(operator, { cli, spec });
  }
}
