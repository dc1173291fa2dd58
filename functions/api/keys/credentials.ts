import type { KubeconfigType } from '../../../shared/contract/kubeconfig.ts';
import {
  ADMIN_GROUP,
  componentIdentity,
  contextName,
  deliverKubeconfig,
  type KubeconfigOptions,
  serverUrl,
} from '../../../shared/kube/kubeconfig.ts';
import type { Cluster } from '../../../shared/model/cluster.ts';
import { controlPlanesOf, type Generation } from '../../../shared/model/generation.ts';
import { isExported } from '../../../shared/model/lifecycle.ts';
import { agentStatus } from '../../../shared/parts/agent/status.ts';
import { issueCertificate } from '../../../shared/pki/certificates.ts';
import { activeOf, trustBundle } from '../../../shared/pki/cluster-keys.ts';
import { apiAddressOf } from '../../../shared/spec/kube-vip/settings.ts';
import { isLinked, type NodeSpec, type Spec } from '../../../shared/spec/schema.ts';
import { Refusal } from '../../runtime/refusal.ts';
import type { Store } from '../../runtime/services.ts';
import { requireCluster } from '../clusters/lookup.ts';
import type { Call, Handlers } from '../handler.ts';

export interface Access {
  options: KubeconfigOptions;
  /** Every server that the options could name. They name the first. */
  servers: string[];
  generation: Generation;
  expiresAt: string;
}

interface AccessRequest {
  action: string;
  ttlSeconds: number;
  server?: string;
  type?: KubeconfigType;
  nodeName?: string;
}

/** The control planes, with those that the last check or the agent saw down at the end. */
async function likeliestFirst(store: Store, cluster: Cluster, spec: Spec): Promise<NodeSpec[]> {
  const nodes = controlPlanesOf(spec);
  if (nodes.length < 2) return nodes;
  const agent = await agentStatus(store, cluster);
  const reported = agent?.state === 'Connected' ? (agent.inventory?.nodes.items ?? []) : [];
  const judged = await Promise.all(
    nodes.map(async (node) => {
      const record = await store.stateOf(cluster).node(node.hostname_override);
      const isReportedDown = reported.some(({ name, ready }) => name === node.hostname_override && !ready);
      return { node, doubt: (isReportedDown ? 2 : 0) + (record?.state === 'Ready' ? 0 : 1) };
    }),
  );
  return judged.sort((a, b) => a.doubt - b.doubt).map(({ node }) => node);
}

/** A virtual IP that no run has yet seen answer would keep its owner from finding out why it does not. */
async function defaultAddresses(
  store: Store,
  cluster: Cluster,
  latest: Spec,
  applied?: Spec,
): Promise<string[]> {
  const virtualIp = apiAddressOf(latest);
  if (virtualIp && virtualIp === apiAddressOf(applied)) return [virtualIp];
  return (await likeliestFirst(store, cluster, latest)).map(({ address }) => address);
}

/** Every credential expires, and is on record under its caller's name before it is handed over. */
export async function issueAccess(
  { store, caller }: Pick<Call, 'store' | 'caller'>,
  name: string,
  { action, ttlSeconds, server, type = 'admin', nodeName }: AccessRequest,
): Promise<Access> {
  const cluster = await requireCluster(store, name);
  if (isExported(cluster)) throw new Refusal(409, 'Exported', `"${name}" was exported. Ask its new home.`);
  const state = store.stateOf(cluster);
  const [generation, applied, keys] = await Promise.all([
    state.generation(),
    state.generation(cluster.appliedGeneration),
    state.keys(),
  ]);
  if (generation && isLinked(generation.spec)) {
    const message = `Keelson did not build "${name}" and has no CA there. Get a kubeconfig from whatever built it.`;
    throw new Refusal(409, 'Linked', message);
  }
  if (!generation || !keys)
    throw new Refusal(409, 'NotBuilt', `The cluster "${name}" has not been built yet.`);
  if (nodeName && !generation.spec.nodes.some((node) => node.hostname_override === nodeName)) {
    throw new Refusal(
      404,
      'NotFound',
      `"${name}" has no node "${nodeName}". 'keelson status' shows its nodes.`,
    );
  }

  const identity =
    type === 'admin' ? { commonName: caller, group: ADMIN_GROUP } : componentIdentity(type, nodeName);
  const user = identity.commonName;
  const lifetimeMs = ttlSeconds * 1000;
  const expiresAt = new Date(Date.now() + lifetimeMs).toISOString();
  const detail = `${type === 'admin' ? '' : `as ${user}, `}expires ${expiresAt}`;
  await store.runs.audit(name, { action, by: caller, detail });
  const authority = activeOf(keys.authorities.kubernetes);
  const addresses = server
    ? [server]
    : await defaultAddresses(store, cluster, generation.spec, applied?.spec);
  const servers = addresses.map(serverUrl);
  const options = {
    cluster: name,
    server: servers[0] ?? '',
    ca: trustBundle(keys, 'kubernetes'),
    user,
    credentials: await issueCertificate(authority, { ...identity, usages: ['client'] }, lifetimeMs),
    context: contextName(type, user, name),
  };
  return { options, servers, generation, expiresAt };
}

export const credentialHandlers = {
  async kubeconfig({ store, caller, params, body }) {
    const request = { action: 'kubeconfig', ...body };
    const { options, servers, expiresAt } = await issueAccess({ store, caller }, params.name, request);
    return { ...deliverKubeconfig(options, expiresAt), servers };
  },
} satisfies Partial<Handlers>;
