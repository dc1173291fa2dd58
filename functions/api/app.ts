import { OpenAPIHono } from '@hono/zod-openapi';
import { bodyLimit } from 'hono/body-limit';
import { isJsonTooDeep, NESTED_TOO_DEEPLY } from '../../shared/base/nesting.ts';
import { MAX_REQUEST_BYTES } from '../../shared/contract/requests.ts';
import { Refusal } from '../runtime/refusal.ts';
import { Store } from '../runtime/services.ts';
import { addAgentRoutes } from './agent.ts';
import { addClusterRoutes } from './clusters.ts';
import { addCredentialRoutes } from './credentials.ts';
import type { ApiEnvironment } from './environment.ts';
import { answerErrors } from './errors.ts';
import { addExecutionRoutes } from './executions.ts';
import { addFleetRoutes } from './fleet.ts';
import { addFluxRoutes } from './flux.ts';
import { addHistoryRoutes } from './history.ts';
import { addKeyRoutes } from './keys.ts';
import { addKubeVipRoutes } from './kube-vip.ts';
import { addOutputRoutes } from './outputs.ts';
import { addRecoveryRoutes } from './recovery.ts';
import { addRepairRoutes } from './repair.ts';
import { addResetRoutes } from './reset.ts';
import { addScopeRoutes } from './scopes.ts';
import { addSnapshotRoutes } from './snapshots.ts';
import { addTakeoverRoutes } from './takeover.ts';
import { addTransferRoutes } from './transfer.ts';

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
    c.set('store', new Store(c.env.services));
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

  addClusterRoutes(app);
  addExecutionRoutes(app);
  addCredentialRoutes(app);
  addOutputRoutes(app);
  addRepairRoutes(app);
  addResetRoutes(app);
  addSnapshotRoutes(app);
  addKeyRoutes(app);
  addHistoryRoutes(app);
  addTakeoverRoutes(app);
  addRecoveryRoutes(app);
  addAgentRoutes(app);
  addKubeVipRoutes(app);
  addFluxRoutes(app);
  addFleetRoutes(app);
  addScopeRoutes(app);
  addTransferRoutes(app);

  answerErrors(app);
  return app;
}
