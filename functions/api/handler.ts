// Joins a route of the table to the function that answers it.

import { type OpenAPIHono, type RouteConfig, z } from '@hono/zod-openapi';
import { digestSchema } from '../../shared/contract/bundles.ts';
import { executionSchema } from '../../shared/contract/execution.ts';
import { apiErrorSchema } from '../../shared/contract/requests.ts';
import { addressOf, type ParametersOf, type ResultOf, type Route } from '../../shared/contract/route.ts';
import type { RouteName, Routes } from '../../shared/contract/routes.ts';
import { scopeNameSchema } from '../../shared/contract/scopes.ts';
import { siteNameSchema } from '../../shared/contract/sites.ts';
import type { Run } from '../../shared/model/run.ts';
import { name as fluxName } from '../../shared/spec/blocks/flux-values.ts';
import { clusterNameSchema, labelsOf, type Spec } from '../../shared/spec/schema.ts';
import { REFUSED } from '../../shared/store/audit.ts';
import type { RunRequest } from '../runtime/run-request.ts';
import { type Services, Store } from '../runtime/services.ts';
import { startRun } from '../runtime/start-run.ts';
import { admit } from './access/admit.ts';
import { admitSpec } from './access/admit-spec.ts';
import { Denial, grantsOf, Rights } from './access/rights.ts';
import { draftFrom } from './clusters/draft.ts';

export interface ApiEnvironment {
  Bindings: {
    services: Services;
    /** Who the home says is asking: an IAM principal, a token's name, or the owner of an embedded home. */
    caller: string | undefined;
    /** For that owner, and for whom an IAM policy has admitted to this very route. All others have only their grants. */
    isTrusted?: boolean;
  };
  Variables: { caller: string };
}

/** What each name in a path's braces may be. */
const PARAMETERS = {
  name: clusterNameSchema,
  id: z.string().regex(/^[\w-]{1,64}$/),
  generation: z.coerce.number().int().min(0).max(99_999_999),
  digest: digestSchema,
  site: siteNameSchema,
  configuration: fluxName,
  extension: fluxName,
  policy: scopeNameSchema,
  scope: scopeNameSchema,
  connection: scopeNameSchema,
} satisfies Record<ParametersOf<Routes[RouteName]['at']>, z.ZodType>;

const keyHeader = z.object({
  'idempotency-key': z
    .string()
    .regex(/^[\x21-\x7e]{1,128}$/)
    .optional()
    .describe('For seven days, a repeat of the request returns the first execution.'),
});

export interface Call {
  services: Services;
  store: Store;
  caller: string;
  rights: Rights;
  origin: Pick<RunRequest, 'requestedBy' | 'idempotencyKey'>;
}

/** Starts a run on the cluster that the path names, in the caller's name and with the request's key. */
type Start = (request: Omit<RunRequest, 'cluster' | keyof Call['origin']>) => Promise<Run>;

/** A call, with the parts of its request already parsed. */
export type CallOf<Name extends RouteName> = Call & {
  params: { [Key in ParametersOf<Routes[Name]['at']>]: z.output<(typeof PARAMETERS)[Key]> };
  query: Routes[Name] extends { query: infer Query } ? z.output<Query> : undefined;
  body: Routes[Name] extends { body: infer Body } ? z.output<Body> : undefined;
  start: Routes[Name]['at'] extends `${string}{name}${string}` ? Start : undefined;
  /** Checks a spec for that cluster, or refuses it. */
  draftFrom: Routes[Name]['at'] extends `${string}{name}${string}`
    ? (document: unknown) => Promise<Spec>
    : undefined;
};

export type Handlers = { [Name in RouteName]: (call: CallOf<Name>) => Promise<ResultOf<Routes[Name]>> };

function json(
  description: string,
  schema: z.ZodType,
): { description: string; content: Record<string, { schema: z.ZodType }> } {
  return { description, content: { 'application/json': { schema } } };
}

function configOf(route: Route): RouteConfig {
  const { permission, summary, query, body, answer } = route;
  const { method, path } = addressOf(route);
  const names = path.match(/(?<={)\w+/g) as (keyof typeof PARAMETERS)[] | null;
  return {
    method: method.toLowerCase() as RouteConfig['method'],
    path,
    tags: [permission],
    summary,
    request: {
      params: names ? z.object(Object.fromEntries(names.map((name) => [name, PARAMETERS[name]]))) : undefined,
      headers: answer.takesKey ? keyHeader : undefined,
      query,
      body: body && { ...json('', body), required: true },
    },
    responses: {
      [answer.status]: json(answer.description, answer.schema),
      default: json('A refusal or a failure.', apiErrorSchema),
    },
  };
}

/** Every spec that a request brings passes through here. */
async function startOn(
  call: Call,
  name: string,
  { operation, ...fields }: Parameters<Start>[0],
): Promise<Run> {
  const { services, store, rights, origin } = call;
  const { draft } = fields;
  const cluster = await store.clusters.get(name);
  if (draft) await admitSpec(call, draft, cluster);
  const labels = cluster ? (cluster.labels ?? {}) : draft && labelsOf(draft);
  const isHeldToLabels = rights.coversAll('admin') ? undefined : true;
  return startRun(services, { cluster: name, operation, ...origin, ...fields, labels, isHeldToLabels });
}

async function recordDenial(
  { store, caller }: Call,
  request: string,
  name: string | undefined,
  denial: Denial,
): Promise<void> {
  const reason = denial.status === 404 ? "It is outside the caller's grants." : denial.message;
  const cluster = name === undefined ? undefined : await store.clusters.get(name);
  await store.audit.record(cluster, { action: REFUSED, by: caller, detail: `${request}: ${reason}` });
}

export function addRoute(app: OpenAPIHono<ApiEnvironment>, route: Route, handler: Handlers[RouteName]): void {
  app.openapi(configOf(route), async ({ env: { services, isTrusted }, var: { caller }, req, json }) => {
    // `Handlers` has held each handler's types to its route's, which Hono cannot know.
    const valid = <Value>(part: string): Value => req.valid(part as never);
    const params = { ...valid<{ name: string; id: string; configuration: string; policy: string }>('param') };
    const idempotencyKey = valid<z.infer<typeof keyHeader> | undefined>('header')?.['idempotency-key'];
    const store = new Store(services);
    const rights = new Rights(isTrusted ? [] : await grantsOf(store, caller), isTrusted);
    const call = { services, store, caller, rights, origin: { requestedBy: caller, idempotencyKey }, params };
    const start: Start = (request) => startOn(call, params.name, request);
    const { schema, status, takesKey } = route.answer;
    try {
      await admit(call, route);
      const request = { query: valid('query'), body: valid('json') };
      const result = await handler({
        ...call,
        ...request,
        start,
        draftFrom: (spec: unknown) => draftFrom(call, params.name, spec),
      } as never);
      if (takesKey) await store.audit.recordStart(result as Run);
      // A stored run holds more than its caller is shown.
      return json(schema === executionSchema ? schema.parse(result) : result, status) as never;
    } catch (error) {
      if (error instanceof Denial) await recordDenial(call, `${req.method} ${req.path}`, params.name, error);
      throw error;
    }
  });
}
