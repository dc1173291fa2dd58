import { nameOf } from '../../shared/base/kube-object.ts';
import { yaml } from '../../shared/base/yaml.ts';
import { titleOf } from '../../shared/model/flux.ts';
import { withMaskedValues } from '../../shared/parts/flux/secrets.ts';
import { unitsOf } from '../../shared/parts/flux/wanted.ts';
import { MASK } from '../../shared/spec/access-values.ts';
import type { Spec } from '../../shared/spec/schema.ts';
import { connect } from '../connect.ts';
import { checkSpecFile } from '../spec/parse-file.ts';
import { resolveSpecFile } from '../spec/spec-file.ts';
import { formatProblems, print, printJson, tell } from '../terminal/output.ts';
import {
  formatConfiguration,
  formatConfigurations,
  formatExtension,
  formatExtensions,
} from './format-flux.ts';

interface ReadOptions {
  json?: boolean;
}

function show<Value>(value: Value, format: (value: Value) => string, { json }: ReadOptions): void {
  if (json) printJson(value);
  else print(format(value));
}

export async function flux(cluster: string, name: string | undefined, options: ReadOptions): Promise<void> {
  const client = (await connect()).flux;
  if (name) show(await client.configuration(cluster, name), formatConfiguration, options);
  else show(await client.configurations(cluster), formatConfigurations, options);
}

export async function extensions(
  cluster: string,
  name: string | undefined,
  options: ReadOptions,
): Promise<void> {
  const client = (await connect()).flux;
  if (name) show(await client.extension(cluster, name), formatExtension, options);
  else show(await client.extensions(cluster), formatExtensions, options);
}

function omissionsFrom(spec: Spec): string[] {
  return [
    ...unitsOf(spec)
      .filter((unit) => unit.deployKeySecret)
      .map((unit) => `${titleOf(unit)}: the deploy key is left out, since 'keelson up' generates it.`),
    ...Object.entries(spec.extensions ?? {})
      .filter(([, { values }]) => values === MASK)
      .map(
        ([name]) =>
          `extensions/${name}: "values" is left out, since only --show-secrets resolves a reference.`,
      ),
  ];
}

export async function renderFlux(
  options: ReadOptions & { file: string; showSecrets?: boolean },
): Promise<void> {
  const { file, showSecrets } = options;
  const { ok, problems, spec } = await (showSecrets ? resolveSpecFile(file) : checkSpecFile(file));
  for (const line of formatProblems(file, problems)) tell(line);
  if (!ok || !spec) throw new Error(`${file} is not valid.`);

  const all = unitsOf(spec).flatMap((unit) => unit.objects);
  if (all.length === 0) throw new Error(`${file} has no configuration under "flux", and no extension.`);
  const distinct = [...new Map(all.map((object) => [nameOf(object), object])).values()];
  for (const omission of omissionsFrom(spec)) tell(omission);
  show(
    showSecrets ? distinct : distinct.map(withMaskedValues),
    (objects) => objects.map(yaml).join('---\n').trimEnd(),
    options,
  );
}
