// A Helm repository is an index and the charts' archives, on any web server.
import { sha256 } from '../../../shared/base/digest.ts';
import { archiveOf, type Files, writeFiles } from '../files.ts';

export function chartArchive(name: string, version: string, templates: Files): Promise<Buffer> {
  const files = Object.entries(templates).map(([path, text]) => [`${name}/templates/${path}`, text]);
  return archiveOf({
    [`${name}/Chart.yaml`]: { apiVersion: 'v2', name, version },
    ...Object.fromEntries(files),
  });
}

export class HelmRepository {
  private readonly entries: Record<string, object[]> = {};

  constructor(private readonly directory: string) {}

  async publish(name: string, version: string, templates: Files): Promise<void> {
    const [file, archive] = [`${name}-${version}.tgz`, await chartArchive(name, version, templates)];
    const entry = { apiVersion: 'v2', name, version, urls: [file], digest: sha256(archive) };
    this.entries[name] = [...(this.entries[name] ?? []), entry];
    await writeFiles(this.directory, {
      [file]: archive,
      'index.yaml': { apiVersion: 'v1', entries: this.entries },
    });
  }
}
