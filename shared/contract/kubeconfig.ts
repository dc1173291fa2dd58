import { z } from 'zod';

const DAY_SECONDS = 24 * 60 * 60;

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
    ttlSeconds: z
      .int()
      .min(60)
      .max(365 * DAY_SECONDS)
      .default(DAY_SECONDS),
    server: serverSchema.optional(),
  })
  .refine(({ type, nodeName }) => (type === 'worker') === (nodeName !== undefined), {
    path: ['nodeName'],
    error: 'The type "worker" needs the name of a node, and no other type takes one.',
  });
export type KubeconfigRequest = z.input<typeof kubeconfigRequestSchema>;

export const kubeconfigSchema = z.object({
  kubeconfig: z.string().describe('As YAML.'),
  config: z.record(z.string(), z.unknown()).optional().describe('The same, as an object.'),
  servers: z
    .array(z.string())
    .optional()
    .describe('The API servers that it could name, with the likeliest to be alive first.'),
  user: z.string(),
  expiresAt: z.string(),
});
export type Kubeconfig = z.infer<typeof kubeconfigSchema>;
