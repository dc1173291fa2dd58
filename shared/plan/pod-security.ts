// A stricter Pod Security level ends no pod. It refuses their successors, days later. The API server is asked which.
import pMap from 'p-map';
import { z } from 'zod';
import { isExpected } from '../base/errors.ts';
import type { KubeObject } from '../base/kube-object.ts';
import { listed } from '../contract/plan-text.ts';
import type { Warning } from '../contract/warnings.ts';
import type { KubeClient } from '../kube/client.ts';
import { POD_SECURITY_LEVEL as LEVEL, type PodSecurity, podSecurityOf } from '../spec/admission.ts';
import type { Spec } from '../spec/schema.ts';

const VERSION = `${LEVEL}-version`;
const NAMESPACES = '/api/v1/namespaces';
const ASKED_AT_ONCE = 8;

const namespaceSchema = z.object({
  metadata: z.object({ name: z.string(), labels: z.record(z.string(), z.string()).default({}) }),
});

type Labels = Record<string, string>;

/** As the labels that would ask for it. Undefined where nothing is enforced. */
function policyIn(name: string, labels: Labels, { defaults, exemptions }: PodSecurity): Labels | undefined {
  const level = labels[LEVEL] || defaults.enforce;
  if (level === 'privileged' || exemptions.namespaces.includes(name)) return undefined;
  return { [LEVEL]: level, [VERSION]: labels[VERSION] || defaults['enforce-version'] };
}

interface Scene {
  applied: Spec | undefined;
  spec: Spec;
  /** What the plan applies. A Namespace among them may bring a level of its own. */
  objects: KubeObject[];
}

export async function podSecurityWarnings(
  kube: KubeClient | undefined,
  { applied, spec, objects }: Scene,
): Promise<Warning[]> {
  const [before, after] = [podSecurityOf(applied), podSecurityOf(spec)];
  const relabelled = new Map(
    objects.flatMap(({ kind, metadata: { name, labels } }) =>
      kind === 'Namespace' && labels?.[LEVEL] ? [[name, labels]] : [],
    ),
  );
  if (!kube || (JSON.stringify(before) === JSON.stringify(after) && relabelled.size === 0)) return [];

  const findingsIn = async ({
    metadata: { name, labels },
  }: z.infer<typeof namespaceSchema>): Promise<string[]> => {
    const policy = policyIn(name, { ...labels, ...relabelled.get(name) }, after);
    if (!policy || JSON.stringify(policy) === JSON.stringify(policyIn(name, labels, before))) return [];
    const where = `${name} (${policy[LEVEL]})`;
    if (before.exemptions.namespaces.includes(name))
      return [`${where}: not known, since the API server does not check it while it is exempt`];
    const warnings = await kube
      .warningsFor(`${NAMESPACES}/${name}`, { metadata: { labels: policy } })
      .catch((error: unknown) => {
        if (!isExpected(error)) throw error;
        return [`not known. ${error.message.split('\n')[0]}`];
      });
    return warnings.filter((text) => !text.startsWith('existing pods in')).map((text) => `${where}: ${text}`);
  };
  const namespaces = await kube.list(NAMESPACES, namespaceSchema);
  const findings = (await pMap(namespaces, findingsIn, { concurrency: ASKED_AT_ONCE })).flat();
  if (findings.length === 0) return [];
  const message = [
    'Pod Security would refuse these running pods. They keep running, and cannot be started again.',
    ...listed(findings).map((finding) => `    ${finding}`),
    `  Next: Correct them, or give their namespace the label ${LEVEL} with a level that they meet.`,
  ].join('\n');
  return [{ kind: 'PodSecurity', message }];
}
