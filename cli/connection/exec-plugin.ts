// Runs a credential plugin, by the protocol of client.authentication.k8s.io.

import { spawnSync } from 'node:child_process';
import { dirname } from 'node:path';
import { isatty } from 'node:tty';
import { z } from 'zod';
import { attempt } from '../../shared/base/attempt.ts';
import type { ConnectionSpec } from '../../shared/spec/blocks/agent.ts';
import { type Field, FieldError } from './field-error.ts';
import { locate } from './files.ts';
import type { Selection } from './kubeconfig.ts';
import type { Credentials } from './overlay.ts';

const API_VERSIONS = ['client.authentication.k8s.io/v1', 'client.authentication.k8s.io/v1beta1'];
const CLUSTER_EXTENSION = 'client.authentication.k8s.io/exec';
/** Long enough to sign in through a browser. */
const TIMEOUT_MS = 300_000;

export interface Plugin {
  /** The field that led to it, and the folder of the file that defines it. */
  field: Field;
  directory: string;
  apiVersion: string;
  command: string;
  args: string[];
  env: Record<string, string>;
  installHint?: string;
  interactiveMode?: string;
  clusterInfo?: object;
}

const text = z
  .string()
  .nullish()
  .transform((value) => value || undefined);
const outputSchema = z.object({
  apiVersion: z.string(),
  kind: z.literal('ExecCredential'),
  status: z.object({ token: text, clientCertificateData: text, clientKeyData: text }),
});

function clusterInfoOf(endpoint: ConnectionSpec, { cluster }: Selection): object {
  const authority = endpoint.cluster_ca_certificate;
  return {
    server: endpoint.host,
    'tls-server-name': endpoint.tls_server_name,
    'insecure-skip-tls-verify': endpoint.insecure,
    'certificate-authority-data': authority && Buffer.from(authority).toString('base64'),
    'proxy-url': endpoint.proxy_url,
    config: cluster?.extensions.find(({ name }) => name === CLUSTER_EXTENSION)?.extension,
  };
}

export function pluginOfSpec(
  { api_version, ...exec }: NonNullable<ConnectionSpec['exec']>,
  directory: string,
): Plugin {
  return { ...exec, apiVersion: api_version, field: 'exec', directory };
}

export function pluginOfKubeconfig(selection: Selection, endpoint: ConnectionSpec): Plugin | undefined {
  const { user } = selection;
  if (!user?.exec) return undefined;
  const { env, provideClusterInfo, ...exec } = user.exec;
  return {
    ...exec,
    field: user.field,
    directory: dirname(user.file),
    env: Object.fromEntries(env.map(({ name, value }) => [name, value])),
    clusterInfo: provideClusterInfo ? clusterInfoOf(endpoint, selection) : undefined,
  };
}

function errorOf({ field, command }: Plugin, complaint: string): FieldError {
  return new FieldError(field, `The exec plugin "${command}" ${complaint}`);
}

function outputOf(plugin: Plugin, env: NodeJS.ProcessEnv, timeoutMs: number): string {
  const { apiVersion, command, interactiveMode, clusterInfo } = plugin;
  const interactive = interactiveMode !== 'Never' && isatty(0);
  if (interactiveMode === 'Always' && !interactive)
    throw errorOf(plugin, 'needs a terminal, and there is none.');
  if ([command, ...plugin.args, ...Object.entries(plugin.env).flat()].some((each) => each.includes('\0'))) {
    throw errorOf(plugin, 'has a NUL character in its arguments or variables.');
  }

  const request = { apiVersion, kind: 'ExecCredential', spec: { interactive, cluster: clusterInfo } };
  // A bare name is looked up in PATH.
  const file = /[/\\]/.test(command) ? locate(command, plugin.directory, env.HOME) : command;
  const { error, status, signal, stdout } = spawnSync(file, plugin.args, {
    env: { ...env, ...plugin.env, KUBERNETES_EXEC_INFO: JSON.stringify(request) },
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
    encoding: 'utf8',
    timeout: timeoutMs,
    killSignal: 'SIGKILL',
  });
  const code = (error as NodeJS.ErrnoException | undefined)?.code;
  if (code === 'ENOENT') {
    throw errorOf(plugin, `was not found. ${plugin.installHint?.trim() ?? 'Install it, or give its path.'}`);
  }
  if (code === 'ETIMEDOUT')
    throw errorOf(plugin, `did not finish in ${timeoutMs / 1000} s, and was stopped.`);
  if (code === 'ENOBUFS') throw errorOf(plugin, 'printed more than the limit of 1 MiB.');
  if (error) throw errorOf(plugin, `could not be run: ${code}.`);
  if (status !== 0) throw errorOf(plugin, `failed with ${signal ?? `exit code ${status}`}.`);
  return stdout;
}

function parseOutput(output: string): z.output<typeof outputSchema> | undefined {
  return attempt(() => outputSchema.parse(JSON.parse(output)));
}

export function runPlugin(plugin: Plugin, env: NodeJS.ProcessEnv, timeoutMs = TIMEOUT_MS): Credentials {
  if (plugin.command === '') throw new FieldError(plugin.field, 'The exec plugin has no command.');
  if (!API_VERSIONS.includes(plugin.apiVersion)) {
    throw errorOf(plugin, `must have the API version ${API_VERSIONS.join(' or ')}.`);
  }
  const output = parseOutput(outputOf(plugin, env, timeoutMs));
  if (!output) throw errorOf(plugin, 'did not print an ExecCredential with a status, as JSON.');
  if (output.apiVersion !== plugin.apiVersion) {
    throw errorOf(plugin, `answered in another API version than ${plugin.apiVersion}.`);
  }
  const { token, clientCertificateData, clientKeyData } = output.status;
  if (!token && !clientCertificateData)
    throw errorOf(plugin, 'gave neither a token nor a client certificate.');
  return { token, client_certificate: clientCertificateData, client_key: clientKeyData };
}
