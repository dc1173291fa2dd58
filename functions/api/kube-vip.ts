import type { OpenAPIHono } from '@hono/zod-openapi';
import { renderManifest } from '../../shared/operations/render-kube-vip.ts';
import { Refusal } from '../runtime/refusal.ts';
import type { ApiEnvironment } from './environment.ts';
import { routes } from './routes.ts';

const MAX_PROBLEMS = 20;

function refuseReference(): never {
  throw new Error('The server resolves no references. Send the value itself.');
}

export function addKubeVipRoutes(app: OpenAPIHono<ApiEnvironment>): void {
  app.openapi(routes.renderKubeVip, (c) => {
    const { spec, node } = c.req.valid('json');
    const { manifest, problems } = renderManifest(JSON.stringify(spec), {
      node,
      resolveReference: refuseReference,
    });
    if (manifest) return c.json(manifest, 200);
    const errors = problems
      .filter(({ severity }) => severity === 'error')
      .map(({ path, message }) => ({ path, message }));
    throw new Refusal(400, 'InvalidSpec', 'The spec is not valid.', errors.slice(0, MAX_PROBLEMS));
  });
}
