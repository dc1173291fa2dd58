import { z } from 'zod';
import type { KubeObject } from '../base/kube-object.ts';
import type { KubeClient } from './client.ts';

const resourcesSchema = z.object({
  resources: z.array(z.object({ name: z.string(), kind: z.string(), namespaced: z.boolean() })).nullable(),
});
const groupSchema = z.object({ versions: z.array(z.object({ groupVersion: z.string() })) });

export interface Location {
  path: string;
  /** Undefined for a kind that has none. */
  namespace?: string;
}

/** Finds the paths of objects of any kind. It remembers its answers, so a new kind needs a new instance. */
export class Discovery {
  private readonly lists = new Map<string, Promise<z.infer<typeof resourcesSchema> | undefined>>();

  constructor(
    private readonly kube: KubeClient,
    private readonly defaultNamespace: string,
  ) {}

  /** Undefined if the server has no such kind in that version. */
  async locate({ apiVersion, kind, metadata }: KubeObject): Promise<Location | undefined> {
    const base = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
    const list = this.lists.get(base) ?? this.kube.get(base, resourcesSchema);
    this.lists.set(base, list);
    const resource = (await list)?.resources?.find((each) => each.kind === kind && !each.name.includes('/'));
    if (!resource) return undefined;
    const namespace = resource.namespaced ? (metadata.namespace ?? this.defaultNamespace) : undefined;
    const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
    return { path: `${base}${scope}/${resource.name}/${encodeURIComponent(metadata.name)}`, namespace };
  }

  /** For an object that was applied in a version that may since have gone. */
  async locateInAnyVersion(object: KubeObject): Promise<Location | undefined> {
    const [group, version] = object.apiVersion.split('/');
    const exact = await this.locate(object);
    if (exact || !version) return exact;
    for (const { groupVersion } of (await this.kube.get(`/apis/${group}`, groupSchema))?.versions ?? []) {
      const found = await this.locate({ ...object, apiVersion: groupVersion });
      if (found) return found;
    }
    return undefined;
  }
}
