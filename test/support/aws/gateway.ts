import { createHash, createHmac } from 'node:crypto';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import { text } from 'node:stream/consumers';
import type { APIGatewayProxyResult } from 'aws-lambda';
import { invocation, isAllowed } from './iam.ts';
import { MOTO_ACCOUNT, MOTO_REGION } from './moto.ts';
import type { RestApi, Template } from './template.ts';

export const SECRET_KEY = 'testing';
export const EXPIRED_SESSION = 'expired';

/** A caller's access key id is the name of the managed policy that it has, or of the function that it is. */
export function callerArn(policy: string): string {
  return `arn:aws:sts::${MOTO_ACCOUNT}:assumed-role/${policy}/someone@example.com`;
}

function escaped(value: string): string {
  return encodeURIComponent(value).replace(
    /[!'()*]/g,
    (c) => `%${c.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

/** The access key id, if the SigV4 signature is right. It shares no code with the signer under test. */
export function signerOf(request: IncomingMessage, body: string): string | undefined {
  const pattern =
    /^AWS4-HMAC-SHA256 Credential=([\w-]+)\/(\d{8})\/\S+, SignedHeaders=(\S+), Signature=(\w+)$/;
  const [, keyId, day = '', signedHeaders = '', signature] =
    pattern.exec(request.headers.authorization ?? '') ?? [];
  const sha256 = (data: string): string => createHash('sha256').update(data).digest('hex');
  const { pathname, searchParams } = new URL(request.url ?? '', 'http://gateway.invalid');
  const canonical = [
    request.method,
    pathname.split('/').map(escaped).join('/'),
    [...searchParams]
      .map((pair) => pair.map(escaped).join('='))
      .sort()
      .join('&'),
    ...signedHeaders.split(';').map((name) => `${name}:${request.headers[name]}`),
    '',
    signedHeaders,
    sha256(body),
  ].join('\n');
  const scope = [day, MOTO_REGION, 'execute-api', 'aws4_request'];
  const toSign = ['AWS4-HMAC-SHA256', request.headers['x-amz-date'], scope.join('/'), sha256(canonical)].join(
    '\n',
  );
  const expected = [...scope, toSign].reduce<Buffer>(
    (key, data) => createHmac('sha256', key).update(data).digest(),
    Buffer.from(`AWS4${SECRET_KEY}`),
  );
  return expected.toString('hex') === signature && signedHeaders.split(';').includes('host')
    ? keyId
    : undefined;
}

interface EventParts {
  caller?: string;
  headers?: object;
  body?: string;
  stage?: string;
  stageVariables?: object;
  vpceId?: string;
}

/** A REST API's proxy event for `url`, which has no stage. Undefined unless it is an instance of the route. */
export function proxyEvent(
  route: { method: string; path: string },
  url: string,
  { caller, headers = {}, body, stage = 'api', stageVariables, vpceId }: EventParts = {},
): object | undefined {
  const [path = '', query] = url.split('?');
  const match = new RegExp(`^${route.path.replace(/\{(\w+)\}/g, '(?<$1>[^/]+)')}$`).exec(path);
  if (!match) return undefined;
  return {
    resource: route.path,
    path,
    httpMethod: route.method,
    headers,
    pathParameters: match.groups ?? null,
    queryStringParameters: query ? Object.fromEntries(new URLSearchParams(query)) : null,
    stageVariables: stageVariables ?? null,
    requestContext: { stage, identity: { userArn: caller ?? null, vpceId } },
    body: body || null,
    isBase64Encoded: false,
  };
}

/**
 * Stands in for one API in API Gateway, with the template's methods, policies and gateway responses. All that reaches
 * it has come through the VPC endpoint `vpceId`, if there is one.
 */
export function createFront(
  template: Template,
  {
    api,
    vpceId,
    isInUsagePlan,
  }: { api: RestApi; vpceId?: string; isInUsagePlan(key: unknown): Promise<boolean> },
  invoke: (name: string, event: object) => Promise<unknown>,
): Server {
  const { methods, responses } = api;
  const stage = `/${api.stage.StageName}`;
  const verdicts = new Map<string, Promise<boolean>>();

  const refusal = (statusCode: number, type: string, message: string): APIGatewayProxyResult => {
    const body = responses[type].responseTemplates['application/json'];
    return { statusCode, body: body.replace('$context.error.messageString', () => JSON.stringify(message)) };
  };
  const mayCall = (policy: string, method: string, path: string): Promise<boolean> => {
    const key = `${policy} ${method} ${path}`;
    const access = {
      ...invocation(api, method, path),
      context: vpceId ? { 'aws:SourceVpce': vpceId } : undefined,
    };
    const verdict =
      verdicts.get(key) ??
      isAllowed(
        template,
        template.functions().has(policy) ? template.statementsOf(policy) : (template.policy(policy) ?? []),
        access,
      );
    verdicts.set(key, verdict);
    return verdict;
  };

  const answer = async (request: IncomingMessage): Promise<APIGatewayProxyResult> => {
    const { method = '', headers } = request;
    const body = await text(request);
    const url = request.url?.startsWith(stage) ? request.url.slice(stage.length) : '';
    const route = methods.find((each) => each.method === method && proxyEvent(each, url));
    const isSigned = route?.authorization !== 'x-api-key';
    if (!route || (isSigned && !headers.authorization)) {
      return refusal(403, 'MISSING_AUTHENTICATION_TOKEN', 'Missing Authentication Token');
    }
    const policy = isSigned ? signerOf(request, body) : 'anonymous';
    if (!policy) return refusal(403, 'INVALID_SIGNATURE', 'The signature does not match.');
    if (headers['x-amz-security-token'] === EXPIRED_SESSION)
      return refusal(403, 'EXPIRED_TOKEN', 'The security token included in the request is expired');
    const caller = isSigned ? callerArn(policy) : undefined;
    const isGuarded = isSigned || api.Properties.Policy;
    if (isGuarded && !(await mayCall(policy, method, url.split('?')[0] ?? ''))) {
      return refusal(
        403,
        'ACCESS_DENIED',
        `User: ${caller ?? policy} is not authorized to perform: execute-api:Invoke`,
      );
    }
    if (!isSigned && !(await isInUsagePlan(headers['x-api-key'])))
      return refusal(403, 'INVALID_API_KEY', 'Forbidden');
    const event =
      proxyEvent(route, url, {
        caller,
        headers,
        body,
        stage: api.stage.StageName,
        stageVariables: api.stage.Variables,
        vpceId,
      }) ?? {};
    return (await invoke(route.servedBy, event)) as APIGatewayProxyResult;
  };

  return createServer(async (request, response) => {
    const result = await answer(request).catch((error: Error) => refusal(502, 'DEFAULT_5XX', error.message));
    response.writeHead(result.statusCode, result.headers as Record<string, string>).end(result.body);
  });
}
