// What a change to a configuration or an extension means for what it has installed.
import { z } from 'zod';
import type { Fault } from '../../base/errors.ts';
import { nameOf } from '../../base/kube-object.ts';
import { titleOf, type Unit } from '../../model/flux.ts';

const specSchema = z.object({
  chart: z.string().optional(),
  path: z.string().optional(),
  prune: z.boolean().optional(),
  bucketName: z.string().optional(),
});

function pairs(earlier: Unit[], units: Unit[]): [before: Unit, after: Unit][] {
  return earlier.flatMap((before) =>
    units.filter((unit) => titleOf(unit) === titleOf(before)).map((after): [Unit, Unit] => [before, after]),
  );
}

function specsOf({ objects }: Unit, kind: string): Map<string, z.infer<typeof specSchema>> {
  return new Map(
    objects
      .filter((object) => object.kind === kind)
      .map((object) => [nameOf(object), specSchema.parse(object.spec)]),
  );
}

/** As in Azure. What was installed with the old rights could be neither updated nor pruned with the new. */
export function moveFaults(applied: Unit[], units: Unit[]): Fault[] {
  return pairs(applied, units)
    .filter(([before, after]) => before.scope !== after.scope || before.namespace !== after.namespace)
    .map(([before]) => ({
      cause: `${titleOf(before)} has ${before.scope} scope in the namespace ${before.namespace}, and neither can change.`,
      remedy: "Put them back, or remove it with one 'keelson up' and add it with the next.",
    }));
}

/** helm-controller uninstalls a release whose chart or namespace changes. */
export function reinstalls(earlier: Unit[], units: Unit[]): string[] {
  const identityOf = (unit: Unit): string =>
    [
      unit.properties.releaseNamespace,
      ...[...specsOf(unit, 'HelmChart').values()].map(({ chart }) => chart),
    ].join(' ');
  return pairs(earlier, units)
    .filter(([before, after]) => identityOf(before) !== identityOf(after))
    .map(([before]) => titleOf(before));
}

export function redirectionNotes(earlier: Unit[], units: Unit[]): string[] {
  const originOf = (unit: Unit): string =>
    [unit.properties.url, ...[...specsOf(unit, 'Bucket').values()].map(({ bucketName }) => bucketName)].join(
      ' ',
    );
  return pairs(earlier, units).flatMap(([before, after]) => {
    const old = specsOf(before, 'Kustomization');
    return [...specsOf(after, 'Kustomization')]
      .filter(
        ([name, { path, prune }]) =>
          prune && old.has(name) && (old.get(name)?.path !== path || originOf(before) !== originOf(after)),
      )
      .map(([name]) => `${name} gets another source or path, and Flux will prune whatever is not there.`);
  });
}
