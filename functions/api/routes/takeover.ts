import { createRoute } from '@hono/zod-openapi';
import { takeoverRequestSchema } from '../../../shared/contract/takeover.ts';
import { body, cluster, forcing, headers, started } from './common.ts';

export const takeoverRoutes = {
  takeover: createRoute({
    method: 'post',
    path: '/v1/clusters/{name}/takeover',
    tags: ['operate'],
    summary: 'Take over a cluster that RKE built, or only report on that',
    request: { params: cluster, headers, body: body(takeoverRequestSchema) },
    responses: started,
  }),
  finishTakeover: createRoute({
    method: 'post',
    path: '/v1/clusters/{name}/takeover/finish',
    tags: ['operate'],
    summary: "Remove RKE's containers, and with them the way back",
    request: { params: cluster, headers, query: forcing },
    responses: started,
  }),
  undoTakeover: createRoute({
    method: 'post',
    path: '/v1/clusters/{name}/takeover/undo',
    tags: ['operate'],
    summary: 'Hand the cluster back to RKE, and forget it',
    request: { params: cluster, headers, query: forcing },
    responses: started,
  }),
};
