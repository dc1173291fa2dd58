// Loads kubeconfig files, and chooses a cluster and a user from them.
import { statSync } from 'node:fs';
import { LineCounter } from 'yaml';
import { isTooDeep, NESTED_TOO_DEEPLY, readYamlDocument } from '../../shared/base/nesting.ts';
import type { ConnectionSpec } from '../../shared/spec/blocks/agent.ts';
import { type Field, FieldError, type Warn } from './field-error.ts';
import { readNamedFile } from './files.ts';
import { type Cluster, type Kubeconfig, kubeconfigSchema, type User } from './kubeconfig-schema.ts';

const MAX_KUBECONFIG_MIB = 16;
const MAX_NAMES_SHOWN = 10;

/** The file that defines an entry, and the field that named the file. */
export interface Source {
  file: string;
  field: 'config_path' | 'config_paths';
}

export interface Selection {
  cluster?: Cluster & Source;
  user?: User & Source;
}

// Neither library's message is repeated, since it may quote a credential.
function read({ file, field }: Source): unknown {
  const lineCounter = new LineCounter();
  let complaint = 'is not valid YAML';
  try {
    const document = readYamlDocument(readNamedFile(file, '.', MAX_KUBECONFIG_MIB), {
      merge: true,
      logLevel: 'error',
      lineCounter,
    });
    const [failure] = document.errors;
    if (!failure) return document.toJS();
    if (isTooDeep(document)) complaint = `is ${NESTED_TOO_DEEPLY}`;
    complaint += ` at line ${lineCounter.linePos(failure.pos[0]).line}`;
  } catch (cause) {
    if ((cause as Error).cause) throw new FieldError(field, (cause as Error).message);
  }
  throw new FieldError(field, `${file} ${complaint}.`);
}

function load({ file, field }: Source): Kubeconfig {
  const { data, error } = kubeconfigSchema.safeParse(read({ file, field }));
  if (data) return data;
  const where = error.issues[0]?.path.join('.') || 'the top level';
  throw new FieldError(field, `${file} is not a kubeconfig: check ${where}.`);
}

function isMissingOrEmpty(file: string): boolean {
  try {
    return statSync(file).size === 0;
  } catch (cause) {
    return (cause as NodeJS.ErrnoException).code === 'ENOENT';
  }
}

/** As with kubectl, a list may name files that only some machines have. */
function present(sources: Source[], warn: Warn): Source[] {
  const absent = sources.filter(({ file }) => isMissingOrEmpty(file));
  if (absent.length === sources.length) return sources;
  for (const { file, field } of absent) warn(field, `${file} is missing or empty, and was skipped.`);
  return sources.filter((source) => !absent.includes(source));
}

/** The earliest definition of a name wins, whole. */
function named<Entry extends { name: string }>(
  entries: Entry[],
  what: string,
  name: string,
  field: Field,
): Entry {
  const found = entries.find((entry) => entry.name === name);
  if (found) return found;
  const names = [...new Set(entries.map((entry) => entry.name))];
  const shown = names.slice(0, MAX_NAMES_SHOWN).join(', ') + (names.length > MAX_NAMES_SHOWN ? ', …' : '');
  throw new FieldError(field, `The kubeconfig has no ${what} "${name}". It has ${shown || 'none'}.`);
}

export function selectFromKubeconfigs(sources: Source[], given: ConnectionSpec, warn: Warn): Selection {
  const configs = present(sources, warn).map((source) => ({ source, ...load(source) }));
  const blame = (option: Field): Field => (given[option] ? option : (sources[0]?.field ?? option));

  const contextName =
    given.config_context ?? configs.map((config) => config['current-context']).find(Boolean);
  const contexts = configs.flatMap((config) => config.contexts);
  const context = contextName
    ? named(contexts, 'context', contextName, blame('config_context')).context
    : undefined;

  const selection: Selection = {};
  const clusterName = given.config_context_cluster ?? context?.cluster;
  if (clusterName) {
    const clusters = configs.flatMap(({ clusters, source }) => clusters.map((each) => ({ ...each, source })));
    const { cluster, source } = named(clusters, 'cluster', clusterName, blame('config_context_cluster'));
    selection.cluster = { ...cluster, ...source };
  } else if (!given.host) {
    throw new FieldError(
      'config_context',
      'The kubeconfig has no current context with a cluster. Name a context here.',
    );
  }
  const userName = given.config_context_auth_info ?? context?.user;
  if (userName) {
    const users = configs.flatMap(({ users, source }) => users.map((each) => ({ ...each, source })));
    const { user, source } = named(users, 'user', userName, blame('config_context_auth_info'));
    if (user) selection.user = { ...user, ...source };
  }
  return selection;
}
