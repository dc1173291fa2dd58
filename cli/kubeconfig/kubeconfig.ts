import { lstatSync, readFileSync } from 'node:fs';
import { z } from 'zod';
import { secondsOf } from '../../shared/base/duration.ts';
import { readYamlDocument } from '../../shared/base/nesting.ts';
import {
  type Kubeconfig,
  type KubeconfigType,
  kubeconfigTypeSchema,
} from '../../shared/contract/kubeconfig.ts';
import { suppliedKubeconfig } from '../../shared/kube/supplied-kubeconfig.ts';
import { connect } from '../connect.ts';
import { print, printJson, tell } from '../terminal/output.ts';
import { writePrivately } from '../terminal/private-file.ts';
import { readInput } from '../terminal/read-input.ts';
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

interface KubeconfigOptions {
  type?: string;
  node?: string;
  ttl?: string;
  server?: string;
  output?: string;
  merge?: boolean;
  json?: boolean;
  ca?: string;
  cert?: string;
  key?: string;
}

function typeOf({ type }: KubeconfigOptions): KubeconfigType | undefined {
  const parsed = kubeconfigTypeSchema.optional().safeParse(type);
  if (!parsed.success)
    throw new Error(`--type ${type}: choose one of ${kubeconfigTypeSchema.options.join(', ')}.`);
  return parsed.data;
}

async function issue(name: string, options: KubeconfigOptions): Promise<Kubeconfig> {
  const { ttl = '24h', server, node } = options;
  const request = { type: typeOf(options), nodeName: node, ttlSeconds: secondsOf(ttl), server };
  if (Number.isNaN(request.ttlSeconds))
    throw new Error(`--ttl ${ttl}: write a duration such as 30m, 8h or 90d.`);
  if ((request.type === 'worker') !== (node !== undefined))
    throw new Error('--type worker needs --node, and no other type takes it.');
  return withLiveServer(await (await connect()).kubeconfig(name, request));
}

function renderOffline(cluster: string, options: KubeconfigOptions): Kubeconfig {
  const { ca, cert, key, ttl, server, node } = options;
  if (!ca || !cert || !key) throw new Error('--ca, --cert and --key go together. Give all three.');
  if (ttl) throw new Error('--ttl cannot change a certificate that exists already. Leave it out.');
  const files = { ca: readInput(ca), certificate: readInput(cert), key: readInput(key) };
  return suppliedKubeconfig({ cluster, server, type: typeOf(options), nodeName: node, ...files });
}

export async function kubeconfig(name: string, options: KubeconfigOptions): Promise<void> {
  const { merge, json, output = merge ? kubectlConfigPath() : undefined } = options;
  if (output && merge) requireMergeable(output);
  else if (output && !isReplaceable(output, name)) {
    throw new Error(
      `${output} exists, and is not a kubeconfig for ${name} alone. Name another file, or add --merge.`,
    );
  }
  const isOffline = (options.ca ?? options.cert ?? options.key) !== undefined;
  const issued = isOffline ? renderOffline(name, options) : await issue(name, options);
  if (output) await (merge ? mergeKubeconfig : writePrivately)(output, issued.kubeconfig);
  if (json) printJson(issued);
  else if (!output) print(issued.kubeconfig.trimEnd());
  tell(`Issued to ${issued.user}, valid until ${issued.expiresAt}${output ? `: ${output}` : '.'}`);
  if (merge)
    tell(`Select it with 'kubectl config use-context ${issued.config?.['current-context'] ?? name}'.`);
}
