import { createRoute, z } from '@hono/zod-openapi';
import {
  auditEntrySchema,
  definitionSchema,
  diagnoseRequestSchema,
  historyEventSchema,
  hostDiagnosisSchema,
  storedSpecSchema,
} from '../../../shared/contract/history.ts';
import { pageSchema } from '../../../shared/contract/requests.ts';
import { body, cluster, execution, headers, json, paging, refused, started } from './common.ts';

export const historyRoutes = {
  getDefinition: createRoute({
    method: 'get',
    path: '/v1/clusters/{name}/executions/{id}/definition',
    tags: ['read'],
    summary: "Read an execution's state machine",
    request: { params: execution },
    responses: { 200: json('The definition.', definitionSchema), ...refused },
  }),
  getHistory: createRoute({
    method: 'get',
    path: '/v1/clusters/{name}/executions/{id}/history',
    tags: ['read'],
    summary: "Read an execution's events, newest first",
    // Step Functions' own token, which is long.
    request: { params: execution, query: paging.extend({ after: z.string().max(4096).optional() }) },
    responses: { 200: json('A page of events.', pageSchema(historyEventSchema)), ...refused },
  }),
  listAudit: createRoute({
    method: 'get',
    path: '/v1/clusters/{name}/audit',
    tags: ['read'],
    summary: 'List who did what without an execution, newest first',
    request: { params: cluster, query: paging },
    responses: { 200: json('A page of entries.', pageSchema(auditEntrySchema)), ...refused },
  }),
  readGeneration: createRoute({
    method: 'post',
    path: '/v1/clusters/{name}/generations/{generation}/spec',
    tags: ['credentials'],
    summary: 'Read one generation of the spec, with its secrets masked',
    request: { params: cluster.extend({ generation: z.coerce.number().int().min(0).max(99_999_999) }) },
    responses: { 200: json('The spec.', storedSpecSchema), ...refused },
  }),
  diagnose: createRoute({
    method: 'post',
    path: '/v1/clusters/{name}/diagnose',
    tags: ['operate'],
    summary: "Collect the units' status and journals from the hosts",
    request: { params: cluster, headers, body: body(diagnoseRequestSchema) },
    responses: started,
  }),
  getDiagnosis: createRoute({
    method: 'get',
    path: '/v1/clusters/{name}/executions/{id}/diagnosis',
    tags: ['read'],
    summary: 'Read what a diagnosis found, a few hosts at a time',
    request: { params: execution, query: paging.pick({ after: true }) },
    responses: { 200: json('A page of hosts.', pageSchema(hostDiagnosisSchema)), ...refused },
  }),
};
