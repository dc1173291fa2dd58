import { yaml } from '../../../shared/base/yaml.ts';
import { describeRole } from '../../../shared/contract/kubeconfig.ts';
import {
  componentIdentity,
  contextName,
  deliverKubeconfig,
  groupOf,
  type KubeconfigOptions,
  oidcLogin,
  renderWithLogin,
  serverUrl,
} from '../../../shared/kube/kubeconfig.ts';
import { bindingsFor, unbound } from '../../../shared/model/binding.ts';
import type { Cluster } from '../../../shared/model/cluster.ts';
import { controlPlanesOf, type Generation } from '../../../shared/model/generation.ts';
import { isExported } from '../../../shared/model/lifecycle.ts';
import { agentStatus } from '../../../shared/parts/agent/status.ts';
import { issueCertificate } from '../../../shared/pki/certificates.ts';
import { activeOf, type ClusterKeys, trustBundle } from '../../../shared/pki/cluster-keys.ts';
import { enforcesRoles } from '../../../shared/spec/admission.ts';
import { apiAddressOf } from '../../../shared/spec/kube-vip/settings.ts';
import { isLinked, type NodeSpec, type Spec } from '../../../shared/spec/schema.ts';
import { Refusal } from '../../runtime/refusal.ts';
import type { Store } from '../../runtime/services.ts';
import { requireCluster } from '../clusters/lookup.ts';
import type { Call, Handlers } from '../handler.ts';
import { type Allowance, allowanceFor, type Wish } from './narrowing.ts';

/** A cluster that Keelson built, and where its API server answers. */
interface Destination {
  cluster: Cluster;
  generation: Generation;
  keys: ClusterKeys;
  /** Every server that a kubeconfig could name, with the likeliest first. */
  servers: string[];
}

export interface Access extends Destination, Allowance {
  options: KubeconfigOptions;
  /** The certificate's user. */
  user: string;
  expiresAt: string;
}

interface AccessRequest extends Wish {
  action: string;
  server?: string;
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

async function destinationOf(store: Store, name: string, server?: string): Promise<Destination> {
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
  const addresses = server
    ? [server]
    : await defaultAddresses(store, cluster, generation.spec, applied?.spec);
  return { cluster, generation, keys, servers: addresses.map(serverUrl) };
}

function placeOf({
  cluster,
  keys,
  servers,
}: Destination): Pick<KubeconfigOptions, 'cluster' | 'server' | 'ca'> {
  return { cluster: cluster.name, server: servers[0] ?? '', ca: trustBundle(keys, 'kubernetes') };
}

/** Every credential expires, and is on record under its caller's name before it is handed over. */
export async function issueAccess(
  { store, caller, rights }: Call,
  name: string,
  request: AccessRequest,
): Promise<Access> {
  const { action, server, type = 'admin', nodeName } = request;
  const destination = await destinationOf(store, name, server);
  const { cluster, generation, keys } = destination;
  const allowance = allowanceFor(rights, cluster, request);
  const { role, namespaces, ttlSeconds } = allowance;
  const isNarrow = role !== 'admin' || namespaces !== undefined;
  if (isNarrow && !enforcesRoles(generation.spec))
    throw new Refusal(
      409,
      'Conflict',
      `"${name}" has RBAC turned off, so every kubeconfig there is an administrator's.`,
    );
  if (nodeName && !generation.spec.nodes.some((node) => node.hostname_override === nodeName)) {
    throw new Refusal(
      404,
      'NotFound',
      `"${name}" has no node "${nodeName}". 'keelson status' shows its nodes.`,
    );
  }

  const identity =
    type === 'admin'
      ? { commonName: caller, group: bindingsFor(role, namespaces).map(groupOf) }
      : componentIdentity(type, nodeName);
  const user = identity.commonName;
  const lifetimeMs = ttlSeconds * 1000;
  const expiresAt = new Date(Date.now() + lifetimeMs).toISOString();
  const what = type === 'admin' ? describeRole(role, namespaces) : `as ${user}`;
  await store.audit.record(cluster, { action, by: caller, detail: `${what}, expires ${expiresAt}` });
  const authority = activeOf(keys.authorities.kubernetes);
  // Merging a narrower kubeconfig must not replace the same person's wider one.
  const entry = isNarrow ? [user, role, ...(namespaces ?? [])].join(':') : user;
  const options = {
    ...placeOf(destination),
    user: entry,
    credentials: await issueCertificate(authority, { ...identity, usages: ['client'] }, lifetimeMs),
    context: isNarrow ? `${entry}@${name}` : contextName(type, user, name),
    namespace: namespaces?.[0],
  };
  return { ...destination, ...allowance, options, user, expiresAt };
}

export const credentialHandlers = {
  async kubeconfig(call) {
    const { params, body, start } = call;
    const access = await issueAccess(call, params.name, { action: 'kubeconfig', ...body });
    const { cluster, options, servers, user, expiresAt, role, namespaces } = access;
    const delivered = { ...deliverKubeconfig(options, expiresAt), servers, user };
    if (body.type !== 'admin') return delivered;
    const bindings = unbound(bindingsFor(role, namespaces), cluster.bindings);
    const run =
      bindings.length > 0
        ? await start({ operation: 'bind', bindings, resolveClusterId: async () => cluster.id })
        : undefined;
    return { ...delivered, role, namespaces, executionId: run?.id };
  },

  async oidcKubeconfig({ store, params: { name }, body }) {
    const destination = await destinationOf(store, name, body.server);
    const { oidc } = destination.generation.spec.authentication;
    if (!oidc)
      throw new Refusal(
        409,
        'Conflict',
        `The spec of "${name}" has no authentication.oidc. Add it, and run 'keelson up'.`,
      );
    const config = renderWithLogin(
      { ...placeOf(destination), user: 'oidc', context: `oidc@${name}` },
      oidcLogin(oidc),
    );
    return { kubeconfig: yaml(config), config, servers: destination.servers };
  },
} satisfies Partial<Handlers>;
