import { PermanentError } from '../../base/errors.ts';
import type { Labels } from '../../contract/selector.ts';
import type { FluxConfiguration } from '../../spec/blocks/flux.ts';
import { kustomizationsOf } from './render-configuration.ts';

export const NAME_VARIABLE = 'cluster_name';

/** Flux takes only letters, digits and `_` in a variable's name. */
export function variablesOf(cluster: string, labels: Labels): Record<string, string> {
  const owners = new Map<string, string>();
  const variables: Record<string, string> = { [NAME_VARIABLE]: cluster };
  for (const [label, value] of Object.entries(labels)) {
    const variable = `label_${label.replace(/\W/g, '_')}`;
    const owner = owners.get(variable);
    if (owner !== undefined && variables[variable] !== value) {
      throw new PermanentError({
        cause: `The labels ${owner} and ${label} would both set the variable ${variable} of the fleet's configurations.`,
        remedy: 'Rename one in agent.labels.',
      });
    }
    owners.set(variable, label);
    variables[variable] = value;
  }
  return variables;
}

/** What the configuration itself gives for a label's variable is the default, for a cluster without that label. */
export function withVariables(
  configuration: FluxConfiguration,
  variables: Record<string, string>,
): FluxConfiguration {
  const entries = kustomizationsOf(configuration).map(([key, kustomization]) => {
    const { substitute, substitute_from = [] } = kustomization.post_build ?? {};
    return [
      key,
      { ...kustomization, post_build: { substitute: { ...substitute, ...variables }, substitute_from } },
    ];
  });
  return { ...configuration, kustomizations: Object.fromEntries(entries) };
}
