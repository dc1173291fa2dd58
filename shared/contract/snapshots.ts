import { z } from 'zod';
import { applyRequestSchema } from './requests.ts';

export const LATEST_SNAPSHOT = 'latest';

export const snapshotNameSchema = z
  .string()
  .regex(/^[A-Za-z0-9][\w.:-]{0,149}$/, 'Must be at most 150 letters, digits, ".", "_", ":" and "-".');

export const snapshotSchema = z.object({
  name: z.string(),
  savedAt: z.string(),
  bytes: z.number(),
  /** The nodes that hold a copy. */
  hosts: z.array(z.string()),
  inS3: z.boolean(),
  inHome: z.boolean().optional(),
});
export type Snapshot = z.infer<typeof snapshotSchema>;

export function placesOf({ hosts, inS3, inHome }: Pick<Snapshot, 'hosts' | 'inS3' | 'inHome'>): string {
  return [...hosts, ...(inS3 ? ['S3'] : []), ...(inHome ? ['this home'] : [])].join(', ');
}

export const hostedBackupSchema = snapshotSchema.pick({ name: true, savedAt: true, hosts: true, inS3: true });
export type HostedBackup = z.infer<typeof hostedBackupSchema>;

export const homeBackupSchema = snapshotSchema.pick({ name: true, savedAt: true });

export const backupStatusSchema = z.object({
  /** The newest that the hosts had when they were last looked at. */
  onHosts: hostedBackupSchema.optional(),
  /** The newest that the home holds. */
  inHome: homeBackupSchema.optional(),
});
export type BackupStatus = z.infer<typeof backupStatusSchema>;

export const saveRequestSchema = z.strictObject({
  name: snapshotNameSchema
    .refine(
      (name) => !/^(\d|latest$|generation-|before-restore-)/.test(name),
      'Must not be "latest", or start with a digit, "generation-" or "before-restore-". Those are Keelson\'s own.',
    )
    .optional(),
});

export const recoveryKeySchema = z
  .string()
  .trim()
  .regex(
    /^keelson1\.[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(\.[\w-]{43})+$/,
    "Must be the whole of what 'keelson snapshot key' printed.",
  );

export const recoveryKeyBodySchema = z.object({ recoveryKey: z.string() });

export const restoreRequestSchema = applyRequestSchema.partial({ spec: true }).extend({
  snapshot: snapshotNameSchema.describe('A name, or `latest`.'),
  recoveryKey: recoveryKeySchema.optional().describe('Needed in a home that does not have the cluster.'),
});
export type RestoreRequest = z.infer<typeof restoreRequestSchema>;

/** What has to be confirmed before a restore replaces a cluster's data. */
export function restoreToken(cluster: string): string {
  return `cluster/${cluster}`;
}
