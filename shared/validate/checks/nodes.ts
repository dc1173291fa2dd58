import { isIpv6 } from '../../spec/cidr.ts';
import { error, type Finding, repeatsOf, type WasRejected, warning } from '../../spec/problem.ts';
import { hasExternalEtcd, type NodeSpec, type Role, type Spec } from '../../spec/schema.ts';
import { sshHostsOf } from '../../spec/ssh-hosts.ts';
import { IPV4_ONLY, nodeNameComplaint } from '../../spec/values.ts';

function* checkRoles(spec: Spec, wasRejected: WasRejected): Generator<Finding> {
  const { nodes } = spec;
  const isExternal = hasExternalEtcd(spec) || wasRejected('services.etcd.external_urls');
  const count = (role: Role): number => nodes.filter((node) => node.role.includes(role)).length;
  if (hasExternalEtcd(spec) && count('etcd') > 0)
    yield error('services.etcd.external_urls', 'Nodes have the etcd role too. Keep one of the two.');
  if (!isExternal && count('etcd') === 0) yield error('nodes', 'At least one node needs the etcd role.');
  if (count('controlplane') === 0) yield error('nodes', 'At least one node needs the controlplane role.');
  if (nodes.some((_, index) => wasRejected(`nodes[${index}].role`))) return;
  const members = count('etcd');
  if (members > 0 && members % 2 === 0) {
    yield warning(
      'nodes',
      `${members} etcd nodes survive no more failures than ${members - 1}. Use an odd number.`,
    );
  }
  if (count('worker') === 0)
    yield warning('nodes', 'No node has the worker role, so ordinary pods cannot run.');
}

function* checkUniqueness(nodes: NodeSpec[], wasRejected: WasRejected): Generator<Finding> {
  const identities: [field: string, what: string, of: (node: NodeSpec) => string][] = [
    ['address', 'address and port', (node) => node.address && `${node.address}:${node.port}`],
    ['internal_address', 'internal address', (node) => node.internal_address],
    ['hostname_override', 'name', (node) => node.hostname_override],
  ];
  const sameMachine = new Set<number>();
  for (const [field, what, of] of identities) {
    const keys = nodes.map((node, index) =>
      wasRejected(`nodes[${index}].${field}`) ? '' : of(node).toLowerCase(),
    );
    for (const [index, first] of repeatsOf(keys)) {
      if (sameMachine.has(index)) continue;
      if (field === 'address') sameMachine.add(index);
      const message = `Duplicate ${what}: nodes[${first}] is also ${keys[index]}. Give each node its own ${field}.`;
      yield error(`nodes[${index}].${field}`, message);
    }
  }
}

function* checkNode(node: NodeSpec, path: string, wasRejected: WasRejected): Generator<Finding> {
  if (isIpv6(node.internal_address) && !wasRejected(`${path}.internal_address`)) {
    yield error(`${path}.address`, `${IPV4_ONLY} SSH may use IPv6 if the node has an IPv4 internal_address.`);
  }
  const complaint = node.address && nodeNameComplaint(node.hostname_override);
  if (complaint && !wasRejected(`${path}.hostname_override`)) {
    yield error(
      `${path}.address`,
      `This address cannot be the node's name, so set hostname_override. ${complaint}`,
    );
  }
  if (node.kubelet?.extra_args?.port !== undefined)
    yield error(
      `${path}.kubelet.extra_args.port`,
      'Every kubelet has the same port. Set it under services.kubelet.',
    );
  for (const [index, first] of repeatsOf(node.taints.map(({ key, effect }) => key && `${key}:${effect}`))) {
    yield error(`${path}.taints[${index}]`, `Has the same key and effect as taints[${first}]. Keep one.`);
  }
}

export function* checkNodes(spec: Spec, wasRejected: WasRejected): Generator<Finding> {
  const { nodes } = spec;
  if (nodes.length === 0) return;
  for (const { path, holder } of sshHostsOf(spec)) {
    if (holder.user === '' && !wasRejected(path) && !wasRejected(`${path}.user`))
      yield error(`${path}.user`, '"user" is required.');
  }
  yield* checkRoles(spec, wasRejected);
  yield* checkUniqueness(nodes, wasRejected);
  for (const [index, node] of nodes.entries()) yield* checkNode(node, `nodes[${index}]`, wasRejected);
}
