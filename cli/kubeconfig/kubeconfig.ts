import { lstatSync, readFileSync } from 'node:fs';
import { z } from 'zod';
import { readYamlDocument } from '../../shared/base/nesting.ts';
import {
  describeRole,
  type KeylessKubeconfig,
  type Kubeconfig,
  type KubeconfigType,
  kubeconfigTypeSchema,
} from '../../shared/contract/kubeconfig.ts';
import { suppliedKubeconfig } from '../../shared/kube/supplied-kubeconfig.ts';
import { connect } from '../connect.ts';
import { choiceOf } from '../program/values.ts';
import { print, printJson, tell } from '../terminal/output.ts';
import { writePrivately } from '../terminal/private-file.ts';
import { readInput } from '../terminal/read-input.ts';
import { renewalOf, withExecLogin } from './exec.ts';
import { issueBound, type Narrowing, wishOf } from './issue.ts';
import { withLiveServer } from './live-server.ts';
import { kubectlConfigPath, mergeKubeconfig, requireMergeable } from './merge-kubeconfig.ts';

/** Only an earlier kubeconfig for the same cluster is replaced: `~/.kube/config` may hold the only copy of others. */
function isReplaceable(path: string, cluster: string): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return true;
  if (!stats.isFile()) return false;
  const ours = z.object({ clusters: z.tuple([z.object({ name: z.literal(cluster) })]) });
  return stats.size === 0 || ours.safeParse(readYamlDocument(readFileSync(path, 'utf8')).toJS()).success;
}

interface KubeconfigOptions extends Narrowing {
  type?: string;
  node?: string;
  exec?: boolean;
  oidc?: boolean;
  server?: string;
  output?: string;
  merge?: boolean;
  json?: boolean;
  ca?: string;
  cert?: string;
  key?: string;
}

/** For each way to get a kubeconfig but the usual one, the options that it has no use for. */
const EXCLUDED = {
  oidc: ['exec', 'type', 'node', 'role', 'namespace', 'ttl', 'ca', 'cert', 'key'],
  exec: ['type', 'node', 'ca', 'cert', 'key'],
  cert: ['role', 'namespace'],
} satisfies Record<string, (keyof KubeconfigOptions)[]>;

function refuseUnused(options: KubeconfigOptions): void {
  for (const [way, others] of Object.entries(EXCLUDED)) {
    const other = way in options && others.find((name) => name in options);
    if (other) throw new Error(`--${other} has no effect with --${way}. Leave one out.`);
  }
}

function typeOf({ type }: KubeconfigOptions): KubeconfigType | undefined {
  return type === undefined ? undefined : choiceOf('--type', type, kubeconfigTypeSchema.options);
}

async function issue(name: string, options: KubeconfigOptions): Promise<Kubeconfig> {
  const { server, node, exec } = options;
  const wish = exec ? renewalOf(options) : wishOf(options);
  const request = { ...wish, type: typeOf(options), nodeName: node, server };
  if ((request.type === 'worker') !== (node !== undefined))
    throw new Error('--type worker needs --node, and no other type takes it.');
  const client = await connect({ dials: Boolean(request.role ?? request.namespaces) });
  const issued = await withLiveServer(await issueBound(client, name, request));
  return exec ? withExecLogin(issued, name, options) : issued;
}

async function signingIn(name: string, { server }: KubeconfigOptions): Promise<KeylessKubeconfig> {
  return withLiveServer(await (await connect()).oidcKubeconfig(name, { server }));
}

function describe(issued: Kubeconfig | KeylessKubeconfig, { exec }: KubeconfigOptions): string {
  if (!('user' in issued)) return "It holds no secret, and needs kubectl's plugin oidc-login (kubelogin)";
  const { user, role, namespaces, expiresAt } = issued;
  const narrowed = role && (role !== 'admin' || namespaces) ? ` as ${describeRole(role, namespaces)}` : '';
  return `Issued to ${user}${narrowed}, ${exec ? 'and renewed for as long as Keelson allows it' : `valid until ${expiresAt}`}`;
}

function renderOffline(cluster: string, options: KubeconfigOptions): Kubeconfig {
  const { ca, cert, key, ttl, server, node } = options;
  if (!ca || !cert || !key) throw new Error('--ca, --cert and --key go together. Give all three.');
  if (ttl) throw new Error('--ttl cannot change a certificate that exists already. Leave it out.');
  const files = { ca: readInput(ca), certificate: readInput(cert), key: readInput(key) };
  return suppliedKubeconfig({ cluster, server, type: typeOf(options), nodeName: node, ...files });
}

export async function kubeconfig(name: string, options: KubeconfigOptions): Promise<void> {
  refuseUnused(options);
  const { merge, json, output = merge ? kubectlConfigPath() : undefined } = options;
  if (output && merge) requireMergeable(output);
  else if (output && !isReplaceable(output, name)) {
    throw new Error(
      `${output} exists, and is not a kubeconfig for ${name} alone. Name another file, or add --merge.`,
    );
  }
  const isOffline = (options.ca ?? options.cert ?? options.key) !== undefined;
  const issued = isOffline
    ? renderOffline(name, options)
    : await (options.oidc ? signingIn : issue)(name, options);
  if (output) await (merge ? mergeKubeconfig : writePrivately)(output, issued.kubeconfig);
  if (json) printJson(issued);
  else if (!output) print(issued.kubeconfig.trimEnd());
  tell(`${describe(issued, options)}${output ? `: ${output}` : '.'}`);
  if (merge)
    tell(`Select it with 'kubectl config use-context ${issued.config?.['current-context'] ?? name}'.`);
}
