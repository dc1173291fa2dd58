import { type ConnectionSpec, connectionSchema } from '../../shared/spec/blocks/agent.ts';
import { error, type Finding, warning } from '../../shared/spec/problem.ts';
import { checkResolvedConnection } from '../../shared/validate/checks/connection.ts';
import { pluginOfKubeconfig, pluginOfSpec, runPlugin } from './exec-plugin.ts';
import { type Field, FieldError, type Warn } from './field-error.ts';
import { locate } from './files.ts';
import { type Selection, selectFromKubeconfigs } from './kubeconfig.ts';
import { credentialsOf, endpointOf, hasCredentials } from './overlay.ts';
import { type Origins, withVariables } from './variables.ts';

const CONTEXT_OPTIONS = ['config_context', 'config_context_auth_info', 'config_context_cluster'] as const;

interface Resolution {
  connection: ConnectionSpec;
  findings: Finding[];
}

interface Inputs {
  given: ConnectionSpec;
  origins: Origins;
  directory: string;
  env: NodeJS.ProcessEnv;
  warn: Warn;
}

function select({ given, origins, directory, env, warn }: Inputs): Selection {
  const field = given.config_path ? 'config_path' : 'config_paths';
  const paths = given.config_path ? [given.config_path] : (given.config_paths ?? []);
  if (given.config_path && given.config_paths && !origins.config_paths) {
    warn('config_paths', `Has no effect, since ${origins.config_path ?? 'config_path'} is set.`);
  }
  if (paths.length === 0) {
    for (const option of CONTEXT_OPTIONS.filter((each) => given[each])) {
      warn(option, 'Has no effect without config_path or config_paths.');
    }
    return {};
  }
  // A path in a variable was typed in a shell, with no thought of where the spec is.
  const base = origins[field] ? process.cwd() : directory;
  const sources = paths.map((path) => ({ field, file: locate(path, base, env.HOME) }) as const);
  return selectFromKubeconfigs(sources, given, warn);
}

/** Values from variables, files and plugins have not met the spec's schema yet. */
function checked(values: ConnectionSpec): Resolution {
  const connection = Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined));
  const { data, error: invalid } = connectionSchema.safeParse(connection);
  if (data) return { connection: data, findings: checkResolvedConnection(data) };
  return {
    connection,
    findings: invalid.issues.map(({ path, message }) => error(`connection.${path.join('.')}`, message)),
  };
}

function resolve(inputs: Inputs): Resolution {
  const { given, origins, directory, env, warn } = inputs;
  const selection = select(inputs);
  const endpoint = endpointOf(given, selection, warn);
  const credentials = credentialsOf(given, selection, warn);
  const noteOrigin = (values: ConnectionSpec, origin: string | undefined): void => {
    for (const field of Object.keys(values) as Field[]) {
      if (values[field] !== undefined && given[field] === undefined) origins[field] = origin;
    }
  };
  noteOrigin(endpoint, selection.cluster?.file);
  noteOrigin(credentials, selection.user?.file);

  const withoutPlugin = checked({ ...endpoint, ...credentials });
  if (hasCredentials(credentials)) {
    if (given.exec) warn('exec', 'Is not run, since the spec or a KUBE_ variable gives a credential.');
    return withoutPlugin;
  }
  const plugin = given.exec ? pluginOfSpec(given.exec, directory) : pluginOfKubeconfig(selection, endpoint);
  // Nobody should be asked to sign in for a connection that is refused anyway.
  if (!plugin || withoutPlugin.findings.some(({ severity }) => severity === 'error')) return withoutPlugin;
  const issued = runPlugin(plugin, env);
  noteOrigin(issued, 'the exec plugin');
  return checked({ ...endpoint, ...issued });
}

/** Gives a connection that names no file and no command. Relative paths are from `directory`. */
export function resolveConnection(
  connection: ConnectionSpec,
  directory: string,
  env: NodeJS.ProcessEnv = process.env,
): Resolution {
  const { given, origins } = withVariables(connection, env);
  const findings: Finding[] = [];
  const warn: Warn = (field, message) => findings.push(warning(`connection.${field}`, message));
  let resolved: ConnectionSpec = {};
  try {
    const resolution = resolve({ given, origins, directory, env, warn });
    resolved = resolution.connection;
    findings.push(...resolution.findings);
  } catch (cause) {
    if (!(cause instanceof FieldError)) throw cause;
    findings.push(error(`connection.${cause.field}`, cause.message));
  }
  const withOrigin = (finding: Finding): Finding => {
    const origin = origins[finding.path.replace('connection.', '') as Field];
    return origin ? { ...finding, message: `${finding.message} The value is from ${origin}.` } : finding;
  };
  return { connection: resolved, findings: findings.map(withOrigin) };
}
