import { configuredClouds } from '../../spec/blocks/cloud.ts';
import { error, type Finding, warning } from '../../spec/problem.ts';
import type { Spec } from '../../spec/schema.ts';

export function* checkCloud({ cloud_provider: cloud, addons, addons_include }: Spec): Generator<Finding> {
  if (!cloud) return;
  const [first, second] = configuredClouds(cloud);
  if (second)
    yield error(`cloud_provider.${second}CloudProvider`, `${first}CloudProvider is set too. Keep one.`);
  if (first && first !== 'custom' && ![first, 'external', `external-${first}`].includes(cloud.name ?? first))
    yield error('cloud_provider.name', `The configuration is for ${first}. Use "${first}" or "external".`);
  if (!addons && !addons_include) {
    yield warning(
      'cloud_provider',
      "Kubernetes no longer has providers built in, and no ordinary pod runs until the cloud's controller manager does. Add its manifest to addons_include.",
    );
  }
}
