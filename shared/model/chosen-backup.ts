import { z } from 'zod';
import { releaseSchema } from '../spec/versions.ts';

/** The backup that a restore is working from. */
export const chosenBackupSchema = z.object({
  name: z.string(),
  /** The member that starts from it. The others join that one, so no file has to travel between hosts. */
  founder: z.string(),
  /** Whether the founder has to download it. */
  isInS3: z.boolean(),
  /** The home's copy that is to be sent to the founder, if no host has one to use. */
  copyId: z.string().optional(),
  /** Empty for a snapshot of RKE's, whose `name` is its path. */
  sealedKeys: z.string(),
  release: releaseSchema,
});
export type ChosenBackup = z.infer<typeof chosenBackupSchema>;
