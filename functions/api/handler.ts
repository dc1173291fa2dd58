// Joins a route of the table to the function that answers it.

import { type OpenAPIHono, type RouteConfig, z } from '@hono/zod-openapi';
import { executionSchema } from '../../shared/contract/execution.ts';
import { apiErrorSchema } from '../../shared/contract/requests.ts';
import { addressOf, type ParametersOf, type ResultOf, type Route } from '../../shared/contract/route.ts';
import type { RouteName, Routes } from '../../shared/contract/routes.ts';
import { scopeNameSchema } from '../../shared/contract/scopes.ts';
import type { Run } from '../../shared/model/run.ts';
import { name as fluxName } from '../../shared/spec/blocks/flux-values.ts';
import { clusterNameSchema } from '../../shared/spec/schema.ts';
import type { RunRequest } from '../runtime/run-request.ts';
import { type Services, Store } from '../runtime/services.ts';
import { startRun } from '../runtime/start-run.ts';

export interface ApiEnvironment {
  Bindings: {
    services: Services;
    /** Who the home says is asking: an IAM principal, or the owner of an embedded home. */
    caller: string | undefined;
  };
  Variables: { caller: string };
}

/** What each name in a path's braces may be. */
const PARAMETERS = {
  name: clusterNameSchema,
  id: z.string().regex(/^[\w-]{1,64}$/),
  generation: z.coerce.number().int().min(0).max(99_999_999),
  configuration: fluxName,
  extension: fluxName,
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

export function addRoute(app: OpenAPIHono<ApiEnvironment>, route: Route, handler: Handlers[RouteName]): void {
  app.openapi(configOf(route), async ({ env: { services }, var: { caller }, req, json }) => {
    // `Handlers` has held each handler's types to its route's, which Hono cannot know.
    const valid = <Value>(part: string): Value => req.valid(part as never);
    const params = valid<{ name: string }>('param');
    const idempotencyKey = valid<z.infer<typeof keyHeader> | undefined>('header')?.['idempotency-key'];
    const origin = { requestedBy: caller, idempotencyKey };
    const start: Start = ({ operation, ...fields }) =>
      startRun(services, { cluster: params.name, operation, ...origin, ...fields });
    const call = { services, store: new Store(services), caller, origin, params, start };
    const result = await handler({ ...call, query: valid('query'), body: valid('json') } as never);
    const { schema, status } = route.answer;
    // A stored run holds more than its caller is shown.
    return json(schema === executionSchema ? schema.parse(result) : result, status) as never;
  });
}
