// A bundle's images on a host.

import { assign, quote } from '../base/shell.ts';
import type { Change } from '../contract/plan.ts';
import type { BundledImage } from '../model/bundle.ts';
import type { Facts } from '../model/observation.ts';
import { isAtLeast } from '../spec/version-table.ts';
import type { Release } from '../spec/versions.ts';
import { binOf } from './artifacts.ts';
import { CONTAINERD_SOCKET } from './components/component.ts';
import imagesScript from './scripts/images.sh?raw';

const CTR_OPTIONS = [`--address=${CONTAINERD_SOCKET}`, '--namespace=k8s.io'];

/** Any version's `ctr` can list them. */
export const IMAGE_INSPECTION = [
  imagesScript,
  'ctr=(/opt/keelson/containerd-*/bin/ctr)',
  `ctr=("$ctr" --connect-timeout=2s --timeout=5s ${CTR_OPTIONS.map(quote).join(' ')})`,
  'describe_images 2>/dev/null',
].join('\n');

export function missingImages(wanted: BundledImage[], { images = {} }: Facts): BundledImage[] {
  return wanted.filter(({ name, digest }) => images[name] !== digest);
}

export function imageChange(wanted: BundledImage[], facts: Facts): Change | undefined {
  const missing = missingImages(wanted, facts).map(({ name }) => name);
  const unpinned = Object.keys(facts.images ?? {})
    .filter((name) => !wanted.some((image) => image.name === name))
    .map((name) => `${name} (no longer pinned)`);
  const details = [...missing, ...unpinned];
  const action = missing.length > 0 ? 'install' : 'update';
  return details.length > 0 ? { phase: 'prepare', action, subject: 'images', details } : undefined;
}

/** Imports those of them that have been sent, and lets go of any others. */
export function importCommands(wanted: BundledImage[], { versions }: Release): string {
  const variables = assign({
    ctr: [`${binOf('containerd', versions.containerd)}/ctr`, ...CTR_OPTIONS],
    // Without it, a newer ctr asks for a service that the daemon which it is about to replace may lack.
    import_options: isAtLeast(versions.containerd, '1.7') ? ['--local'] : [],
    images: wanted.map(({ name, digest, sha256 }) => `${name} ${digest} ${sha256}`),
  });
  return [variables, imagesScript, 'import_images'].join('\n');
}
