// What `keelson console` serves besides the API. A spec names files and variables, which only that process can read.
import { z } from 'zod';
import { executionSchema } from './execution.ts';
import { confirmationSchema, shownPlanSchema } from './requests.ts';

/** `GET /local/home` */
export const homeInfoSchema = z.object({ version: z.string(), location: z.string() });
export type HomeInfo = z.infer<typeof homeInfoSchema>;

/** `GET /local/specs/{name}` */
export const editableSpecSchema = z.object({
  text: z.string(),
  /** The user's file, to which an applied change is saved. Without one, the text is the stored spec. */
  path: z.string().optional(),
});
export type EditableSpec = z.infer<typeof editableSpecSchema>;

/** `POST /local/specs/{name}/plan` */
export const draftSchema = z.strictObject({ text: z.string() });

/** `POST /local/specs/{name}/apply` */
export const approvedDraftSchema = draftSchema.extend({
  /** The text that the edit began from. A file that has changed since is not overwritten. */
  original: z.string(),
  plan: shownPlanSchema,
  /** The plan's generation, and its `removals` and `prunes`, each typed by the user. */
  confirm: confirmationSchema,
});
export type ApprovedDraft = z.infer<typeof approvedDraftSchema>;

/** The answer to both. There is no execution if a problem is an error. */
export const draftOutcomeSchema = z.object({
  problems: z.array(
    z.object({
      severity: z.enum(['error', 'warning']),
      path: z.string(),
      /** A file that the spec extends. */
      file: z.string().optional(),
      line: z.number(),
      message: z.string(),
    }),
  ),
  execution: executionSchema.optional(),
  /** Why a change that is being applied is not in the user's file. */
  saveFailure: z.string().optional(),
});
export type DraftOutcome = z.infer<typeof draftOutcomeSchema>;
