import { checkAddons } from '../parts/addons/check-spec.ts';
import { checkLink } from '../parts/agent/check-spec.ts';
import { checkFlux } from '../parts/flux/checks/spec.ts';
import { checkKubeVip } from '../parts/kube-vip/check-spec.ts';
import { withoutAliases } from '../spec/aliases.ts';
import { readDocument } from '../spec/document.ts';
import { type BaseReader, withBases } from '../spec/extends.ts';
import { FieldReader } from '../spec/field-reader.ts';
import { withGroups, withoutEchoes } from '../spec/node-groups.ts';
import { error, type Finding, type Problem, placeOf } from '../spec/problem.ts';
import type { ReferenceResolver } from '../spec/references.ts';
import { completeSpec, namesCluster, type Spec, type SpecFields } from '../spec/schema.ts';
import { inlineFieldsOf } from '../spec/secrets.ts';
import type { UnknownKey } from '../spec/unknown-keys.ts';
import { checkApiServer } from './checks/api-server.ts';
import { checkBackups } from './checks/backup.ts';
import { checkCloud } from './checks/cloud.ts';
import { checkFleet } from './checks/fleet.ts';
import { checkGates } from './checks/gates.ts';
import { checkNetworks } from './checks/networks.ts';
import { checkNodes } from './checks/nodes.ts';
import { checkReconcile, checkRenewal } from './checks/reconcile.ts';
import { checkSettings } from './checks/settings.ts';
import { checkFlags, type UnsetVersion } from './flags/check.ts';

export type { Problem } from '../spec/problem.ts';

export interface ParseResult {
  ok: boolean;
  /** In the order of their lines, the spec's own first. */
  problems: Problem[];
  /** Present whenever the nodes, or what stands in for them, could be read. Fit to act on only when `ok`. */
  spec?: Spec;
}

/** And where the document's secrets are. */
export type ParsedSpec = ParseResult & Pick<FieldReader, 'storedSecrets' | 'secretPaths'>;

export interface ParseOptions {
  /** Without it, a reference is accepted and its field holds the mask. */
  resolveReference?: ReferenceResolver;
  /** Without it, `extends` is refused. */
  readBase?: BaseReader;
  /** By default, flags are held to the version of a new cluster. */
  unsetVersion?: UnsetVersion;
  /** Its references were resolved by the sender, who alone knows its `inline_fields`. */
  isRequest?: boolean;
  onUnknownKey?: (key: UnknownKey) => void;
  /** Fills in fields from elsewhere, before the defaults and the checks. */
  prepare?: (fields: SpecFields) => Finding[];
  /** A last stage, whose findings get their lines like any others. It may change the spec that it is given. */
  finish?: (
    spec: Spec,
    wasRejected: (path: string) => boolean,
    storedSecrets: ParsedSpec['storedSecrets'],
  ) => Iterable<Finding>;
}

function resultOf(problems: Problem[], spec?: Spec): ParseResult {
  return {
    ok: problems.every((problem) => problem.severity !== 'error'),
    problems: problems
      .map(({ severity, path, message, ...place }) => ({ severity, path, ...placeOf(place), message }))
      .sort((a, b) => (a.file ?? '').localeCompare(b.file ?? '') || a.line - b.line),
    ...(spec && { spec }),
  };
}

function* noteInlineFields(spec: Spec, reader: FieldReader): Generator<Finding> {
  for (const field of ['inline_fields', 'secret_fields'] as const)
    if (spec[field]) yield error(field, 'Only a request to the API has this. Remove it.');
  if (reader.concealedPaths.length > 0) spec.secret_fields = reader.concealedPaths.toSorted();
  const paths = inlineFieldsOf(spec, (path) => reader.isReference(path));
  if (paths.length > 0) spec.inline_fields = paths;
}

export function parseSpecAndSecrets(text: string, options: ParseOptions): ParsedSpec {
  const { root, problems } = readDocument(text);
  const reader = new FieldReader(options.resolveReference);
  const { storedSecrets, secretPaths } = reader;
  const found = (result: ParseResult): ParsedSpec => ({ ...result, storedSecrets, secretPaths });
  const whole = root && withBases(withoutAliases(root, problems), problems, options.readBase);
  if (!whole) return found(resultOf(problems));

  const { node_groups: groups, ...fields } = reader.readFields(withGroups(whole, problems));
  for (const key of reader.unknownKeys) options.onUnknownKey?.(key);
  const prepared = options.prepare?.(fields) ?? [];
  const spec = completeSpec(fields);
  const wasRejected = (path: string): boolean => reader.wasRejected(path);
  // Whatever the sender says, these are never shown.
  if (spec.inline_fields) spec.inline_fields = spec.inline_fields.filter((path) => !storedSecrets.has(path));
  const hasCluster =
    spec.nodes.some((node) => node.address !== '') ||
    (spec.nodes.length === 0 && (namesCluster(fields) || fields.fleet !== undefined));

  const findings = [
    ...prepared,
    ...(options.isRequest ? [] : noteInlineFields(spec, reader)),
    ...checkNodes(spec, wasRejected),
    ...checkNetworks(spec, fields, wasRejected),
    ...checkFlags(spec, wasRejected('kubernetes_version') ? undefined : (options.unsetVersion ?? 'default')),
    ...checkSettings(spec, fields, wasRejected),
    ...(fields.fleet ? checkFleet(fields, wasRejected) : checkLink(fields, wasRejected)),
    ...checkApiServer(spec, wasRejected),
    ...checkAddons(spec, wasRejected),
    ...checkCloud(spec),
    ...checkReconcile(spec, wasRejected),
    ...checkRenewal(spec),
    ...checkGates(spec, wasRejected),
    ...checkBackups(spec, wasRejected),
    ...checkKubeVip(spec, wasRejected),
    ...checkFlux(spec, wasRejected),
    ...((hasCluster && options.finish?.(spec, wasRejected, storedSecrets)) || []),
  ].map((finding) => ({ ...finding, ...reader.placeOf(finding.path) }));
  const all = [...problems, ...reader.problems, ...findings];
  return found(resultOf(groups ? withoutEchoes(all) : all, hasCluster ? spec : undefined));
}

/** Reads a cluster.yml, as YAML or JSON, and reports all its problems. Touches no file or variable. */
export function parseSpec(text: string, options: ParseOptions = {}): ParseResult {
  const { storedSecrets, secretPaths, ...result } = parseSpecAndSecrets(text, options);
  return result;
}
