import { z } from 'zod';

/** What the construct tells every function. */
export const settingsSchema = z.object({
  KEELSON_DEPLOYMENT: z.string(),
  KEELSON_TABLE: z.string(),
  KEELSON_KEY: z.string(),
  KEELSON_BUCKET: z.string(),
  KEELSON_MACHINE_ARN_PREFIX: z.string(),
  /** Empty if agents have no way in that suits every cluster. */
  KEELSON_AGENT_URL: z.string().default(''),
  KEELSON_AGENTS_ARE_PUBLIC: z.string(),
  KEELSON_AGENT_PLAN: z.string(),
  KEELSON_RELAY: z.string().optional(),
  KEELSON_SECRETS: z.string().optional(),
});
export type Settings = z.infer<typeof settingsSchema>;

/** Of every function. Lambda gives CPU in proportion, and with less a cold start or an SSH handshake is slow. */
export const MEMORY_MEBIBYTES = 1024;

/** How the agents' function tells the private API's requests from the public one's. */
export const PRIVATE_STAGE_VARIABLES = { network: 'private' };

export const EVENT_SOURCE = 'keelson';
export const OUTCOME_DETAIL_TYPE = 'Execution Ended';
export const NOTICE_DETAIL_TYPE = 'Cluster Notice';
export const METRIC_NAMESPACE = 'Keelson';

/** Each has the one dimension `service`, which is the deployment's name. */
export const METRICS = {
  succeeded: 'RunsSucceeded',
  failed: 'RunsFailed',
  stopped: 'RunsStopped',
  repairs: 'Repairs',
  unhealthy: 'UnhealthyChecks',
  seconds: 'RunSeconds',
} as const;

/** Where IAM's policies decide which routes a caller reaches. */
export const STAGE = 'api';
/** The same API, where the function holds each caller to their grants. It could not tell which policy admitted one. */
export const GRANTS_STAGE = 'grants';
