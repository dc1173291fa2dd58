import { createRoute, z } from '@hono/zod-openapi';
import {
  fleetApplyRequestSchema,
  fleetDetailSchema,
  fleetPlanRequestSchema,
  fleetPreviewSchema,
  fleetRemoveRequestSchema,
  fleetSummarySchema,
  rolloutSchema,
} from '../../../shared/contract/fleet.ts';
import { pageSchema } from '../../../shared/contract/requests.ts';
import { name } from '../../../shared/spec/blocks/flux-values.ts';
import { body, execution, headers, json, paging, refused, started } from './common.ts';

const configuration = z.object({ configuration: name });
const rollout = configuration.extend({ id: execution.shape.id });
const theRollout = json('The rollout, with each cluster of each wave.', rolloutSchema);

export const fleetRoutes = {
  listFleet: createRoute({
    method: 'get',
    path: '/v1/fleet',
    tags: ['read'],
    summary: 'List fleet configurations',
    request: { query: paging },
    responses: { 200: json('A page, by name.', pageSchema(fleetSummarySchema)), ...refused },
  }),
  getFleet: createRoute({
    method: 'get',
    path: '/v1/fleet/{configuration}',
    tags: ['read'],
    summary: 'Read a fleet configuration',
    request: { params: configuration },
    responses: {
      200: json('It, and the clusters that it selects or that have it.', fleetDetailSchema),
      ...refused,
    },
  }),
  planFleet: createRoute({
    method: 'post',
    path: '/v1/fleet/{configuration}/plan',
    tags: ['operate'],
    summary: 'Preview a change or the removal of a fleet configuration',
    request: { params: configuration, body: body(fleetPlanRequestSchema) },
    responses: {
      200: json('What would happen to each cluster, and in which wave.', fleetPreviewSchema),
      ...refused,
    },
  }),
  applyFleet: createRoute({
    method: 'put',
    path: '/v1/fleet/{configuration}',
    tags: ['operate'],
    summary: 'Create or change a fleet configuration, and roll it out',
    request: { params: configuration, headers, body: body(fleetApplyRequestSchema) },
    responses: started,
  }),
  removeFleet: createRoute({
    method: 'post',
    path: '/v1/fleet/{configuration}/remove',
    tags: ['operate'],
    summary: 'Withdraw a fleet configuration, and remove it from the clusters that are confirmed',
    request: { params: configuration, headers, body: body(fleetRemoveRequestSchema) },
    responses: started,
  }),
  getRollout: createRoute({
    method: 'get',
    path: '/v1/fleet/{configuration}/rollouts/{id}',
    tags: ['read'],
    summary: 'Read a rollout',
    request: { params: rollout },
    responses: { 200: theRollout, ...refused },
  }),
  cancelRollout: createRoute({
    method: 'post',
    path: '/v1/fleet/{configuration}/rollouts/{id}/cancel',
    tags: ['operate'],
    summary: 'Stop a rollout, and the executions of its wave',
    request: { params: rollout },
    responses: { 202: theRollout, ...refused },
  }),
};
