import type { z } from 'zod';
import { takeoverRequestSchema } from '../contract/takeover.ts';

export const RKE_SNAPSHOT_FOLDER = '/opt/rke/etcd-snapshots';

/** What the steps of a takeover, or of its report, are given. */
export const takeoverSchema = takeoverRequestSchema.pick({ inheritance: true, snapshot: true });
export type Takeover = z.infer<typeof takeoverSchema>;
