// Between a REST API's proxy events and the Fetch API that the apps speak.
import type { APIGatewayProxyResult, Context } from 'aws-lambda';
import { z } from 'zod';
import type { ApiErrorBody } from '../../../shared/contract/requests.ts';

const strings = z.record(z.string(), z.string()).nullish();

/** The part that we use. A caller has no say in `stageVariables` and `requestContext`. */
const eventSchema = z.object({
  httpMethod: z.string(),
  resource: z.string(),
  pathParameters: strings,
  queryStringParameters: strings,
  headers: strings,
  body: z.string().nullish(),
  isBase64Encoded: z.boolean().default(false),
  stageVariables: strings,
  requestContext: z.object({
    stage: z.string().nullish(),
    identity: z.object({ userArn: z.string().nullish(), vpceId: z.string().nullish() }),
  }),
});
type ProxyEvent = z.infer<typeof eventSchema>;

export type ProxyHandler = (event: unknown, context: Context) => Promise<APIGatewayProxyResult>;

interface Proxied {
  routes: { method: string; path: string }[];
  /** The app sees no others. In lower case. */
  headers: string[];
  answer(request: Request, event: ProxyEvent, context: Context): Response | Promise<Response>;
}

const NO_ROUTE: ApiErrorBody = { error: { code: 'NotFound', message: 'There is no such route.' } };

/** Built from the resource that API Gateway matched, not from the path, which a custom domain may prefix. */
function pathOf({ resource, pathParameters }: ProxyEvent): string {
  return resource.replace(/\{(\w+)\}/g, (_, name: string) =>
    encodeURIComponent(pathParameters?.[name] ?? ''),
  );
}

function requestOf(event: ProxyEvent, passedHeaders: string[]): Request | undefined {
  const path = pathOf(event);
  const url = new URL(`https://api.invalid${path}?${new URLSearchParams(event.queryStringParameters ?? {})}`);
  // A parameter such as `..` would lead to another route.
  if (url.pathname !== path) return undefined;
  const headers = Object.entries(event.headers ?? {})
    .filter(([name]) => passedHeaders.includes(name.toLowerCase()))
    // Back to bytes, since Request throws on any wider character.
    .map(([name, value]): [string, string] => [name, Buffer.from(value).toString('latin1')]);
  const body =
    event.body && event.httpMethod !== 'GET'
      ? Buffer.from(event.body, event.isBase64Encoded ? 'base64' : 'utf8')
      : undefined;
  return new Request(url, { method: event.httpMethod, headers, body });
}

/** Makes a Lambda handler that serves these routes, and no others. */
export function proxyHandler({ routes, headers: passedHeaders, answer }: Proxied): ProxyHandler {
  return async (input, context) => {
    const event = eventSchema.parse(input);
    const isServed = routes.some(
      ({ method, path }) => method === event.httpMethod && path === event.resource,
    );
    const request = isServed ? requestOf(event, passedHeaders) : undefined;
    const response = request
      ? await answer(request, event, context)
      : Response.json(NO_ROUTE, { status: 404 });
    const headers: Record<string, string> = {};
    response.headers.forEach((value, header) => {
      headers[header] = value;
    });
    return { statusCode: response.status, headers, body: await response.text() };
  };
}
