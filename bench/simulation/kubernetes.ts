import { z } from 'zod';
import { PROBE_LABELS } from '../../shared/spec/probe.ts';

const objectSchema = z.looseObject({
  kind: z.string().optional(),
  metadata: z
    .looseObject({
      name: z.string().optional(),
      resourceVersion: z.string().optional(),
      labels: z.record(z.string(), z.string()).optional(),
    })
    .prefault({}),
  spec: z.looseObject({ unschedulable: z.boolean().nullish() }).optional(),
});
type Stored = z.infer<typeof objectSchema>;
type Answer = [status: number, body: unknown];

const NODES = '/api/v1/nodes';
const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases';
const SYSTEM_LEASES = LEASES.replace('kube-node-lease', 'kube-system');
const SYSTEM_PODS = '/api/v1/namespaces/kube-system/pods';
const PUBLISHED_TRUST = '/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication';
const NOT_FOUND: Answer = [404, { message: 'not found' }];
const CONFLICT: Answer = [409, { message: 'conflict' }];

/** RFC 7386. */
function merged(target: unknown, patch: unknown): unknown {
  if (typeof patch !== 'object' || patch === null || Array.isArray(patch)) return patch;
  const result: Record<string, unknown> = { ...Object(target) };
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) delete result[name];
    else result[name] = merged(result[name], value);
  }
  return result;
}

/** It knows only selectors of a name, and of labels as `key` or `key=value`. */
function isSelected({ metadata: { name, labels = {} } }: Stored, query: URLSearchParams): boolean {
  const hasLabel = (term: string): boolean => {
    const [key = '', value] = term.split('=');
    return value === undefined ? key in labels : labels[key] === value;
  };
  const field = query.get('fieldSelector');
  return (
    (!field || field === `metadata.name=${name}`) &&
    (query.get('labelSelector')?.split(',') ?? []).every(hasLabel)
  );
}

function stampFor(path: string): object {
  return {
    namespace: /\/namespaces\/([^/]+)\//.exec(path)?.[1],
    creationTimestamp: new Date().toISOString(),
  };
}

function leaders(): object {
  const spec = { renewTime: new Date().toISOString(), leaseDurationSeconds: 15 };
  const items = ['kube-scheduler', 'kube-controller-manager'].map((name) => ({ metadata: { name }, spec }));
  return { metadata: {}, items };
}

function probeOn(nodeName: string): object {
  return {
    metadata: { name: `keelson-probe-${nodeName}`, labels: PROBE_LABELS },
    spec: { nodeName },
    status: { podIP: '10.42.0.2', conditions: [{ type: 'Ready', status: 'True' }] },
  };
}

/** A simulated API server: objects by path, with no validation, no pods but the probes, and controllers that succeed at once. */
export class SimulatedKubernetes {
  readonly kubeletVersions = new Map<string, string>();
  readonly pinned = new Map<string, unknown>();
  private readonly objects = new Map<string, Stored>([[PUBLISHED_TRUST, { metadata: {} }]]);
  private readonly unschedulable = new Set<string>();
  private version = 0;
  private cordons = { mostCordoned: 0, cordoned: [] as string[] };

  takeCordons(): SimulatedKubernetes['cordons'] {
    const taken = this.cordons;
    this.cordons = { mostCordoned: this.unschedulable.size, cordoned: [] };
    return taken;
  }

  /** What a kubelet reports as it starts. Without a version, what the node controller makes of its silence. */
  report(name: string, kubeletVersion?: string, bootID?: string): void {
    const path = `${NODES}/${name}`;
    const status = {
      conditions: [{ type: 'Ready', status: kubeletVersion ? 'True' : 'Unknown' }],
      nodeInfo: kubeletVersion ? { kubeletVersion, bootID } : {},
    };
    this.store(path, merged(this.objects.get(path), { kind: 'Node', metadata: { name }, status }));
    if (!kubeletVersion) return;
    this.kubeletVersions.set(name, kubeletVersion);
    this.store(`${LEASES}/${name}`, { metadata: { name }, spec: { renewTime: new Date().toISOString() } });
    this.store(`${SYSTEM_PODS}/keelson-probe-${name}`, probeOn(name));
  }

  answer(method: string, { pathname: path, searchParams: query }: URL, body: string): Answer {
    const live = this.objects.get(path);
    if (method === 'GET') {
      if (this.pinned.has(path)) return [200, this.pinned.get(path)];
      if (path === '/readyz') return [200, 'ok'];
      if (path.endsWith('/proxy/healthz')) return [200, 'ok'];
      if (path === SYSTEM_LEASES) return [200, leaders()];
      if (query.has('limit')) return [200, this.page(path, query)];
      return live ? [200, live] : NOT_FOUND;
    }
    if (method === 'DELETE') return this.objects.delete(path) ? [200, {}] : NOT_FOUND;

    const given = objectSchema.parse(JSON.parse(body));
    if (query.has('dryRun'))
      return [200, { ...given, metadata: { name: 'generated', ...stampFor(path), ...given.metadata } }];
    if (method === 'POST') {
      const created = `${path}/${given.metadata.name}`;
      return this.objects.has(created) ? CONFLICT : [201, this.store(created, given)];
    }
    if (query.has('fieldManager')) return [200, this.store(path, given)];
    if (!live) return NOT_FOUND;
    const { resourceVersion = live.metadata.resourceVersion } = given.metadata;
    if (resourceVersion !== live.metadata.resourceVersion) return CONFLICT;
    return [200, this.store(path, merged(live, given))];
  }

  private page(path: string, query: URLSearchParams): object {
    const all = [...this.objects].filter(
      ([key, object]) => key.startsWith(`${path}/`) && isSelected(object, query),
    );
    const start = Number(query.get('continue'));
    const end = start + Number(query.get('limit'));
    return {
      metadata: { continue: end < all.length ? String(end) : '' },
      items: all.slice(start, end).map(([, object]) => object),
    };
  }

  private store(path: string, value: unknown): Stored {
    const object = objectSchema.parse(value);
    Object.assign(object.metadata, { resourceVersion: String(++this.version), uid: path, generation: 1 });
    if (object.kind === 'Deployment') {
      object.spec = { replicas: 1, ...object.spec };
      const { replicas } = object.spec;
      object.status = {
        observedGeneration: 1,
        replicas,
        updatedReplicas: replicas,
        availableReplicas: replicas,
      };
    }
    if (object.kind === 'Node') this.noteCordon(object);
    this.objects.set(path, object);
    return object;
  }

  private noteCordon({ metadata: { name = '' }, spec }: Stored): void {
    if (!spec?.unschedulable) this.unschedulable.delete(name);
    else if (!this.unschedulable.has(name)) {
      this.unschedulable.add(name);
      this.cordons.cordoned.push(name);
      this.cordons.mostCordoned = Math.max(this.cordons.mostCordoned, this.unschedulable.size);
    }
  }
}
