import { z } from 'zod';
import { bundleChoiceSchema } from './bundles.ts';

/** Well under the 6 MB that a Lambda function accepts, which includes the event around the body. */
export const MAX_REQUEST_BYTES = 4 * 1024 * 1024;

const specDocumentSchema = z
  .record(z.string(), z.unknown())
  .describe('The spec, with the contents of keys in place of their paths.');

export const confirmationSchema = z.strictObject({
  generation: z.int().min(0),
  remove: z.array(z.string().max(253)).max(1000),
});
export type Confirmation = z.infer<typeof confirmationSchema>;

export const shownPlanSchema = z
  .string()
  .regex(/^[\w-]{1,64}$/, "Must be the id of a plan's execution.")
  .describe("The id of a plan's execution. The run applies the same content, and stops if it would do more.");

export const planRequestSchema = z.strictObject({
  spec: specDocumentSchema,
  skipNodes: z
    .array(z.string().min(1).max(253))
    .max(1000)
    .optional()
    .describe('Nodes whose hosts are down. They are not dialled, and catch up by repair.'),
  bundle: bundleChoiceSchema.optional(),
});
export type PlanRequest = z.infer<typeof planRequestSchema>;

export const applyRequestSchema = planRequestSchema.extend({
  plan: shownPlanSchema.optional(),
  expectedGeneration: z.int().min(0).optional().describe('Refuse unless the cluster is at this generation.'),
  confirm: confirmationSchema
    .optional()
    .describe('The nodes that this run may remove, against a generation.'),
});
export type ApplyRequest = z.infer<typeof applyRequestSchema>;

/** Leaves room for the JSON around it. */
export const MAX_ARCHIVE_CHARACTERS = MAX_REQUEST_BYTES - 100;

export const archiveBodySchema = z.strictObject({
  archive: z
    .string()
    .max(MAX_ARCHIVE_CHARACTERS)
    .describe("The cluster's state and keys, compressed and not encrypted."),
});

export const apiErrorSchema = z.object({
  error: z.object({
    code: z.string(),
    message: z.string(),
    problems: z.array(z.object({ path: z.string(), message: z.string() })).optional(),
  }),
});
export type ApiErrorBody = z.infer<typeof apiErrorSchema>;

export interface Page<Item> {
  items: Item[];
  next?: string;
}

export function pageSchema<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ items: z.ZodArray<Item>; next: z.ZodOptional<z.ZodString> }> {
  return z.object({ items: z.array(item), next: z.string().optional() });
}
