import { z } from 'zod';
import { MASK } from './access-values.ts';
import { kindOfInclude } from './blocks/addons.ts';
import { hasMark, unwrap } from './marks.ts';
import { childPath, userKeyPath } from './problem.ts';
import { type Redact, redactorOfValues } from './redaction.ts';
import { fieldsSchema, type NodeSpec, type Spec } from './schema.ts';

const SECRET_NAME =
  /secret|passw|passphrase|token|credential|(^|[-_]|api|access|private)(key|pass|pwd|auth)$/i;
const URL_PASSWORD = /:\/\/[^\s/@:]*:([^\s/]+)@/;

/** `token-auth-file` names a secret without being one, and redacting `true` would ruin every message. */
function looksSecret(name: string, value: string): boolean {
  if (URL_PASSWORD.test(value)) return true;
  return (
    SECRET_NAME.test(name) &&
    !/[-_](file|path|dir|ttl|expiration)$/i.test(name) &&
    !/^(true|false|)$/.test(value)
  );
}

type Replace = (text: string, path: string) => string;

/** A copy of the spec, with each text whose schema has the mark replaced. */
export function mapMarked(spec: Spec, mark: 'secret' | 'referable', replace: Replace): Spec {
  const walk = (schema: z.ZodType, value: unknown, path: string): unknown => {
    const inner = unwrap(schema);
    if (typeof value === 'string') return hasMark(inner, mark) ? replace(value, path) : value;
    if (Array.isArray(value) && inner instanceof z.ZodArray) {
      return value.map((item, index) => walk(inner.element as z.ZodType, item, `${path}[${index}]`));
    }
    if (!value || !(inner instanceof z.ZodObject || inner instanceof z.ZodRecord)) return value;
    const entries = Object.entries(value).map(([key, item]) =>
      inner instanceof z.ZodObject
        ? [key, walk(inner.shape[key] ?? z.unknown(), item, childPath(path, key))]
        : [key, walk(inner.valueType as z.ZodType, item, userKeyPath(path, key))],
    );
    return Object.fromEntries(entries);
  };
  return walk(fieldsSchema, spec, '') as Spec;
}

interface Marked {
  path: string;
  text: string;
}

function marked(spec: Spec, mark: 'secret' | 'referable'): Marked[] {
  const found: Marked[] = [];
  mapMarked(spec, mark, (text, path) => {
    found.push({ path, text });
    return text;
  });
  return found;
}

function replaceInProgram(
  { extra_env = [], extra_args = {}, extra_args_array = {} }: NonNullable<NodeSpec['kubelet']>,
  block: string,
  replace: Replace,
  concealed: string[] = [],
): void {
  const hide = (name: string, value: string, path: string): string =>
    looksSecret(name, value) || concealed.includes(path) ? replace(value, path) : value;
  for (const [index, entry] of extra_env.entries()) {
    const name = entry.slice(0, entry.indexOf('='));
    const value = entry.slice(name.length + 1);
    extra_env[index] = `${name}=${hide(name, value, `${block}.extra_env[${index}]`)}`;
  }
  for (const [name, value] of Object.entries(extra_args))
    extra_args[name] = hide(name, value, userKeyPath(`${block}.extra_args`, name));
  for (const [name, values] of Object.entries(extra_args_array)) {
    const path = userKeyPath(`${block}.extra_args_array`, name);
    for (const [index, value] of values.entries()) values[index] = hide(name, value, `${path}[${index}]`);
  }
}

/** A copy of the spec, with each secret replaced by what `replace` returns. */
export function mapSecrets(original: Spec, replace: Replace): Spec {
  const spec = mapMarked(original, 'secret', replace);

  const agentEnvironment = spec.agent?.agent_env ?? {};
  for (const [name, value] of Object.entries(agentEnvironment)) {
    if (looksSecret(name, value))
      agentEnvironment[name] = replace(value, userKeyPath('agent.agent_env', name));
  }
  for (const [service, settings] of Object.entries(spec.services))
    replaceInProgram(settings, `services.${service}`, replace, spec.secret_fields);
  for (const [index, { kubelet }] of spec.nodes.entries())
    if (kubelet) replaceInProgram(kubelet, `nodes[${index}].kubelet`, replace, spec.secret_fields);
  const includes = spec.addons_include ?? [];
  for (const [index, entry] of includes.entries()) {
    const path = `addons_include[${index}]`;
    // A URL's query may be a token.
    if (
      kindOfInclude(entry) === 'text' ||
      entry.includes('?') ||
      entry === MASK ||
      spec.secret_fields?.includes(path)
    )
      includes[index] = replace(entry, path);
  }
  return spec;
}

/**
 * The fields that take a reference and were given in the file instead. The server cannot tell, and hides all others:
 * those of lists, whose positions may shift, and those of a spec that says nothing, as an older one does.
 */
export function inlineFieldsOf(spec: Spec, isReference: (path: string) => boolean): string[] {
  const secret = new Set(marked(spec, 'secret').map(({ path }) => path));
  return marked(spec, 'referable')
    .map(({ path }) => path)
    .filter((path) => !secret.has(path) && !isReference(path) && !path.includes('['))
    .sort();
}

/** What came from a reference, or may have. */
export function referencedIn(spec: Spec): Marked[] {
  return marked(spec, 'referable').filter(({ path }) => !spec.inline_fields?.includes(path));
}

/** Hides secrets, whatever came from a reference, and all of `agent_env`. */
export function maskSecrets({ inline_fields: inline = [], ...spec }: Spec): Spec {
  const isShown = (path: string): boolean => inline.includes(path) && !path.startsWith('agent.agent_env.');
  const { secret_fields: _, ...masked } = mapSecrets(spec, () => MASK);
  return mapMarked(masked, 'referable', (text, path) => (isShown(path) ? text : MASK));
}

/** What to redact from messages. */
export function secretsOf(spec: Spec): string[] {
  const secrets = new Set<string>();
  mapSecrets(spec, (secret) => {
    secrets.add(secret).add(URL_PASSWORD.exec(secret)?.[1] ?? secret);
    return secret;
  });
  return [...secrets].filter((secret) => secret !== MASK);
}

/** Finding the secrets takes a walk over every node, so it is done once, and only when there is text to search. */
export function redactorOf(...specs: Spec[]): Redact {
  let redactor: Redact | undefined;
  return (text) => {
    if (text === '') return text;
    redactor ??= redactorOfValues(
      specs.flatMap(secretsOf),
      specs.flatMap(referencedIn).map((value) => value.text),
    );
    return redactor(text);
  };
}

export function redact(text: string, spec: Spec): string {
  return redactorOf(spec)(text);
}
