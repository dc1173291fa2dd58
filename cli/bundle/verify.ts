import { type BundleManifest, type Content, contentsOf, sizeOf } from '../../shared/contract/bundles.ts';
import { bundleIdOf } from '../../shared/model/bundle.ts';
import { print, printJson, table, tell } from '../terminal/output.ts';
import { readManifest, readParts } from './file.ts';

function mebibytes(...contents: Content[]): string {
  return `${(sizeOf(contents) / 2 ** 20).toFixed(1)} MiB`;
}

export function printBundle(manifest: BundleManifest, json?: boolean): void {
  const { kubernetesVersion, files, images } = manifest;
  const id = bundleIdOf(manifest);
  const brief = <Item extends Content>({ parts, ...item }: Item): object => item;
  if (json) {
    printJson({ id, kubernetesVersion, files: files.map(brief), images: images.map(brief) });
    return;
  }
  const rows = [
    ...files.map((file) => [mebibytes(file), file.url.split('?')[0] ?? '']),
    ...images.map((image) => [mebibytes(image), `${image.name} for ${image.architecture}`]),
  ];
  print(table([['SIZE', 'FILE OR IMAGE'], ...rows]));
  print(
    `\nKubernetes ${kubernetesVersion}, in ${mebibytes(...contentsOf(manifest))}. The bundle's id is ${id}.`,
  );
}

export async function verify(path: string, { id, json }: { id?: string; json?: boolean }): Promise<void> {
  const manifest = await readManifest(path);
  if (id !== undefined && id.trim().toLowerCase() !== bundleIdOf(manifest))
    throw new Error(`${path} is another bundle. Its id is ${bundleIdOf(manifest)}.`);
  for await (const _ of readParts(path, manifest));
  printBundle(manifest, json);
  tell(`${path} is whole.`);
}
