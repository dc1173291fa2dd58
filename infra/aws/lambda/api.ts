import { createApp } from '../../../functions/api/app.ts';
import { type ApiFunctionName, ROUTES } from '../routes.ts';
import { STAGE, settingsSchema } from './environment.ts';
import { type ProxyHandler, proxyHandler } from './proxy.ts';
import { secretReader } from './secrets.ts';
import { openServices } from './services.ts';

/** Makes the Lambda handler of one function of the operators' API. */
export function apiHandler(name: ApiFunctionName): ProxyHandler {
  const servicesFor = openServices(name);
  const readSecret = secretReader(settingsSchema.parse(process.env).KEELSON_SECRETS?.split(',') ?? []);
  const app = createApp();
  return proxyHandler({
    routes: ROUTES.filter((route) => route.servedBy === name),
    headers: ['content-type', 'idempotency-key'],
    answer: (request, { requestContext }, context) =>
      app.fetch(request, {
        services: { ...servicesFor(context), readSecret },
        caller: requestContext.identity.userArn ?? undefined,
        isTrusted: requestContext.stage === STAGE,
      }),
  });
}
