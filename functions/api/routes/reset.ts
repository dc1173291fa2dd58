import { createRoute } from '@hono/zod-openapi';
import { resetRequestSchema } from '../../../shared/contract/reset.ts';
import { body, cluster, headers, started } from './common.ts';

export const resetRoutes = {
  resetNode: createRoute({
    method: 'post',
    path: '/v1/clusters/{name}/reset-node',
    tags: ['operate'],
    summary: 'Say what a host holds, and once that is confirmed, clean it',
    request: { params: cluster, headers, body: body(resetRequestSchema) },
    responses: started,
  }),
};
