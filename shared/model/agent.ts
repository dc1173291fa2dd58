import { z } from 'zod';
import type { KubeObject } from '../base/kube-object.ts';

const objectSchema = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({ name: z.string() }),
});

/** The agent's objects as this generation renders them, program included, so that a newer Keelson changes none. */
export const storedAgentSchema = z.object({ objects: z.array(objectSchema as z.ZodType<KubeObject>) });
export type StoredAgent = z.infer<typeof storedAgentSchema>;
