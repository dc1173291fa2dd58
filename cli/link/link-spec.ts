// The flags of `keelson link` are a short way to write a spec, and meet the same checks.
import type { Spec } from '../../shared/spec/schema.ts';
import { loadSpecText } from '../spec/spec-file.ts';
import { tell } from '../terminal/output.ts';

type Single =
  | 'context'
  | 'cluster'
  | 'user'
  | 'host'
  | 'certificateAuthority'
  | 'tlsServerName'
  | 'proxyUrl'
  | 'site'
  | 'tokenFile'
  | 'username'
  | 'passwordFile'
  | 'clientCertificate'
  | 'clientKey'
  | 'execCommand'
  | 'execApiVersion'
  | 'endpoint'
  | 'listen'
  | 'image'
  | 'heartbeatInterval'
  | 'timeout';

export type LinkFlags = Partial<
  Record<Single, string> &
    Record<'kubeconfig' | 'execArg' | 'execEnv' | 'label' | 'agentEnv', string[]> &
    Record<'insecure' | 'external' | 'agent', boolean>
>;

/** For messages. The first whose path matches is taken. */
const FLAGS: [path: string, flag: string][] = [
  ['cluster_name', 'the name'],
  ['site', '--site'],
  ['connection.config_path', '--kubeconfig'],
  ['connection.config_context_auth_info', '--user'],
  ['connection.config_context_cluster', '--cluster'],
  ['connection.config_context', '--context'],
  ['connection.cluster_ca_certificate', '--certificate-authority'],
  ['connection.token', '--token-file'],
  ['connection.password', '--password-file'],
  ['connection.exec.args', '--exec-arg'],
  ['connection.exec.env', '--exec-env'],
  ['connection.exec.api_version', '--exec-api-version'],
  ['connection.exec', '--exec-command'],
  ['agent.enabled', '--no-agent'],
  ['agent.externally_managed', '--external'],
  ['agent.labels', '--label'],
  ['agent.agent_env', '--agent-env'],
];

function flagOf(path: string): string {
  const field = path.split('.')[1]?.replaceAll('_', '-');
  return FLAGS.find(([prefix]) => path.startsWith(prefix))?.[1] ?? (field ? `--${field}` : path);
}

function pairOf(text: string): [name: string, value: string] {
  const [name = '', ...rest] = text.split('=');
  return [name, rest.join('=')];
}

function variables(flag: string, entries: string[] | undefined): Record<string, string> | undefined {
  if (entries?.some((entry) => !entry.includes('='))) throw new Error(`${flag}: write it as NAME=VALUE.`);
  return entries && Object.fromEntries(entries.map(pairOf));
}

function fileAt(path: string | undefined): { file: string } | undefined {
  return path === undefined ? undefined : { file: path };
}

function connectionOf(flags: LinkFlags): object {
  const { kubeconfig = [], execCommand, execArg, execEnv, execApiVersion } = flags;
  const exec = {
    api_version: execApiVersion ?? 'client.authentication.k8s.io/v1',
    command: execCommand,
    args: execArg,
    env: variables('--exec-env', execEnv),
  };
  return {
    ...(kubeconfig.length > 1 ? { config_paths: kubeconfig } : { config_path: kubeconfig[0] }),
    config_context: flags.context,
    config_context_cluster: flags.cluster,
    config_context_auth_info: flags.user,
    host: flags.host,
    cluster_ca_certificate: fileAt(flags.certificateAuthority),
    tls_server_name: flags.tlsServerName,
    insecure: flags.insecure,
    proxy_url: flags.proxyUrl,
    token: fileAt(flags.tokenFile),
    username: flags.username,
    password: fileAt(flags.passwordFile),
    client_certificate: fileAt(flags.clientCertificate),
    client_key: fileAt(flags.clientKey),
    exec: (execCommand ?? execArg ?? execEnv ?? execApiVersion) && exec,
  };
}

export async function specOfFlags(name: string, flags: LinkFlags): Promise<Spec> {
  const connection = connectionOf(flags);
  if (flags.external && Object.values(connection).some((value) => value !== undefined))
    throw new Error('--external: Keelson never dials such a cluster, so leave out the connection flags.');
  const agent = {
    enabled: flags.agent,
    externally_managed: flags.external,
    labels: flags.label?.map(pairOf).map(([label, value]) => ({ label, value })),
    endpoint: flags.endpoint,
    listen: flags.listen,
    image: flags.image,
    agent_env: variables('--agent-env', flags.agentEnv),
    heartbeat_interval: flags.heartbeatInterval,
    timeout: flags.timeout,
  };
  const document = { cluster_name: name, site: flags.site, agent, ...(!flags.external && { connection }) };
  const { ok, spec, problems } = await loadSpecText(JSON.stringify(document), process.cwd());
  for (const { severity, path, message } of problems) tell(`${severity}: ${flagOf(path)}: ${message}`);
  if (!ok || !spec) throw new Error('Nothing was changed.');
  return spec;
}
