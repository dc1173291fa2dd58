import { createRoute } from '@hono/zod-openapi';
import { trustRequestSchema } from '../../../shared/contract/repair.ts';
import { rotateRequestSchema } from '../../../shared/contract/rotation.ts';
import {
  recoveryKeyBodySchema,
  restoreRequestSchema,
  saveRequestSchema,
} from '../../../shared/contract/snapshots.ts';
import { body, cluster, headers, json, refused, started } from './common.ts';

export const operationRoutes = {
  saveSnapshot: createRoute({
    method: 'post',
    path: '/v1/clusters/{name}/snapshots',
    tags: ['operate'],
    summary: 'Save a snapshot of etcd now',
    request: { params: cluster, headers, body: body(saveRequestSchema) },
    responses: started,
  }),
  listSnapshots: createRoute({
    method: 'post',
    path: '/v1/clusters/{name}/snapshots/list',
    tags: ['operate'],
    summary: 'Look for snapshots on the hosts, in S3 and in the home',
    request: { params: cluster, headers },
    responses: started,
  }),
  restore: createRoute({
    method: 'post',
    path: '/v1/clusters/{name}/restore',
    tags: ['operate'],
    summary: "Replace etcd's data with a snapshot",
    request: { params: cluster, headers, body: body(restoreRequestSchema) },
    responses: started,
  }),
  recoveryKey: createRoute({
    method: 'post',
    path: '/v1/clusters/{name}/recovery-key',
    tags: ['transfer'],
    summary: "Read the key that opens the cluster's backups",
    request: { params: cluster },
    responses: { 200: json('The key.', recoveryKeyBodySchema), ...refused },
  }),
  rotate: createRoute({
    method: 'post',
    path: '/v1/clusters/{name}/rotate',
    tags: ['operate'],
    summary: 'Rotate certificates, the CAs or a key',
    request: { params: cluster, headers, body: body(rotateRequestSchema) },
    responses: started,
  }),
  trust: createRoute({
    method: 'post',
    path: '/v1/clusters/{name}/trust',
    tags: ['operate'],
    summary: 'Replace the pinned SSH host key of a node or of the bastion',
    request: { params: cluster, body: body(trustRequestSchema) },
    responses: { 200: json('What is pinned now.', trustRequestSchema), ...refused },
  }),
};
