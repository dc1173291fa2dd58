import { z } from 'zod';
import { ROTATED_SERVICES, ROTATION_KINDS } from './rotation-names.ts';

export const rotationKindSchema = z.enum(ROTATION_KINDS);
export type RotationKind = z.infer<typeof rotationKindSchema>;

export const rotatedServiceSchema = z.enum(ROTATED_SERVICES);
export type RotatedService = z.infer<typeof rotatedServiceSchema>;

/** A new key is `trusted`, then `active`, and then the old one is `retired`. An expired CA is `replaced` at once. */
export const rotationStageSchema = z.enum(['trusted', 'active', 'retired', 'replaced']);

export const rotationStatusSchema = z.object({ kind: rotationKindSchema, stage: rotationStageSchema });

/** Clients outside Keelson hold these, so the old key stays trusted until someone says that it may go. */
export function waitsForFinish(kind: RotationKind): boolean {
  return kind === 'ca' || kind === 'service-account-key';
}

export const rotateRequestSchema = z
  .strictObject({
    kind: rotationKindSchema,
    services: z.array(rotatedServiceSchema).min(1).optional().describe('Only the certificates of these.'),
    finish: z.boolean().optional().describe('Stop trusting the old CA or service-account key.'),
    force: z.boolean().optional().describe('Finish although pods or tokens may still depend on it.'),
  })
  .refine(({ kind, services }) => !services || kind === 'certificates', {
    path: ['services'],
    error: 'Only certificates are rotated by service.',
  })
  .refine(({ kind, finish }) => !finish || waitsForFinish(kind), {
    path: ['finish'],
    error: 'This rotation finishes by itself.',
  })
  .refine(({ finish, force }) => !force || finish, { path: ['force'], error: 'It goes with finish.' });
export type RotateRequest = z.infer<typeof rotateRequestSchema>;
