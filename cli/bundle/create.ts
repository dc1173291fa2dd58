import { existsSync } from 'node:fs';
import { rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  BUNDLE_FORMAT,
  type BundleManifest,
  bundleManifestSchema,
  type Content,
  contentsOf,
} from '../../shared/contract/bundles.ts';
import { type Architecture, architectureOf } from '../../shared/host/artifacts.ts';
import { listedUrl } from '../../shared/model/bundle.ts';
import { downloadDirectly } from '../../shared/operations/link/download.ts';
import { type Inventory, inventoryOf } from '../../shared/operations/mirror/inventory.ts';
import { fullImageName } from '../../shared/parts/images.ts';
import { isLinked, type Spec } from '../../shared/spec/schema.ts';
import { image as imageSchema } from '../../shared/spec/values.ts';
import { resolveRelease } from '../../shared/spec/versions.ts';
import { type ArtifactsOptions, loadSpec, platformsOf, save, sourceOf } from '../artifacts/artifacts.ts';
import { tell } from '../terminal/output.ts';
import { contentOf, entryNameOf, MANIFEST_NAME, writeTar } from './file.ts';
import { architectureIn, archiveLayout } from './layout.ts';
import { CopyFailed, pullImage, skopeo } from './skopeo.ts';
import { printBundle } from './verify.ts';
import { inWorkFolder } from './work-folder.ts';

interface CreateOptions extends ArtifactsOptions {
  output: string;
  image?: string[];
}

/** A cluster without a worker would otherwise need a new bundle for its first. */
function withWorker(spec: Spec): Spec {
  const worker = spec.nodes.slice(0, 1).map((node): Spec['nodes'][number] => ({ ...node, role: ['worker'] }));
  return { ...spec, nodes: [...spec.nodes, ...worker] };
}

/** In the order in which they are tried. What the spec names itself has no other source. */
function placesOf(
  spec: Spec,
  { source, target }: Inventory['images'][number],
  { from, upstream }: CreateOptions,
): string[] {
  const isOwn =
    Object.values(spec.system_images).includes(target) || spec.flux_system?.registry !== undefined;
  const places = from || isOwn ? [target] : upstream ? [source] : [target, source];
  return [...new Set(places.map(fullImageName))];
}

async function keep(work: string, path: string): Promise<Content> {
  const content = await contentOf(path);
  await rename(path, join(work, content.sha256));
  return content;
}

async function packImage(
  spec: Spec,
  {
    name,
    places,
    architecture,
    work,
  }: { name: string; places: string[]; architecture: Architecture; work: string },
): Promise<BundleManifest['images'][number]> {
  const layout = join(work, 'layout');
  for (const image of places) {
    tell(`Pulling ${image} for ${architecture}`);
    await rm(layout, { recursive: true, force: true });
    try {
      await pullImage(spec, { image, architecture, layout, work });
      break;
    } catch (error) {
      if (!(error instanceof CopyFailed)) throw error;
      const message = `Cannot pull ${image} (${error.message}).`;
      if (image === places.at(-1))
        throw new Error(`${message} Check its name, private_registries and proxy.`);
      tell(`${message} Trying upstream.`);
    }
  }
  const found = await architectureIn(layout);
  if (found !== architecture) throw new Error(`${name} is for ${found} alone, and not for ${architecture}.`);
  const digest = await archiveLayout(layout, name, join(work, 'image'));
  return { name, architecture, digest, ...(await keep(work, join(work, 'image'))) };
}

export async function create(options: CreateOptions): Promise<void> {
  const { output, image: extras = [] } = options;
  const platforms = platformsOf(options);
  const wrong = extras.find((image) => !imageSchema.safeParse(image).success);
  if (wrong !== undefined)
    throw new Error(`--image ${wrong}: write a name such as registry.example.com/shop/web:1.2.`);
  if (existsSync(output))
    throw new Error(`${output} exists. A cluster may need it again, so name another file.`);
  const spec = await loadSpec(options);
  if (isLinked(spec)) throw new Error('A linked cluster has no hosts to send a bundle to.');
  await skopeo(['--version']);

  const fromSource = sourceOf(spec, options);
  const inventory = await inventoryOf(withWorker(spec), platforms, (url) =>
    fromSource(url, (source) => downloadDirectly(source, url)),
  );
  const wanted = [...inventory.images, ...extras.map((image) => ({ source: image, target: image }))];
  const places = new Map(
    wanted.map((image) => [fullImageName(image.target), placesOf(spec, image, options)]),
  );
  const architectures = new Set(platforms.flatMap((platform) => architectureOf(platform) ?? []));

  const manifest = await inWorkFolder(`${output}.`, async (work) => {
    const files: BundleManifest['files'] = [];
    for (const file of inventory.files) {
      await fromSource(file.url, (source) => save(source, file, join(work, 'file')));
      files.push({ url: listedUrl(file.url), ...(await keep(work, join(work, 'file'))) });
    }
    const images: BundleManifest['images'] = [];
    for (const architecture of architectures)
      for (const [name, each] of places)
        images.push(await packImage(spec, { name, places: each, architecture, work }));

    const kubernetesVersion = `v${resolveRelease(spec).versions.kubernetes}`;
    const { data, error } = bundleManifestSchema.safeParse({
      format: BUNDLE_FORMAT,
      kubernetesVersion,
      files,
      images,
    });
    if (!data) throw new Error(`The bundle cannot be made. ${error.issues[0]?.message}`);
    await writeFile(join(work, MANIFEST_NAME), JSON.stringify(data));
    await writeTar(join(work, 'whole'), [
      [MANIFEST_NAME, join(work, MANIFEST_NAME)],
      ...contentsOf(data).map((content): [string, string] => [
        entryNameOf(content),
        join(work, content.sha256),
      ]),
    ]);
    await rename(join(work, 'whole'), output);
    return data;
  });
  printBundle(manifest, options.json);
}
