import { z } from 'zod';
import { roleSchema } from './plan.ts';
import { confirmationSchema, planRequestSchema, shownPlanSchema } from './requests.ts';

const pem = z.string().max(64_000);
const word = z.string().regex(/^[^\s\p{Cc}]{1,1024}$/u);

export const absolutePathSchema = z
  .string()
  .regex(/^\/[^\p{Cc}]{1,1024}$/u, 'Must be an absolute path on the host.');

/** What Keelson needs of RKE's state file. */
export const inheritanceSchema = z.strictObject({
  kubernetesVersion: z.string().regex(/^\d+\.\d+\.\d+$/),
  etcdVersion: word.optional(),
  authority: z.strictObject({ certificate: pem, key: pem.optional() }),
  frontProxyAuthority: z.strictObject({ certificate: pem, key: pem }),
  serviceAccountKey: pem,
  issuer: word,
  audiences: word,
  encryption: pem.optional().describe('The EncryptionConfiguration, as YAML.'),
  hasCustomEncryption: z.boolean(),
  settings: z.record(word, word).describe("What the cluster's data depends on, by the spec's field."),
  nodes: z
    .array(
      z.strictObject({
        name: word,
        internalAddress: word,
        roles: z.array(roleSchema),
        dockerSocket: absolutePathSchema,
      }),
    )
    .min(1),
});
export type Inheritance = z.infer<typeof inheritanceSchema>;

export const takeoverRequestSchema = planRequestSchema.pick({ spec: true }).extend({
  inheritance: inheritanceSchema,
  snapshot: absolutePathSchema
    .optional()
    .describe(
      "RKE's snapshot, on one of the new etcd hosts. Without it, the cluster is taken over in place.",
    ),
  reportOnly: z.boolean().optional().describe('Make the plan, and change nothing.'),
  plan: shownPlanSchema.optional(),
  expectedGeneration: z.int().min(0).optional(),
  confirm: confirmationSchema.optional(),
});
export type TakeoverRequest = z.infer<typeof takeoverRequestSchema>;

/** From the first change to a host that RKE built, until RKE's containers are removed or running again. */
export const takeoverStageSchema = z.enum(['trial', 'finishing', 'undoing']);
export type TakeoverStage = z.infer<typeof takeoverStageSchema>;
