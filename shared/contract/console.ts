// What `keelson console` serves besides the API. A spec names files and variables, which only that process can read.
import { z } from 'zod';
import { executionSchema } from './execution.ts';
import { confirmationSchema, shownPlanSchema } from './requests.ts';

/** `GET /local/home` */
export const homeInfoSchema = z.object({ version: z.string(), location: z.string() });
export type HomeInfo = z.infer<typeof homeInfoSchema>;

/** `GET /local/specs/{name}`. Its lines end in LF, whatever the file's do. */
export const editableSpecSchema = z.object({
  text: z.string(),
  /** The user's file, to which an applied change is saved. Without one, the text is the stored spec. */
  path: z.string().optional(),
  /** Every file that is for this cluster. `?file=` chooses among them. */
  files: z.array(z.string()),
});
export type EditableSpec = z.infer<typeof editableSpecSchema>;

/** An edit, and the text that it began from. */
export const editSchema = z.object({ text: z.string(), original: z.string() });
export type Edit = z.infer<typeof editSchema>;

const draftSchema = editSchema.extend({ at: z.string(), writer: z.string() });

/** `GET /local/drafts/{name}` */
export const draftsSchema = z.object({
  current: draftSchema.optional(),
  /** Those that were discarded, or that another page has written over. Newest first. */
  earlier: z.array(draftSchema),
});
export type Drafts = z.infer<typeof draftsSchema>;

/** `PUT /local/drafts/{name}` */
export const draftChangeSchema = editSchema.extend({
  /** Tells pages apart. */
  writer: z.string().max(64),
  /** The edit that it replaces is not its own past, and is kept. */
  setsAside: editSchema.optional(),
});
export type DraftChange = z.infer<typeof draftChangeSchema>;

/** `POST /local/specs/{name}/plan` */
export const plannedDraftSchema = z.strictObject({ text: z.string(), path: z.string().optional() });
export type PlannedDraft = z.infer<typeof plannedDraftSchema>;

/** `POST /local/specs/{name}/apply` */
export const approvedDraftSchema = plannedDraftSchema.extend({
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
});
export type DraftOutcome = z.infer<typeof draftOutcomeSchema>;
