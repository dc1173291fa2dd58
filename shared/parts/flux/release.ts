// Which Flux a cluster gets, and how its manifest is obtained.

import { sha256 } from '../../base/digest.ts';
import { PermanentError } from '../../base/errors.ts';
import type { KubeObject } from '../../base/kube-object.ts';
import { readYamlDocuments } from '../../base/nesting.ts';
import { findDigest } from '../../host/artifacts.ts';
import { kubeObjectSchema } from '../../model/flux.ts';
import { isAtLeast, minorOf } from '../../spec/version-table.ts';
import releases from './releases.json' with { type: 'json' };

/** Newest first, each with the oldest Kubernetes that it supports. */
const RELEASES: { flux: string; kubernetes: string }[] = releases;

/** With no version in the spec a cluster keeps the one it has, so a new Keelson never upgrades Flux unasked. */
export function chooseVersion(kubernetes: string, asked?: string, installed?: string): string {
  const fitting = RELEASES.find((release) => isAtLeast(kubernetes, release.kubernetes));
  if (!fitting) {
    throw new PermanentError({
      cause: `Keelson installs no Flux that supports Kubernetes ${kubernetes}.`,
      remedy: 'Upgrade the cluster, or install Flux yourself.',
    });
  }
  const version = asked ?? installed ?? fitting.flux;
  const known = RELEASES.find((release) => isAtLeast(version, minorOf(release.flux)));
  if (known && isAtLeast(kubernetes, known.kubernetes)) return version;
  throw new PermanentError({
    cause: known
      ? `Flux ${version} needs Kubernetes ${known.kubernetes}, and the cluster runs ${kubernetes}.`
      : `Flux ${version} is older than any that Keelson installs.`,
    remedy: `Set flux_system.version to ${fitting.flux}.`,
  });
}

export function manifestUrl(version: string): string {
  return `https://github.com/fluxcd/flux2/releases/download/v${version}/install.yaml`;
}

function checksumsUrl(version: string): string {
  return manifestUrl(version).replace('install.yaml', `flux_${version}_checksums.txt`);
}

function parseManifest(text: string, url: string): KubeObject[] {
  const documents = readYamlDocuments(text);
  const values = documents.some(({ errors }) => errors.length > 0)
    ? []
    : documents.map((each) => each.toJS());
  const objects = kubeObjectSchema.array().min(1).safeParse(values.filter(Boolean)).data;
  if (objects) return objects.map(({ status, ...object }) => object);
  throw new PermanentError({
    cause: `${url} is not a Kubernetes manifest.`,
    remedy: 'Copy it from upstream to the mirror again.',
  });
}

/** Without a digest, it takes the one that upstream publishes. */
export async function fetchManifest(
  download: (url: string) => Promise<string>,
  version: string,
  knownDigest?: string,
): Promise<{ digest: string; objects: KubeObject[] }> {
  const url = manifestUrl(version);
  const checksums = checksumsUrl(version);
  const [text, digest] = await Promise.all([
    download(url),
    knownDigest ?? download(checksums).then((list) => findDigest(list, url)),
  ]);
  if (!digest) {
    throw new PermanentError({
      cause: `${checksums} holds no SHA-256 checksum for install.yaml.`,
      remedy: 'Copy the checksum file from upstream to the mirror, or give the digest in artifacts.sha256.',
    });
  }
  if (sha256(text) !== digest) {
    throw new PermanentError({
      cause: `${url} has the SHA-256 ${sha256(text)}, not ${digest}.`,
      remedy: 'Copy it from upstream to the mirror again, or correct artifacts.sha256.',
    });
  }
  return { digest, objects: parseManifest(text, url) };
}
