import { z } from 'zod';
import { holdingsSchema } from '../contract/reset.ts';

export const heldHostSchema = z.object({
  holdings: holdingsSchema,
  hostKey: z.string(),
  /** Lets the host tell whether any home has worked on it since. */
  stamp: z.string(),
  otherInstallations: z.array(z.string()),
});

export type HeldHost = z.infer<typeof heldHostSchema>;
