import { z } from 'zod';

const fingerprintsSchema = z.record(z.string(), z.string());

export type Fingerprints = z.infer<typeof fingerprintsSchema>;

export const basisSchema = z.object({
  /** By top-level field, with the contents of the files and variables that it refers to. */
  spec: fingerprintsSchema,
  /** What the planner chose or downloaded, by its name in a message. */
  resolved: fingerprintsSchema,
});

export type Basis = z.infer<typeof basisSchema>;
