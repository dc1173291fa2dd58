import { z } from 'zod';

export const DEFAULT_TTL_SECONDS = 24 * 60 * 60;
export const MAX_TTL_SECONDS = 365 * DEFAULT_TTL_SECONDS;

export const ttlSecondsSchema = z
  .int()
  .min(60, 'Must be at least a minute.')
  .max(MAX_TTL_SECONDS, 'Must be at most 365 days.');

/** Kubernetes' own roles of these names, from narrow to wide. */
export const kubeRoleSchema = z.enum(['view', 'edit', 'admin']);
export type KubeRole = z.infer<typeof kubeRoleSchema>;

export const NAMESPACE = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;
export const namespacesSchema = z
  .array(z.string().regex(NAMESPACE, 'Must be the name of a namespace.'))
  .min(1)
  .max(50);

export function describeRole(role: KubeRole, namespaces: string[] | undefined): string {
  return `${role} in ${namespaces?.join(', ') ?? 'the whole cluster'}`;
}

export const kubeconfigTypeSchema = z.enum([
  'admin',
  'worker',
  'kube-proxy',
  'kube-controller-manager',
  'kube-scheduler',
]);
export type KubeconfigType = z.infer<typeof kubeconfigTypeSchema>;

export const serverSchema = z
  .union(
    [z.url({ protocol: /^https$/ }), z.ipv4(), z.ipv6(), z.hostname()],
    'Must be an https URL, an IP address or a host name.',
  )
  .describe('The API server: a URL, or an address on whose port 6443 it listens.');

export const kubeconfigRequestSchema = z
  .strictObject({
    type: kubeconfigTypeSchema.default('admin'),
    nodeName: z.string().min(1).max(253).optional().describe('For the type `worker`, whose identity it is.'),
    role: kubeRoleSchema.optional().describe("By default the widest that the caller's grants allow."),
    namespaces: namespacesSchema
      .optional()
      .describe('Where the role holds. By default wherever those allow.'),
    ttlSeconds: ttlSecondsSchema.optional().describe('By default a day, or less if those allow no more.'),
    mayShorten: z
      .boolean()
      .optional()
      .describe('A `ttlSeconds` that they do not allow is lowered, not refused.'),
    server: serverSchema.optional(),
  })
  .refine(({ type, nodeName }) => (type === 'worker') === (nodeName !== undefined), {
    path: ['nodeName'],
    error: 'The type "worker" needs the name of a node, and no other type takes one.',
  })
  .refine(({ type, role, namespaces }) => type === 'admin' || !(role ?? namespaces), {
    path: ['type'],
    error: "A component's kubeconfig has that component's rights, and takes no role or namespace.",
  });
export type KubeconfigRequest = z.input<typeof kubeconfigRequestSchema>;

export const keylessKubeconfigSchema = z.object({
  kubeconfig: z.string().describe('As YAML.'),
  config: z.record(z.string(), z.unknown()).optional().describe('The same, as an object.'),
  servers: z
    .array(z.string())
    .optional()
    .describe('The API servers that it could name, with the likeliest to be alive first.'),
});
export type KeylessKubeconfig = z.infer<typeof keylessKubeconfigSchema>;

export const oidcKubeconfigRequestSchema = z.strictObject({ server: serverSchema.optional() });

export const kubeconfigSchema = keylessKubeconfigSchema.extend({
  user: z.string(),
  expiresAt: z.string(),
  role: kubeRoleSchema.optional().describe("Absent for a component's."),
  namespaces: z.array(z.string()).optional().describe('Absent if the role holds in the whole cluster.'),
  executionId: z
    .string()
    .optional()
    .describe('Set if the cluster lacked its bindings. It works once this execution has succeeded.'),
});
export type Kubeconfig = z.infer<typeof kubeconfigSchema>;
