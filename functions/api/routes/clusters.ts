import { createRoute, z } from '@hono/zod-openapi';
import { clusterStatusSchema, clusterSummarySchema } from '../../../shared/contract/cluster.ts';
import {
  executionDetailSchema,
  executionSchema,
  progressEventSchema,
} from '../../../shared/contract/execution.ts';
import {
  applyRequestSchema,
  archiveBodySchema,
  pageSchema,
  planRequestSchema,
} from '../../../shared/contract/requests.ts';
import { isSelector, SELECTOR_SYNTAX } from '../../../shared/contract/selector.ts';
import { body, cluster, execution, forcing, headers, json, paging, refused, started } from './common.ts';

const selector = z
  .string()
  .max(2000)
  .refine(isSelector, SELECTOR_SYNTAX)
  .describe('Picks clusters by their labels. A page may then be short, or empty.');

export const clusterRoutes = {
  listClusters: createRoute({
    method: 'get',
    path: '/v1/clusters',
    tags: ['read'],
    summary: 'List clusters',
    request: { query: paging.extend({ selector: selector.optional() }) },
    responses: { 200: json('A page, by name.', pageSchema(clusterSummarySchema)), ...refused },
  }),
  getCluster: createRoute({
    method: 'get',
    path: '/v1/clusters/{name}',
    tags: ['read'],
    summary: "Read a cluster's conditions and nodes",
    request: { params: cluster },
    responses: { 200: json('The status.', clusterStatusSchema), ...refused },
  }),
  apply: createRoute({
    method: 'put',
    path: '/v1/clusters/{name}',
    tags: ['operate'],
    summary: 'Create or change a cluster',
    request: { params: cluster, headers, body: body(applyRequestSchema) },
    responses: started,
  }),
  plan: createRoute({
    method: 'post',
    path: '/v1/clusters/{name}/plan',
    tags: ['operate'],
    summary: 'Work out what a spec would change',
    request: { params: cluster, headers, body: body(planRequestSchema) },
    responses: started,
  }),
  destroy: createRoute({
    method: 'delete',
    path: '/v1/clusters/{name}',
    tags: ['operate'],
    summary: 'Clean every host and forget the cluster',
    request: {
      params: cluster,
      headers,
      query: forcing,
    },
    responses: started,
  }),
  check: createRoute({
    method: 'post',
    path: '/v1/clusters/{name}/check',
    tags: ['operate'],
    summary: "Look at the cluster's health now, and repair nothing",
    request: { params: cluster, headers },
    responses: started,
  }),
  reconcile: createRoute({
    method: 'post',
    path: '/v1/clusters/{name}/reconcile',
    tags: ['operate'],
    summary: 'Restore the applied generation now',
    request: { params: cluster, headers },
    responses: started,
  }),
  exportCluster: createRoute({
    method: 'post',
    path: '/v1/clusters/{name}/export',
    tags: ['transfer'],
    summary: 'Give the cluster up, and return its state and keys',
    request: { params: cluster },
    responses: { 200: json('The state.', archiveBodySchema), ...refused },
  }),
  importCluster: createRoute({
    method: 'post',
    path: '/v1/clusters/{name}/import',
    tags: ['transfer'],
    summary: 'Take over a cluster that a home has exported',
    request: { params: cluster, body: body(archiveBodySchema) },
    responses: started,
  }),
  listExecutions: createRoute({
    method: 'get',
    path: '/v1/clusters/{name}/executions',
    tags: ['read'],
    summary: 'List executions',
    request: { params: cluster, query: paging },
    responses: { 200: json('A page, newest first.', pageSchema(executionSchema)), ...refused },
  }),
  getExecution: createRoute({
    method: 'get',
    path: '/v1/clusters/{name}/executions/{id}',
    tags: ['read'],
    summary: 'Read an execution and its plan',
    request: { params: execution },
    responses: { 200: json('The execution.', executionDetailSchema), ...refused },
  }),
  getProgress: createRoute({
    method: 'get',
    path: '/v1/clusters/{name}/executions/{id}/progress',
    tags: ['read'],
    summary: 'Read what each step did on each host',
    request: { params: execution, query: paging },
    responses: { 200: json('A page, oldest first.', pageSchema(progressEventSchema)), ...refused },
  }),
  cancel: createRoute({
    method: 'post',
    path: '/v1/clusters/{name}/executions/{id}/cancel',
    tags: ['operate'],
    summary: 'Stop an execution',
    request: { params: execution },
    responses: { 202: json('The execution, as it now stands.', executionSchema), ...refused },
  }),
};
