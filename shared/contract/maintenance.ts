import { z } from 'zod';

export const maintenanceSchema = z.enum(['drain', 'uncordon', 'reboot', 'patch']);
export type Maintenance = z.infer<typeof maintenanceSchema>;

export const maintenanceRequestSchema = z.strictObject({
  action: maintenanceSchema,
  nodes: z.union([z.array(z.string().min(1).max(253)).min(1).max(1000), z.literal('all')]),
});
export type MaintenanceRequest = z.infer<typeof maintenanceRequestSchema>;

/** Whether etcd or the API has no other host to stand in for one of these. */
export function interruptsApi(
  nodes: { name: string; roles: string[] }[],
  chosen: (name: string) => boolean,
): boolean {
  return Object.entries({ etcd: 3, controlplane: 2 }).some(([role, needed]) => {
    const having = nodes.filter(({ roles }) => roles.includes(role));
    return having.length < needed && having.some(({ name }) => chosen(name));
  });
}
