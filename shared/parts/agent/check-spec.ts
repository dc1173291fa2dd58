import { isDeepStrictEqual } from 'node:util';
import { type AgentSpec, MAX_LABELS } from '../../spec/blocks/agent.ts';
import { error, type Finding, repeatsOf, type WasRejected, warning } from '../../spec/problem.ts';
import {
  completeSpec,
  fieldsSchema,
  NO_CLUSTER,
  namesCluster,
  type Spec,
  type SpecFields,
} from '../../spec/schema.ts';

/** The fields that mean something without hosts. */
const FOR_LINKED_CLUSTERS =
  /^(cluster_name|labels|connection|site|agent|flux\w*|extensions|source_control\w*|artifacts|private_registries|proxy|trusted_ca|reconcile|inline_fields|secret_fields)$/;

function* checkLabels({ agent, labels = {} }: SpecFields): Generator<Finding> {
  const count = (agent?.labels.length ?? 0) + Object.keys(labels).length;
  if (count > MAX_LABELS)
    yield error(
      agent?.labels.length ? 'agent.labels' : 'labels',
      `${count} labels are more than the limit of ${MAX_LABELS}.`,
    );
  for (const [index, { label }] of (agent?.labels ?? []).entries()) {
    if (Object.hasOwn(labels, label))
      yield error(`agent.labels[${index}].label`, 'It is under "labels" too. Keep one.');
  }
}

function* checkAgent(agent: AgentSpec): Generator<Finding> {
  for (const [index, first] of repeatsOf(agent.labels.map(({ label }) => label))) {
    yield error(`agent.labels[${index}].label`, `Duplicate of agent.labels[${first}]. Keep one.`);
  }
  for (const name of Object.keys(agent.agent_env).filter((each) => each.startsWith('KEELSON_'))) {
    yield error(`agent.agent_env.${name}`, 'Keelson sets the variables that start with KEELSON_ itself.');
  }
  if (agent.listen && !agent.endpoint) {
    yield error(
      'agent.listen',
      'Also set agent.endpoint, the URL by which the cluster reaches this address.',
    );
  }
  if (agent.externally_managed && !agent.enabled) {
    yield error('agent.enabled', 'An externally managed cluster is known only through its agent.');
  }
}

function* checkUnusedWithoutHosts(fields: SpecFields): Generator<Finding> {
  // Completed, since the server gets a spec with the defaults filled in.
  const [given, defaults] = [completeSpec(fields), completeSpec(fieldsSchema.parse({}))];
  // Flux's controllers have to be told the cluster's domain.
  const { cluster_domain } = defaults.services.kubelet;
  const services = { ...given.services, kubelet: { ...given.services.kubelet, cluster_domain } };
  for (const [name, value] of Object.entries({ ...given, services })) {
    if (FOR_LINKED_CLUSTERS.test(name) || isDeepStrictEqual(value, defaults[name as keyof Spec])) continue;
    yield warning(name, 'Has no effect, since Keelson does not build this cluster.');
  }
}

/** A spec says in exactly one way which cluster it means: by nodes, by a connection, or by an agent alone. */
export function* checkLink(fields: SpecFields, wasRejected: WasRejected): Generator<Finding> {
  const { nodes, connection, agent } = fields;
  yield* checkLabels(fields);
  if (agent) yield* checkAgent(agent);
  if (!namesCluster(fields)) {
    if (!wasRejected('nodes')) yield error('nodes', NO_CLUSTER);
    return;
  }
  if (nodes.length > 0 && connection) {
    yield error(
      'connection',
      'A spec has "nodes" to build a cluster, or "connection" to link one. Keep one.',
    );
  }
  if (agent?.externally_managed && (nodes.length > 0 || connection)) {
    yield error(
      'agent.externally_managed',
      'It is for a cluster that Keelson cannot dial, so leave out "nodes" and "connection".',
    );
  }
  if (agent?.externally_managed && Object.keys({ ...fields.flux, ...fields.extensions }).length > 0) {
    yield error(
      fields.flux ? 'flux' : 'extensions',
      "Keelson cannot dial an externally managed cluster. Apply the output of 'keelson render flux' from a spec with a connection.",
    );
  }
  if (fields.site && agent?.externally_managed)
    yield error('site', 'An externally managed cluster is never dialled. Keep one of the two.');
  if (nodes.length === 0) yield* checkUnusedWithoutHosts(fields);
}
