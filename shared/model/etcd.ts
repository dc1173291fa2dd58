import { z } from 'zod';

/** Kept from the first change of members on, so that no later one rewrites a member's flags and restarts it. */
export const etcdOriginSchema = z.object({
  /** The founders' `--initial-cluster`. */
  founding: z.string(),
  /** The nodes that came later. They can only ever join a cluster, never found one. */
  joiners: z.array(z.string()),
});
export type EtcdOrigin = z.infer<typeof etcdOriginSchema>;
