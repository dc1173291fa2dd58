export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: {
    name: string;
    namespace?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
  };
  [field: string]: unknown;
}

export function nameOf({ kind, metadata }: KubeObject): string {
  return `${kind} ${metadata.namespace ? `${metadata.namespace}/` : ''}${metadata.name}`;
}

/** Good for every kind that Keelson applies. */
function pluralOf(kind: string): string {
  return `${kind
    .toLowerCase()
    .replace(/([^aeiou])y$/, '$1ie')
    .replace(/ss$/, 'sse')}s`;
}

export function pathOf({ apiVersion, kind, metadata }: KubeObject): string {
  const group = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
  const scope = metadata.namespace ? `/namespaces/${metadata.namespace}` : '';
  return `${group}${scope}/${pluralOf(kind)}/${encodeURIComponent(metadata.name)}`;
}

/** Whether `live` has every field of `wanted`. The server's defaults and others' additions are no drift. */
export function contains(live: unknown, wanted: unknown): boolean {
  if (wanted === undefined) return true;
  if (typeof wanted !== 'object' || wanted === null) return live === wanted;
  if (typeof live !== 'object' || live === null) return false;
  if (Array.isArray(wanted)) {
    return Array.isArray(live) && wanted.every((item) => live.some((candidate) => contains(candidate, item)));
  }
  return Object.entries(wanted).every(([key, value]) => contains(Reflect.get(live, key), value));
}

/** As `contains`, and no list in `live` has gained a member. */
export function containsExactly(live: unknown, wanted: unknown): boolean {
  if (typeof wanted !== 'object' || wanted === null) return contains(live, wanted);
  if (typeof live !== 'object' || live === null) return false;
  if (Array.isArray(wanted) && (!Array.isArray(live) || live.length !== wanted.length)) return false;
  return Object.entries(wanted).every(([key, value]) => containsExactly(Reflect.get(live, key), value));
}

export interface AddonChange {
  action: 'apply' | 'remove';
  object: KubeObject;
}
