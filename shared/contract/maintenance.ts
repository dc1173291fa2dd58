import { z } from 'zod';

export const maintenanceSchema = z.enum(['drain', 'uncordon', 'reboot', 'patch']);
export type Maintenance = z.infer<typeof maintenanceSchema>;

export const maintenanceRequestSchema = z.strictObject({
  action: maintenanceSchema,
  nodes: z.union([z.array(z.string().min(1).max(253)).min(1).max(1000), z.literal('all')]),
});
export type MaintenanceRequest = z.infer<typeof maintenanceRequestSchema>;
