import { createRoute } from '@hono/zod-openapi';
import { recoverRequestSchema, surveyRequestSchema } from '../../../shared/contract/recovery.ts';
import { body, cluster, headers, started } from './common.ts';

export const recoveryRoutes = {
  survey: createRoute({
    method: 'post',
    path: '/v1/clusters/{name}/survey',
    tags: ['operate'],
    summary: "Find a running cluster on a spec's hosts, and change nothing",
    request: { params: cluster, headers, body: body(surveyRequestSchema) },
    responses: started,
  }),
  recover: createRoute({
    method: 'post',
    path: '/v1/clusters/{name}/recover',
    tags: ['operate'],
    summary: 'Take the cluster that a survey found into this home',
    request: { params: cluster, headers, body: body(recoverRequestSchema) },
    responses: started,
  }),
};
