// The images that a cluster runs because of its spec.

import type { Generation } from '../model/generation.ts';
import { objectsOf } from '../model/manifests.ts';
import { imageOf as kubeVipImageOf } from '../spec/kube-vip/settings.ts';
import { helperPodsIn } from './manifests/local-path.ts';

export interface Container {
  image: string;
  imagePullPolicy?: string;
}

/** At any depth, which covers kinds that Keelson does not know. */
export function containersIn(value: unknown): Container[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, child]) =>
    /^(containers|initContainers)$/.test(key) && Array.isArray(child)
      ? child.filter((container) => typeof container?.image === 'string')
      : containersIn(child),
  );
}

export function containersOfManifests(manifests: Generation['manifests'] = []): Container[] {
  const storage = objectsOf(manifests.filter(({ field }) => field === 'storage'));
  return containersIn([...objectsOf(manifests), ...helperPodsIn(storage)]);
}

/** Those that Keelson names itself. */
export function ownImages({ spec, release }: Pick<Generation, 'spec' | 'release'>): string[] {
  const { pause, coredns, haproxy } = release.images;
  return [
    pause,
    spec.dns.provider === 'coredns' && coredns,
    spec.nodes.some(({ role }) => !role.includes('controlplane')) && haproxy,
    spec.kube_vip && kubeVipImageOf(spec.kube_vip, spec.private_registries),
    ...(spec.upgrade_strategy.gates ?? []).map(({ job }) => job?.image),
  ].filter((image) => typeof image === 'string');
}

export function containersOf(generation: Generation): Container[] {
  return [
    ...ownImages(generation).map((image) => ({ image, imagePullPolicy: 'IfNotPresent' })),
    ...containersOfManifests(generation.manifests),
    ...containersIn([generation.agent?.objects, generation.flux?.installation?.objects]),
  ];
}

/** As containerd looks an image up: with its registry, and with its digest or else its tag. */
export function fullImageName(image: string): string {
  const [, path = '', tag = 'latest', digest] = /^(.*?)(?::([\w.-]+))?(?:@(.+))?$/.exec(image) ?? [];
  const [first = '', ...rest] = path.split('/');
  const hasRegistry = rest.length > 0 && /[.:A-Z]|^localhost$/.test(first);
  const registry = hasRegistry ? first.replace(/^index\.(?=docker\.io$)/, '') : 'docker.io';
  const repository = hasRegistry ? rest.join('/') : path;
  const library = registry === 'docker.io' && !repository.includes('/') ? 'library/' : '';
  return `${registry}/${library}${repository}${digest ? `@${digest}` : `:${tag}`}`;
}

/** Such a container does not start without its registry, although the host has the image. */
export function isAlwaysPulled({ image, imagePullPolicy }: Container): boolean {
  return imagePullPolicy ? imagePullPolicy === 'Always' : fullImageName(image).endsWith(':latest');
}
