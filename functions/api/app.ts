import { OpenAPIHono } from '@hono/zod-openapi';
import { bodyLimit } from 'hono/body-limit';
import { isJsonTooDeep, NESTED_TOO_DEEPLY } from '../../shared/base/nesting.ts';
import { MAX_REQUEST_BYTES } from '../../shared/contract/requests.ts';
import { type RouteName, routes } from '../../shared/contract/routes.ts';
import { Refusal } from '../runtime/refusal.ts';
import { auditHandlers } from './access/audit.ts';
import { grantHandlers } from './access/grants.ts';
import { siteHandlers } from './access/sites.ts';
import { tokenHandlers } from './access/tokens.ts';
import { recoveryHandlers } from './backup/recovery.ts';
import { snapshotHandlers } from './backup/snapshots.ts';
import { transferHandlers } from './backup/transfer.ts';
import { bundleHandlers } from './clusters/bundles.ts';
import { clusterHandlers } from './clusters/clusters.ts';
import { repairHandlers } from './clusters/repair.ts';
import { resetHandlers } from './clusters/reset.ts';
import { takeoverHandlers } from './clusters/takeover.ts';
import { answerErrors } from './errors.ts';
import { executionHandlers } from './executions/executions.ts';
import { historyHandlers } from './executions/history.ts';
import { selfTestHandlers } from './executions/self-test.ts';
import { fleetHandlers } from './fleet/fleet.ts';
import { policyHandlers } from './fleet/policies.ts';
import { stagedHandlers } from './fleet/staged.ts';
import { type ApiEnvironment, addRoute, type Handlers } from './handler.ts';
import { credentialHandlers } from './keys/credentials.ts';
import { outputHandlers } from './keys/outputs.ts';
import { keyHandlers } from './keys/rotation.ts';
import { agentHandlers } from './parts/agent.ts';
import { fluxHandlers } from './parts/flux.ts';
import { kubeVipHandlers } from './parts/kube-vip.ts';
import { scopeHandlers } from './parts/scopes.ts';

const handlers: Handlers = {
  ...agentHandlers,
  ...auditHandlers,
  ...grantHandlers,
  ...tokenHandlers,
  ...bundleHandlers,
  ...clusterHandlers,
  ...credentialHandlers,
  ...executionHandlers,
  ...fleetHandlers,
  ...fluxHandlers,
  ...historyHandlers,
  ...keyHandlers,
  ...kubeVipHandlers,
  ...outputHandlers,
  ...policyHandlers,
  ...recoveryHandlers,
  ...repairHandlers,
  ...resetHandlers,
  ...scopeHandlers,
  ...selfTestHandlers,
  ...siteHandlers,
  ...snapshotHandlers,
  ...stagedHandlers,
  ...takeoverHandlers,
  ...transferHandlers,
};

/** The same app serves API Gateway and an embedded home. */
export function createApp(): OpenAPIHono<ApiEnvironment> {
  const app = new OpenAPIHono<ApiEnvironment>({
    defaultHook: (result) => {
      if (result.success) return;
      const problems = result.error.issues.map(({ path, message }) => ({ path: path.join('.'), message }));
      throw new Refusal(400, 'InvalidRequest', 'The request is not valid.', problems.slice(0, 20));
    },
  });

  app.use(async (c, next) => {
    if (!c.env.caller) throw new Refusal(403, 'Unauthenticated', 'The request carries no credentials.');
    c.set('caller', c.env.caller);
    c.header('cache-control', 'no-store');
    await next();
  });
  app.use(
    bodyLimit({
      maxSize: MAX_REQUEST_BYTES,
      onError: () => {
        throw new Refusal(413, 'TooLarge', `A request may be at most ${MAX_REQUEST_BYTES} bytes.`);
      },
    }),
  );
  app.use(async (c, next) => {
    if (isJsonTooDeep(await c.req.text()))
      throw new Refusal(400, 'InvalidRequest', `The request is ${NESTED_TOO_DEEPLY}.`);
    await next();
  });

  for (const [name, route] of Object.entries(routes)) addRoute(app, route, handlers[name as RouteName]);

  answerErrors(app);
  return app;
}
