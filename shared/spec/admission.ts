import { z } from 'zod';
import { admissionShape, rateLimitShape } from './blocks/api-server.ts';
import { readStructure } from './kube-yaml.ts';
import type { Spec } from './schema.ts';

const RKE_RATE_LIMIT = { limits: [{ type: 'Server', qps: 5000, burst: 20_000 }] };

/** NodeRestriction stays on whatever else the user enables: without it, one node could change the others. */
export function admissionPlugins(spec: Spec): string {
  const { always_pull_images, event_rate_limit, extra_args } = spec.services['kube-api'];
  const listed = (flag: string): string[] => extra_args[flag]?.split(',').filter(Boolean) ?? [];
  const ours = [
    'NodeRestriction',
    ...(always_pull_images ? ['AlwaysPullImages'] : []),
    ...(event_rate_limit?.enabled ? ['EventRateLimit'] : []),
  ];
  const kept = ours.filter((plugin) => !listed('disable-admission-plugins').includes(plugin));
  return [...new Set([...kept, ...listed('enable-admission-plugins')])].join(',');
}

/** A plugin that the user's admission_configuration names is configured by that alone. */
export function admissionConfiguration(spec: Spec): object | undefined {
  const api = spec.services['kube-api'];
  const plugins = readStructure(api.admission_configuration, admissionShape)?.plugins ?? [];
  const add = (name: string, configuration: object): void => {
    if (!plugins.some((plugin) => plugin.name === name)) plugins.push({ name, configuration });
  };
  if (api.event_rate_limit?.enabled) {
    add('EventRateLimit', {
      apiVersion: 'eventratelimit.admission.k8s.io/v1alpha1',
      kind: 'Configuration',
      limits: (readStructure(api.event_rate_limit.configuration, rateLimitShape) ?? RKE_RATE_LIMIT).limits,
    });
  }
  const level = api.pod_security_configuration;
  if (level) {
    add('PodSecurity', {
      apiVersion: 'pod-security.admission.config.k8s.io/v1',
      kind: 'PodSecurityConfiguration',
      defaults: { enforce: level, audit: level, warn: level },
      exemptions: { namespaces: ['ingress-nginx', 'kube-system'] },
    });
  }
  if (plugins.length === 0) return undefined;
  return { apiVersion: 'apiserver.config.k8s.io/v1', kind: 'AdmissionConfiguration', plugins };
}

export const POD_SECURITY_LEVEL = 'pod-security.kubernetes.io/enforce';

const settingsSchema = z.object({
  defaults: z
    .object({ enforce: z.string().default('privileged'), 'enforce-version': z.string().default('latest') })
    .prefault({}),
  exemptions: z.object({ namespaces: z.array(z.string()).default([]) }).prefault({}),
});
export type PodSecurity = z.infer<typeof settingsSchema>;

const pluginsSchema = z.object({
  plugins: z.array(z.object({ name: z.string(), configuration: z.unknown().optional() })).default([]),
});

export function podSecurityOf(spec: Spec | undefined): PodSecurity {
  const { plugins } = pluginsSchema.parse((spec && admissionConfiguration(spec)) ?? {});
  const given = plugins.find(({ name }) => name === 'PodSecurity')?.configuration;
  return settingsSchema.safeParse(given).data ?? settingsSchema.parse({});
}

/** Why a right to write in this namespace would not end there, whatever its label. */
export function whyNotConfinable(spec: Spec, namespace: string): string | undefined {
  if (namespace === 'kube-system')
    return "Whoever may write in kube-system can act as Kubernetes' controllers, and so has the whole cluster.";
  return podSecurityOf(spec).exemptions.namespaces.includes(namespace)
    ? `"${namespace}" is exempt from Pod Security, so whoever may write there could take over a node.`
    : undefined;
}

/** Otherwise everyone who is authenticated may do everything. */
export function enforcesRoles({ authorization, services }: Spec): boolean {
  const modes = services['kube-api'].extra_args['authorization-mode'];
  return modes === undefined ? authorization?.mode !== 'none' : !modes.includes('AlwaysAllow');
}
