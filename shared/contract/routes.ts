// Every route of the API. The server, the client, OpenAPI and the IAM policies follow from this table.

import { z } from 'zod';
import {
  grantRequestSchema,
  grantSchema,
  issuedTokenSchema,
  tokenRequestSchema,
  tokenSchema,
} from './access.ts';
import { agentManifestSchema, agentStatusSchema } from './agent.ts';
import { bundleManifestSchema, bundlePartSchema, offeredBundleSchema } from './bundles.ts';
import { clusterStatusSchema, clusterSummarySchema, outputsSchema } from './cluster.ts';
import { type Execution, executionDetailSchema, executionSchema, progressEventSchema } from './execution.ts';
import {
  fleetApplyRequestSchema,
  fleetDetailSchema,
  fleetPlanRequestSchema,
  fleetPreviewSchema,
  fleetRemoveRequestSchema,
  fleetSummarySchema,
  rolloutSchema,
} from './fleet.ts';
import { configurationStatusSchema, extensionStatusSchema } from './flux.ts';
import {
  auditEntrySchema,
  definitionSchema,
  diagnoseRequestSchema,
  historyEventSchema,
  hostDiagnosisSchema,
  storedSpecSchema,
} from './history.ts';
import { kubeVipManifestSchema, kubeVipRequestSchema } from './kube-vip.ts';
import {
  keylessKubeconfigSchema,
  kubeconfigRequestSchema,
  kubeconfigSchema,
  oidcKubeconfigRequestSchema,
} from './kubeconfig.ts';
import { maintenanceRequestSchema } from './maintenance.ts';
import { recoverRequestSchema, surveyRequestSchema } from './recovery.ts';
import { repairStatusSchema, suspendRequestSchema, trustRequestSchema } from './repair.ts';
import { applyRequestSchema, archiveBodySchema, pageSchema, planRequestSchema } from './requests.ts';
import { resetRequestSchema } from './reset.ts';
import { rotateRequestSchema } from './rotation.ts';
import { type Answer, ok, type Route } from './route.ts';
import {
  connectionSettingsSchema,
  endpointConnectionSchema,
  scopeDetailSchema,
  scopeSchema,
  scopeSettingsSchema,
} from './scopes.ts';
import { isSelector, SELECTOR_SYNTAX } from './selector.ts';
import { selfTestSchema } from './self-test.ts';
import { invitationSchema, siteSchema, whichConnectorSchema } from './sites.ts';
import { recoveryKeyBodySchema, restoreRequestSchema, saveRequestSchema } from './snapshots.ts';
import {
  policyRequestSchema,
  policySchema,
  stagedDetailSchema,
  stagedPreviewSchema,
  stagedRequestSchema,
  stagedSummarySchema,
  steeringSchema,
} from './staged.ts';
import { takeoverRequestSchema } from './takeover.ts';

const selector = z
  .string()
  .max(2000)
  .refine(isSelector, SELECTOR_SYNTAX)
  .describe('Picks clusters by their labels. A page may then be short, or empty.');
const paging = z.object({
  after: z.string().max(256).optional().describe('The `next` of the previous page.'),
  limit: z.coerce.number().int().min(1).max(500).default(100),
});
/** Its token is Step Functions' own, which is long. */
const historyPaging = paging.extend({ after: z.string().max(4096).optional() });
const forcing = z.object({ force: z.enum(['true', 'false']).default('false') });

const started: Answer<Execution> = {
  status: 202,
  description: 'The execution that was started.',
  schema: executionSchema,
  takesKey: true,
};
const repairStatus = ok('Where repair stands now.', repairStatusSchema);
const theAgent = ok("The agent's state and last inventory.", agentStatusSchema);
const theRollout = ok('The rollout, with each cluster of each wave.', rolloutSchema);
const theStaged = ok('The rollout, with each cluster of each wave.', stagedDetailSchema);
const theScope = ok('The scope, with its clusters and connections.', scopeDetailSchema);
const theConnection = ok('The connection.', endpointConnectionSchema);

