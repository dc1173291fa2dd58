// The OpenAPI document from which API Gateway makes an API in one call. It has no schemas: the functions check those.

export type Authorization = 'sigv4' | 'apiKey';

export interface Operation {
  method: string;
  path: string;
  /** Of the Lambda function, in API Gateway's spelling. */
  uri: string;
}

const SECURITY_SCHEMES = {
  sigv4: { type: 'apiKey', in: 'header', name: 'Authorization', 'x-amazon-apigateway-authtype': 'awsSigv4' },
  apiKey: { type: 'apiKey', in: 'header', name: 'x-api-key' },
};

/** The answers that API Gateway gives by itself, and their codes in our error format. */
const ERROR_CODES = {
  MISSING_AUTHENTICATION_TOKEN: 'Unauthenticated',
  INVALID_SIGNATURE: 'Unauthenticated',
  EXPIRED_TOKEN: 'Unauthenticated',
  INVALID_API_KEY: 'Unauthenticated',
  ACCESS_DENIED: 'Forbidden',
  THROTTLED: 'Throttled',
  DEFAULT_4XX: 'Refused',
  DEFAULT_5XX: 'Unavailable',
};

export function apiDocument(title: string, authorization: Authorization, operations: Operation[]): object {
  const paths: Record<string, object> = {};
  for (const { method, path, uri } of operations) {
    const names = path.match(/(?<={)\w+/g);
    paths[path] = {
      ...paths[path],
      [method.toLowerCase()]: {
        parameters: names?.map((name) => ({ name, in: 'path', required: true, schema: { type: 'string' } })),
        security: [{ [authorization]: [] }],
        responses: { default: { description: "The function's answer." } },
        'x-amazon-apigateway-integration': { type: 'aws_proxy', httpMethod: 'POST', uri },
      },
    };
  }
  const responses = Object.entries(ERROR_CODES).map(([type, code]) => {
    const body = `{"error":{"code":"${code}","message":$context.error.messageString}}`;
    return [type, { responseTemplates: { 'application/json': body } }];
  });
  return {
    openapi: '3.0.1',
    info: { title, version: '1' },
    paths,
    components: { securitySchemes: { [authorization]: SECURITY_SCHEMES[authorization] } },
    'x-amazon-apigateway-gateway-responses': Object.fromEntries(responses),
  };
}
