import { z } from 'zod';

/** In the place of a cluster's name, which has no underscore. */
export const SELF_TEST_NAME = 'keelson_self-test';

export const selfTestSubjectSchema = z.enum([
  'API',
  'State machine',
  'Table',
  'Key',
  'Bucket',
  'Stored clusters',
  'Schedule',
  "Agents' API",
]);
export type SelfTestSubject = z.infer<typeof selfTestSubjectSchema>;

export const selfTestSchema = z.object({
  id: z.string(),
  isFinished: z.boolean(),
  checks: z.array(
    z.object({
      subject: selfTestSubjectSchema,
      result: z.enum(['passed', 'failed', 'not tried']),
      message: z.string().describe('After a failure, it also says what to do.'),
    }),
  ),
});
export type SelfTest = z.infer<typeof selfTestSchema>;
