// Flux for the lab: controllers built from their Go modules, under the names in upstream's manifest.
import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildGoPrograms, goUnavailableReason } from '../../../infra/lab/go-build.ts';
import type { Lab } from '../../../infra/lab/index.ts';
import { sha256 } from '../../../shared/base/digest.ts';
import { publishProgram } from '../upstream/images.ts';
import { suppliedProgram } from '../upstream/supplied-programs.ts';

export const FLUX_VERSION = '2.9.0';
/** Other people's file, which is kept outside the repository. */
export const FLUX_MANIFEST = fileURLToPath(
  new URL('../../../../shared/data/manifests/flux-install.yaml', import.meta.url),
);

const CONTROLLER_VERSION = '1.9.6';
const GO_DIGEST = { 'github.com/opencontainers/go-digest': 'v1.0.1-0.20220411205349-bde1400a84be' };
const PINS = {
  'source-controller': { ...GO_DIGEST, 'github.com/fluxcd/pkg/artifact': 'v0.18.0' },
  'kustomize-controller': {
    ...GO_DIGEST,
    'sigs.k8s.io/kustomize/api': 'v0.21.1',
    'sigs.k8s.io/kustomize/kyaml': 'v0.21.1',
  },
};

/** A path or an image reference for each controller. helm-controller is there only if it is supplied. */
export type ByController = Record<keyof typeof PINS, string> & { 'helm-controller'?: string };

export function fluxManifestSkipReason(): string | undefined {
  return existsSync(FLUX_MANIFEST) ? undefined : `needs Flux's install.yaml at ${FLUX_MANIFEST}`;
}

/** Why `publishFlux` cannot work here. */
export function fluxSkipReason(): string | undefined {
  return fluxManifestSkipReason() ?? (goUnavailableReason() && "needs Go, to build Flux's controllers");
}

async function buildController(name: keyof typeof PINS): Promise<string> {
  const programs = { [name]: `github.com/fluxcd/${name}` };
  const bin = await buildGoPrograms({ label: name, version: CONTROLLER_VERSION, programs, pins: PINS[name] });
  return join(bin, name);
}

/** The controllers' binaries. The first call compiles for several minutes. */
export async function fluxPrograms(): Promise<ByController> {
  const helm = suppliedProgram('helm-controller').path;
  return {
    'source-controller': await buildController('source-controller'),
    'kustomize-controller': await buildController('kustomize-controller'),
    ...(helm && { 'helm-controller': helm }),
  };
}

/** Puts upstream's manifest, unchanged, on the mirror. Needs no Go. */
export async function publishFluxManifest(mirrorDirectory: string): Promise<void> {
  const manifest = await readFile(FLUX_MANIFEST);
  const release = join(mirrorDirectory, `github.com/fluxcd/flux2/releases/download/v${FLUX_VERSION}`);
  await mkdir(release, { recursive: true });
  await writeFile(join(release, 'install.yaml'), manifest);
  await writeFile(join(release, `flux_${FLUX_VERSION}_checksums.txt`), `${sha256(manifest)}  install.yaml\n`);
}

/** Publishes the manifest and the controllers' images, and returns their references. */
export async function publishFlux(lab: Lab): Promise<ByController> {
  await publishFluxManifest(lab.mirrorDirectory);
  const manifest = await readFile(FLUX_MANIFEST, 'utf8');
  const images = Object.entries(await fluxPrograms()).map(async ([name, binary]) => {
    const tag = new RegExp(`image: \\S+/fluxcd/${name}:(\\S+)`).exec(manifest)?.[1];
    if (!tag) throw new Error(`${FLUX_MANIFEST} names no image for ${name}.`);
    // Numeric, or `runAsNonRoot` would refuse it.
    return [name, await publishProgram(`fluxcd/${name}`, binary, { tag, user: '65534:65534' })];
  });
  return Object.fromEntries(await Promise.all(images));
}
