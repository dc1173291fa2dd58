import { createApp } from '../../functions/api/app.ts';
import manifest from '../../package.json' with { type: 'json' };
import { STAGE } from './lambda/environment.ts';

/** The document in docs/openapi.json. */
export function openApiDocument(): object {
  const app = createApp();
  app.openAPIRegistry.registerComponent('securitySchemes', 'sigv4', {
    type: 'apiKey',
    in: 'header',
    name: 'Authorization',
    description: 'AWS Signature Version 4, for the service `execute-api`.',
    'x-amazon-apigateway-authtype': 'awsSigv4',
  });
  return app.getOpenAPI31Document({
    openapi: '3.1.0',
    info: {
      title: 'Keelson',
      version: manifest.version,
      description: "An operation's tag is the permission that it needs.",
    },
    servers: [
      {
        url: `https://{api}.execute-api.{region}.amazonaws.com/${STAGE}`,
        variables: { api: { default: 'example' }, region: { default: 'us-east-1' } },
      },
    ],
    security: [{ sigv4: [] }],
  });
}
