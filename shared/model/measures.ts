import { z } from 'zod';

const sizeSchema = z.object({ cpus: z.number(), mebibytes: z.number() });

export type HostSize = z.infer<typeof sizeSchema>;

export const measuresSchema = z.object({
  /** The smallest of the interfaces between nodes. */
  mtu: z.number(),
  /** By node. */
  sizes: z.record(z.string(), sizeSchema),
});

export type Measures = z.infer<typeof measuresSchema>;
