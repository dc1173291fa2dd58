import { isDeepStrictEqual } from 'node:util';
import { PermanentError } from '../../base/errors.ts';
import type { KubeObject } from '../../base/kube-object.ts';
import type { Installation } from '../../model/flux.ts';
import { CONTROLLERS, type Controller } from '../../spec/blocks/flux.ts';
import type { PartPlanInput } from '../part.ts';
import { LABELS, labelled } from './kinds.ts';
import { stamp } from './ownership.ts';
import { objectsOfControllers, patchManifest, settingsOf } from './patch-manifest.ts';
import { chooseVersion, fetchManifest, manifestUrl } from './release.ts';
import { controllersOf, systemOf } from './wanted.ts';

/** What a repository holds may depend on these, so once they have run they stay. */
const LASTING: Controller[] = ['source-controller', 'kustomize-controller', 'helm-controller'];

const isDefinition = ({ kind }: KubeObject): boolean => kind === 'CustomResourceDefinition';

interface Upstream {
  digest: string;
  definitions: KubeObject[];
  others: KubeObject[];
}

async function upstreamOf(
  input: PartPlanInput,
  version: string,
  controllers: Controller[],
  applied?: Installation,
): Promise<Upstream> {
  const previous = input.previous?.flux?.installation;
  const pinned = input.spec.artifacts.sha256[manifestUrl(version)];
  const isAtHand = previous?.version === version && (pinned ?? previous.digest) === previous.digest;
  if (isAtHand && isDeepStrictEqual(previous.controllers, controllers)) {
    return {
      digest: previous.digest,
      definitions: previous.objects.filter(isDefinition),
      others: previous.upstream,
    };
  }
  const known = pinned ?? (applied?.version === version ? applied.digest : undefined);
  const { digest, objects } = await fetchManifest(input.download, version, known);
  const chosen = objectsOfControllers(objects, controllers);
  const absent = controllers.find(
    (name) => !chosen.some(({ kind, metadata }) => kind === 'Deployment' && metadata.name === name),
  );
  if (absent) {
    throw new PermanentError({
      cause: `Flux ${version} has no ${absent}.`,
      remedy: 'Set a newer flux_system.version, or do without that controller.',
    });
  }
  return {
    digest,
    definitions: chosen.filter(isDefinition).map((object) => stampSystem(object, input)),
    others: chosen.filter((object) => !isDefinition(object)),
  };
}

function stampSystem(object: KubeObject, { cluster }: PartPlanInput): KubeObject {
  return stamp(labelled(object, { [LABELS.role]: 'system' }), cluster.id);
}

/** A counter, since a digest would let anyone who can read a pod guess at the proxy's password. */
function settingsRevisionOf({ spec, previous }: PartPlanInput): number {
  const revision = previous?.flux?.installation?.settingsRevision ?? 0;
  return previous && !isDeepStrictEqual(settingsOf(spec), settingsOf(previous.spec))
    ? revision + 1
    : revision;
}

/** `applied` is that of the last generation that was applied whole. Undefined if no controller is called for. */
export async function planInstallation(
  input: PartPlanInput,
  applied?: Installation,
): Promise<Installation | undefined> {
  const { spec, previous, kubernetesVersion } = input;
  const wanted = [
    ...controllersOf(spec),
    ...(applied?.controllers ?? []).filter((name) => LASTING.includes(name)),
  ];
  const controllers = CONTROLLERS.filter((name) => wanted.includes(name));
  if (controllers.length === 0) return undefined;

  const version = chooseVersion(
    kubernetesVersion,
    systemOf(spec).version,
    previous?.flux?.installation?.version,
  );
  const { digest, definitions, others } = await upstreamOf(input, version, controllers, applied);
  const settingsRevision = settingsRevisionOf(input);
  const patched = patchManifest(others, { spec, controllers, settingsRevision });
  const objects = [...definitions, ...patched.map((object) => stampSystem(object, input))];
  return { version, digest, controllers, settingsRevision, objects, upstream: others };
}