export const routes = {
  listClusters: {
    at: 'GET /v1/clusters',
    permission: 'read',
    grant: ['viewer', 'any'],
    summary: 'List clusters',
    query: paging.extend({ selector: selector.optional() }),
    answer: ok('A page, by name.', pageSchema(clusterSummarySchema)),
  },
  getCluster: {
    at: 'GET /v1/clusters/{name}',
    permission: 'read',
    grant: ['viewer', 'cluster'],
    summary: "Read a cluster's conditions and nodes",
    answer: ok('The status.', clusterStatusSchema),
  },
  plan: {
    at: 'POST /v1/clusters/{name}/plan',
    permission: 'operate',
    grant: ['operator', 'spec'],
    summary: 'Work out what a spec would change',
    body: planRequestSchema,
    answer: started,
  },
  apply: {
    at: 'PUT /v1/clusters/{name}',
    permission: 'operate',
    grant: ['operator', 'spec'],
    summary: 'Create or change a cluster',
    body: applyRequestSchema,
    answer: started,
  },
  check: {
    at: 'POST /v1/clusters/{name}/check',
    permission: 'operate',
    grant: ['operator', 'cluster'],
    summary: "Look at the cluster's health now, and repair nothing",
    answer: started,
  },
  reconcile: {
    at: 'POST /v1/clusters/{name}/reconcile',
    permission: 'operate',
    grant: ['operator', 'cluster'],
    summary: 'Restore the applied generation now',
    answer: started,
  },
  destroy: {
    at: 'DELETE /v1/clusters/{name}',
    permission: 'operate',
    grant: ['operator', 'cluster'],
    summary: 'Clean every host and forget the cluster',
    query: forcing,
    answer: started,
  },

  listExecutions: {
    at: 'GET /v1/clusters/{name}/executions',
    permission: 'read',
    grant: ['viewer', 'history'],
    summary: 'List executions',
    query: paging,
    answer: ok('A page, newest first.', pageSchema(executionSchema)),
  },
  getExecution: {
    at: 'GET /v1/clusters/{name}/executions/{id}',
    permission: 'read',
    grant: ['viewer', 'execution'],
    summary: 'Read an execution and its plan',
    answer: ok('The execution.', executionDetailSchema),
  },
  getProgress: {
    at: 'GET /v1/clusters/{name}/executions/{id}/progress',
    permission: 'read',
    grant: ['viewer', 'execution'],
    summary: 'Read what each step did on each host',
    query: paging,
    answer: ok('A page, oldest first.', pageSchema(progressEventSchema)),
  },
  cancel: {
    at: 'POST /v1/clusters/{name}/executions/{id}/cancel',
    permission: 'operate',
    grant: ['operator', 'execution'],
    summary: 'Stop an execution',
    answer: { ...ok('The execution, as it now stands.', executionSchema), status: 202 },
  },

  kubeconfig: {
    at: 'POST /v1/clusters/{name}/kubeconfig',
    permission: 'credentials',
    grant: ['user', 'cluster'],
    summary: "Issue a kubeconfig: a person's in the caller's name, or a component's",
    body: kubeconfigRequestSchema,
    answer: ok('The kubeconfig.', kubeconfigSchema),
  },
  oidcKubeconfig: {
    at: 'POST /v1/clusters/{name}/oidc-kubeconfig',
    permission: 'credentials',
    grant: ['viewer', 'cluster'],
    summary: "Render a kubeconfig that signs in through the cluster's OIDC provider",
    body: oidcKubeconfigRequestSchema,
    answer: ok('The kubeconfig, which holds no secret.', keylessKubeconfigSchema),
  },
  outputs: {
    at: 'POST /v1/clusters/{name}/outputs',
    permission: 'credentials',
    grant: ['operator', 'cluster'],
    summary: "Read the cluster's outputs, with a newly issued credential",
    answer: ok('The outputs.', outputsSchema),
  },

  suspend: {
    at: 'POST /v1/clusters/{name}/suspend',
    permission: 'operate',
    grant: ['operator', 'cluster'],
    summary: 'Suspend scheduled repair, or put nodes on hold',
    body: suspendRequestSchema,
    answer: repairStatus,
  },
  resume: {
    at: 'POST /v1/clusters/{name}/resume',
    permission: 'operate',
    grant: ['operator', 'cluster'],
    summary: 'Resume scheduled repair, or take nodes off hold',
    body: suspendRequestSchema,
    answer: repairStatus,
  },
  maintain: {
    at: 'POST /v1/clusters/{name}/maintain',
    permission: 'operate',
    grant: ['operator', 'cluster'],
    summary: 'Drain, uncordon, reboot or patch nodes',
    body: maintenanceRequestSchema,
    answer: started,
  },
  resetNode: {
    at: 'POST /v1/clusters/{name}/reset-node',
    permission: 'operate',
    grant: ['operator', 'all'],
    summary: 'Say what a host holds, and once that is confirmed, clean it',
    body: resetRequestSchema,
    answer: started,
  },

  saveSnapshot: {
    at: 'POST /v1/clusters/{name}/snapshots',
    permission: 'operate',
    grant: ['operator', 'cluster'],
    summary: 'Save a snapshot of etcd now',
    body: saveRequestSchema,
    answer: started,
  },
  listSnapshots: {
    at: 'POST /v1/clusters/{name}/snapshots/list',
    permission: 'operate',
    grant: ['operator', 'cluster'],
    summary: 'Look for snapshots on the hosts, in S3 and in the home',
    answer: started,
  },
  restore: {
    at: 'POST /v1/clusters/{name}/restore',
    permission: 'operate',
    grant: ['operator', 'spec'],
    summary: "Replace etcd's data with a snapshot",
    body: restoreRequestSchema,
    answer: started,
  },
  recoveryKey: {
    at: 'POST /v1/clusters/{name}/recovery-key',
    permission: 'transfer',
    grant: ['admin', 'cluster'],
    summary: "Read the key that opens the cluster's backups",
    answer: ok('The key.', recoveryKeyBodySchema),
  },
  rotate: {
    at: 'POST /v1/clusters/{name}/rotate',
    permission: 'operate',
    grant: ['operator', 'cluster'],
    summary: 'Rotate certificates, the CAs or a key',
    body: rotateRequestSchema,
    answer: started,
  },
  trust: {
    at: 'POST /v1/clusters/{name}/trust',
    permission: 'operate',
    grant: ['operator', 'cluster'],
    summary: 'Replace the pinned SSH host key of a node or of the bastion',
    body: trustRequestSchema,
    answer: ok('What is pinned now.', trustRequestSchema),
  },

  getDefinition: {
    at: 'GET /v1/clusters/{name}/executions/{id}/definition',
    permission: 'read',
    grant: ['viewer', 'execution'],
    summary: "Read an execution's state machine",
    answer: ok('The definition.', definitionSchema),
  },
  getHistory: {
    at: 'GET /v1/clusters/{name}/executions/{id}/history',
    permission: 'read',
    grant: ['viewer', 'execution'],
    summary: "Read an execution's events, newest first",
    query: historyPaging,
    answer: ok('A page of events.', pageSchema(historyEventSchema)),
  },
  listAudit: {
    at: 'GET /v1/clusters/{name}/audit',
    permission: 'read',
    grant: ['viewer', 'history'],
    summary: 'List who did what without an execution, newest first',
    query: paging,
    answer: ok('A page of entries.', pageSchema(auditEntrySchema)),
  },
  readGeneration: {
    at: 'POST /v1/clusters/{name}/generations/{generation}/spec',
    permission: 'credentials',
    grant: ['operator', 'cluster'],
    summary: 'Read one generation of the spec, with its secrets masked',
    query: z.object({
      since: z.coerce.number().int().min(1).max(99_999_999).optional().describe('Another generation.'),
    }),
    answer: ok('The spec.', storedSpecSchema),
  },
  diagnose: {
    at: 'POST /v1/clusters/{name}/diagnose',
    permission: 'operate',
    grant: ['operator', 'cluster'],
    summary: "Collect the units' status and journals from the hosts",
    body: diagnoseRequestSchema,
    answer: started,
  },
  getDiagnosis: {
    at: 'GET /v1/clusters/{name}/executions/{id}/diagnosis',
    permission: 'read',
    grant: ['viewer', 'execution'],
    summary: 'Read what a diagnosis found, a few hosts at a time',
    query: paging.pick({ after: true }),
    answer: ok('A page of hosts.', pageSchema(hostDiagnosisSchema)),
  },

  takeover: {
    at: 'POST /v1/clusters/{name}/takeover',
    permission: 'operate',
    grant: ['operator', 'spec'],
    summary: 'Take over a cluster that RKE built, or only report on that',
    body: takeoverRequestSchema,
    answer: started,
  },
  finishTakeover: {
    at: 'POST /v1/clusters/{name}/takeover/finish',
    permission: 'operate',
    grant: ['operator', 'cluster'],
    summary: "Remove RKE's containers, and with them the way back",
    query: forcing,
    answer: started,
  },
  undoTakeover: {
    at: 'POST /v1/clusters/{name}/takeover/undo',
    permission: 'operate',
    grant: ['operator', 'cluster'],
    summary: 'Hand the cluster back to RKE, and forget it',
    query: forcing,
    answer: started,
  },
  survey: {
    at: 'POST /v1/clusters/{name}/survey',
    permission: 'operate',
    grant: ['admin', 'all'],
    summary: "Find a running cluster on a spec's hosts, and change nothing",
    body: surveyRequestSchema,
    answer: started,
  },
  recover: {
    at: 'POST /v1/clusters/{name}/recover',
    permission: 'operate',
    grant: ['admin', 'all'],
    summary: 'Take the cluster that a survey found into this home',
    body: recoverRequestSchema,
    answer: started,
  },

  getAgent: {
    at: 'GET /v1/clusters/{name}/agent',
    permission: 'read',
    grant: ['viewer', 'cluster'],
    summary: "Read the agent's state",
    answer: theAgent,
  },
  revokeAgent: {
    at: 'POST /v1/clusters/{name}/agent/revoke',
    permission: 'operate',
    grant: ['operator', 'cluster'],
    summary: "Revoke the agent's credential",
    answer: theAgent,
  },
  rotateAgent: {
    at: 'POST /v1/clusters/{name}/agent/rotate',
    permission: 'operate',
    grant: ['operator', 'cluster'],
    summary: 'Give the agent a new credential',
    answer: started,
  },
  issueAgentManifest: {
    at: 'POST /v1/clusters/{name}/agent/manifest',
    permission: 'credentials',
    grant: ['operator', 'cluster'],
    summary: "Render an externally managed cluster's agent, with a new credential",
    answer: ok('The objects to apply.', agentManifestSchema),
  },
  unlink: {
    at: 'POST /v1/clusters/{name}/unlink',
    permission: 'operate',
    grant: ['operator', 'cluster'],
    summary: "Remove Keelson's objects from a linked cluster, and forget it",
    query: forcing,
    answer: started,
  },

  renderKubeVip: {
    at: 'POST /v1/render/kube-vip',
    permission: 'read',
    grant: ['viewer', 'any'],
    summary: "Render kube-vip's static Pod from the spec in the request",
    body: kubeVipRequestSchema,
    answer: ok('The Pod, as an object and as YAML.', kubeVipManifestSchema),
  },
  listConfigurations: {
    at: 'GET /v1/clusters/{name}/flux',
    permission: 'read',
    grant: ['viewer', 'cluster'],
    summary: "List a cluster's Flux configurations, with their compliance",
    query: paging,
    answer: ok('A page of configurations.', pageSchema(configurationStatusSchema)),
  },
  getConfiguration: {
    at: 'GET /v1/clusters/{name}/flux/{configuration}',
    permission: 'read',
    grant: ['viewer', 'cluster'],
    summary: 'Read the status of one Flux configuration',
    answer: ok('The configuration.', configurationStatusSchema),
  },
  listExtensions: {
    at: 'GET /v1/clusters/{name}/extensions',
    permission: 'read',
    grant: ['viewer', 'cluster'],
    summary: "List a cluster's extensions, with their statuses",
    query: paging,
    answer: ok('A page of extensions.', pageSchema(extensionStatusSchema)),
  },
  getExtension: {
    at: 'GET /v1/clusters/{name}/extensions/{extension}',
    permission: 'read',
    grant: ['viewer', 'cluster'],
    summary: 'Read the status of one extension',
    answer: ok('The extension.', extensionStatusSchema),
  },

  listFleet: {
    at: 'GET /v1/fleet',
    permission: 'read',
    grant: ['viewer', 'any'],
    summary: 'List fleet configurations',
    query: paging,
    answer: ok('A page, by name.', pageSchema(fleetSummarySchema)),
  },
  getFleet: {
    at: 'GET /v1/fleet/{configuration}',
    permission: 'read',
    grant: ['viewer', 'configuration'],
    summary: 'Read a fleet configuration',
    answer: ok('It, and the clusters that it selects or that have it.', fleetDetailSchema),
  },
  planFleet: {
    at: 'POST /v1/fleet/{configuration}/plan',
    permission: 'operate',
    grant: ['admin', 'fleet file'],
    summary: 'Preview a change or the removal of a fleet configuration',
    body: fleetPlanRequestSchema,
    answer: ok('What would happen to each cluster, and in which wave.', fleetPreviewSchema),
  },
  applyFleet: {
    at: 'PUT /v1/fleet/{configuration}',
    permission: 'operate',
    grant: ['admin', 'fleet file'],
    summary: 'Create or change a fleet configuration, and roll it out',
    body: fleetApplyRequestSchema,
    answer: started,
  },
  removeFleet: {
    at: 'POST /v1/fleet/{configuration}/remove',
    permission: 'operate',
    grant: ['admin', 'configuration'],
    summary: 'Withdraw a fleet configuration, and remove it from the clusters that are confirmed',
    body: fleetRemoveRequestSchema,
    answer: started,
  },
  getRollout: {
    at: 'GET /v1/fleet/{configuration}/rollouts/{id}',
    permission: 'read',
    grant: ['viewer', 'rollout'],
    summary: 'Read a rollout',
    answer: theRollout,
  },
  cancelRollout: {
    at: 'POST /v1/fleet/{configuration}/rollouts/{id}/cancel',
    permission: 'operate',
    grant: ['admin', 'rollout'],
    summary: 'Stop a rollout, and the executions of its wave',
    answer: { ...theRollout, status: 202 },
  },

  listStaged: {
    at: 'GET /v1/rollouts',
    permission: 'read',
    grant: ['viewer', 'any'],
    summary: 'List staged rollouts',
    query: paging,
    answer: ok('A page, newest first, which may be short or empty.', pageSchema(stagedSummarySchema)),
  },
  planStaged: {
    at: 'POST /v1/rollout-plans',
    permission: 'operate',
    grant: ['operator', 'any'],
    summary: 'Preview an upgrade, a patch or a set of specs across the fleet',
    body: stagedRequestSchema,
    answer: ok('What would happen to each cluster, and in which wave.', stagedPreviewSchema),
  },
  startStaged: {
    at: 'POST /v1/rollouts',
    permission: 'operate',
    grant: ['operator', 'any'],
    summary: 'Start a staged rollout',
    body: stagedRequestSchema,
    answer: { ...theStaged, status: 202 },
  },
  getStaged: {
    at: 'GET /v1/rollouts/{id}',
    permission: 'read',
    grant: ['viewer', 'staged rollout'],
    summary: 'Read a staged rollout',
    answer: theStaged,
  },
  steerStaged: {
    at: 'POST /v1/rollouts/{id}',
    permission: 'operate',
    grant: ['operator', 'staged rollout'],
    summary: 'Pause, resume, approve or cancel a staged rollout',
    body: steeringSchema,
    answer: theStaged,
  },
  listPolicies: {
    at: 'GET /v1/policies',
    permission: 'read',
    grant: ['viewer', 'any'],
    summary: 'List the policies that keep clusters on their newest patch',
    query: paging,
    answer: ok('A page, by name.', pageSchema(policySchema)),
  },
  putPolicy: {
    at: 'PUT /v1/policies/{policy}',
    permission: 'operate',
    grant: ['operator', 'policy'],
    summary: 'Create or replace a policy',
    body: policyRequestSchema,
    answer: ok('The policy.', policySchema),
  },
  removePolicy: {
    at: 'DELETE /v1/policies/{policy}',
    permission: 'operate',
    grant: ['operator', 'policy'],
    summary: 'Remove a policy, and leave its rollouts as they are',
    answer: ok('What it was.', policySchema),
  },

  listScopes: {
    at: 'GET /v1/scopes',
    permission: 'read',
    grant: ['viewer', 'all'],
    summary: 'List private link scopes',
    query: paging,
    answer: ok('A page, by name.', pageSchema(scopeSchema)),
  },
  getScope: {
    at: 'GET /v1/scopes/{scope}',
    permission: 'read',
    grant: ['viewer', 'all'],
    summary: 'Read a scope',
    answer: theScope,
  },
  putScope: {
    at: 'PUT /v1/scopes/{scope}',
    permission: 'operate',
    grant: ['operator', 'all'],
    summary: 'Create or change a scope',
    body: scopeSettingsSchema,
    answer: theScope,
  },
  deleteScope: {
    at: 'DELETE /v1/scopes/{scope}',
    permission: 'operate',
    grant: ['operator', 'all'],
    summary: 'Delete a scope that has no clusters',
    answer: theScope,
  },
  addToScope: {
    at: 'PUT /v1/scopes/{scope}/clusters/{name}',
    permission: 'operate',
    grant: ['operator', 'all'],
    summary: 'Put a cluster in a scope',
    answer: theScope,
  },
  removeFromScope: {
    at: 'DELETE /v1/scopes/{scope}/clusters/{name}',
    permission: 'operate',
    grant: ['operator', 'all'],
    summary: 'Take a cluster out of a scope',
    answer: theScope,
  },
  getConnection: {
    at: 'GET /v1/scopes/{scope}/connections/{connection}',
    permission: 'read',
    grant: ['viewer', 'all'],
    summary: 'Read an endpoint connection',
    answer: theConnection,
  },
  putConnection: {
    at: 'PUT /v1/scopes/{scope}/connections/{connection}',
    permission: 'operate',
    grant: ['operator', 'all'],
    summary: 'Create, approve or reject an endpoint connection',
    body: connectionSettingsSchema,
    answer: theConnection,
  },
  deleteConnection: {
    at: 'DELETE /v1/scopes/{scope}/connections/{connection}',
    permission: 'operate',
    grant: ['operator', 'all'],
    summary: 'Delete an endpoint connection',
    answer: theConnection,
  },

  exportCluster: {
    at: 'POST /v1/clusters/{name}/export',
    permission: 'transfer',
    grant: ['admin', 'cluster'],
    summary: 'Give the cluster up, and return its state and keys',
    answer: ok('The state.', archiveBodySchema),
  },
  importCluster: {
    at: 'POST /v1/clusters/{name}/import',
    permission: 'transfer',
    grant: ['admin', 'all'],
    summary: 'Take over a cluster that a home has exported',
    body: archiveBodySchema,
    answer: { ...started, takesKey: false },
  },

  listGrants: {
    at: 'GET /v1/grants',
    permission: 'administer',
    grant: ['viewer', 'any'],
    summary: "List grants: all for an administrator of the home, and otherwise the caller's own",
    query: paging,
    answer: ok('A page, by id.', pageSchema(grantSchema)),
  },
  addGrant: {
    at: 'POST /v1/grants',
    permission: 'administer',
    grant: ['admin', 'all'],
    summary: 'Give a principal a role on the clusters that match a selector',
    body: grantRequestSchema,
    answer: ok('The grant, which may have existed already.', grantSchema),
  },
  removeGrant: {
    at: 'DELETE /v1/grants/{id}',
    permission: 'administer',
    grant: ['admin', 'all'],
    summary: 'Take a grant away',
    answer: ok('What it was.', grantSchema),
  },
  offerBundle: {
    at: 'POST /v1/clusters/{name}/bundles',
    permission: 'operate',
    grant: ['operator', 'spec'],
    summary: 'Begin or resume the upload of a bundle, from its manifest',
    body: bundleManifestSchema,
    answer: ok('Its id, and what is still to be sent.', offeredBundleSchema),
  },
  putBundlePart: {
    at: 'PUT /v1/clusters/{name}/bundles/{digest}',
    permission: 'operate',
    grant: ['operator', 'spec'],
    summary: 'Store one part of that bundle',
    body: bundlePartSchema,
    answer: ok("The part's SHA-256.", z.object({ digest: z.string() })),
  },
  listSites: {
    at: 'GET /v1/sites',
    permission: 'read',
    grant: ['viewer', 'any'],
    summary: 'List sites, with their connectors',
    query: paging,
    answer: ok('A page, by name.', pageSchema(siteSchema)),
  },
  addSite: {
    at: 'POST /v1/sites/{site}/tokens',
    permission: 'administer',
    grant: ['admin', 'all'],
    summary: 'Make a join token for one more connector of a site',
    answer: ok('The token, which is shown only this once.', invitationSchema),
  },
  rotateSite: {
    at: 'POST /v1/sites/{site}/rotation',
    permission: 'administer',
    grant: ['admin', 'all'],
    summary: 'Have connectors replace their credentials',
    body: whichConnectorSchema,
    answer: ok('The site, as it now stands.', siteSchema),
  },
  revokeSite: {
    at: 'POST /v1/sites/{site}/revocation',
    permission: 'administer',
    grant: ['admin', 'all'],
    summary: 'Shut connectors out',
    body: whichConnectorSchema,
    answer: ok('The site, as it now stands.', siteSchema),
  },
  listTokens: {
    at: 'GET /v1/tokens',
    permission: 'administer',
    grant: ['admin', 'all'],
    summary: "List an embedded home's tokens, without their secrets",
    query: paging,
    answer: ok('A page, by id.', pageSchema(tokenSchema)),
  },
  createToken: {
    at: 'POST /v1/tokens',
    permission: 'administer',
    grant: ['admin', 'all'],
    summary: 'Create a token for an embedded home',
    body: tokenRequestSchema,
    answer: ok('The token, which is shown only this once.', issuedTokenSchema),
  },
  revokeToken: {
    at: 'DELETE /v1/tokens/{id}',
    permission: 'administer',
    grant: ['admin', 'all'],
    summary: 'Revoke a token',
    answer: ok('The token, as it now stands.', tokenSchema),
  },
  listTrail: {
    at: 'GET /v1/audit',
    permission: 'administer',
    grant: ['viewer', 'any'],
    summary: 'List who did what in the whole home, with the executions that they started, newest first',
    query: paging.extend({ by: z.string().max(600).optional().describe("Only this caller's.") }),
    answer: ok('A page of entries, which may be short or empty.', pageSchema(auditEntrySchema)),
  },
  startSelfTest: {
    at: 'POST /v1/self-test',
    permission: 'operate',
    grant: ['operator', 'all'],
    summary: 'Try each part of a home on AWS, with no host',
    answer: started,
  },
  getSelfTest: {
    at: 'GET /v1/self-test/{id}',
    permission: 'read',
    grant: ['viewer', 'all'],
    summary: 'Read what a self-test has found',
    answer: ok('What has passed or failed so far.', selfTestSchema),
  },
} as const satisfies Record<string, Route>;

export type Routes = typeof routes;
export type RouteName = keyof Routes;
