import { Token } from 'aws-cdk-lib';
import { MASK } from '../../shared/spec/access-values.ts';
import { error, type Finding } from '../../shared/spec/problem.ts';
import { mapSecrets } from '../../shared/spec/secrets.ts';
import { parseResolvedSpec } from '../../shared/validate/resolved.ts';
import { refuseOneOffs } from './declared-spec.ts';

const IN_A_TEMPLATE = 'A secret must not enter a template. Give {secrets_manager: NAME} or {ssm: NAME}.';

/** What is known only at deployment gives way to a stand-in, so that all else can be checked now. */
function withStandIns(spec: object): { document: unknown; standsIn: string[] } {
  const standsIn: string[] = [];
  const walk = (value: unknown, path: string): unknown => {
    if (Token.isUnresolved(value)) {
      standsIn.push(path);
      if (/\.(secrets_manager|ssm)$/.test(path)) return 'unknown';
      return /address$/.test(path)
        ? `198.18.${standsIn.length >> 8}.${standsIn.length & 255}`
        : `unknown-${standsIn.length}`;
    }
    if (Array.isArray(value)) return value.map((item, index) => walk(item, `${path}[${index}]`));
    if (typeof value !== 'object' || value === null) return value;
    const entries = Object.entries(value).map(([key, item]) => [
      key,
      walk(item, path ? `${path}.${key}` : key),
    ]);
    return Object.fromEntries(entries);
  };
  return { document: walk(spec, ''), standsIn };
}

/** The errors that synthesis can find. A secret is one even if it is a token, which would put it in an event. */
export function problemsAtSynthesis(name: string, given: object): string[] {
  refuseOneOffs(given);
  const { document, standsIn } = withStandIns(given);
  const { spec, problems, secretPaths } = parseResolvedSpec(document, () => MASK);
  const secrets = new Set(secretPaths);
  if (spec)
    mapSecrets(spec, (text, path) => {
      if (text !== MASK) secrets.add(path);
      return text;
    });
  const isUnknown = ({ path }: Finding): boolean =>
    standsIn.some((each) => path === each || path.startsWith(`${each}.`) || path.startsWith(`${each}[`));
  const errors = [
    ...[...secrets].map((path) => error(path, IN_A_TEMPLATE)),
    ...problems.filter(
      (problem) => problem.severity === 'error' && !isUnknown(problem) && !secrets.has(problem.path),
    ),
    ...((spec?.cluster_name ?? name) === name || standsIn.includes('cluster_name')
      ? []
      : [error('cluster_name', `It must be "${name}", or be left out.`)]),
  ];
  return errors.map(({ path, message }) => `${path}: ${message}`);
}
