// Why a spec, a state file and some hosts are not the same cluster.
import { isIP } from 'node:net';
import { isDeepStrictEqual } from 'node:util';
import { sha256 } from '../../base/digest.ts';
import type { Fault } from '../../base/errors.ts';
import type { Inheritance } from '../../contract/takeover.ts';
import type { Facts } from '../../model/observation.ts';
import { customRules, haveSameKeys } from '../../pki/encryption.ts';
import { fixedSettingsOf } from '../../spec/fixed-settings.ts';
import type { NodeSpec, Spec } from '../../spec/schema.ts';
import { isAtLeast, minorOf } from '../../spec/version-table.ts';
import { resolveRelease } from '../../spec/versions.ts';
import { labelOf } from '../../ssh/connections.ts';
import { encryptionRulesOf } from './keys.ts';

export function versionObstacle(version: string): Fault | undefined {
  if (!isAtLeast(version, '1.30')) {
    return {
      cause: `The cluster runs Kubernetes ${version}, and Keelson takes over 1.30 to 1.32.`,
      remedy:
        "Upgrade it with RKE, one minor version at a time. Or build a new cluster with 'keelson convert' and 'keelson up', and move the workloads.",
    };
  }
  if (!isAtLeast(version, '1.33')) return undefined;
  return {
    cause: `The cluster runs Kubernetes ${version}, and Keelson knows how RKE sets up only 1.30 to 1.32.`,
    remedy: "Build a new cluster with 'keelson up', and move the workloads.",
  };
}

function* versionFaults({ kubernetesVersion, etcdVersion }: Inheritance, spec: Spec): Generator<Fault> {
  const obstacle = versionObstacle(kubernetesVersion);
  const { kubernetes, etcd } = resolveRelease(spec).versions;
  if (obstacle) yield obstacle;
  else if (kubernetes !== kubernetesVersion) {
    yield {
      cause: `The cluster runs Kubernetes ${kubernetesVersion}, and the spec asks for ${kubernetes}.`,
      remedy: 'Keep the version now, and upgrade afterwards.',
    };
  } else if (etcdVersion && minorOf(etcdVersion) !== minorOf(etcd)) {
    yield {
      cause: `The cluster runs etcd ${etcdVersion}, and the spec asks for ${etcd}.`,
      remedy: `Set artifacts.versions.etcd to a ${minorOf(etcdVersion)}, and upgrade afterwards.`,
    };
  }
}

function* settingFaults({ settings }: Inheritance, spec: Spec, isInPlace: boolean): Generator<Fault> {
  const { 'network.plugin': plugin, prefix_path, ...fixed } = fixedSettingsOf(spec);
  const compared = {
    ...fixed,
    'services.kube-api.service_node_port_range': spec.services['kube-api'].service_node_port_range,
    ...(isInPlace && { prefix_path }),
  };
  for (const [path, value] of Object.entries(compared)) {
    if (value === settings[path]) continue;
    yield {
      cause: `${path} is ${value ?? 'unset'} in the spec, and ${settings[path] ?? 'unset'} in the cluster.`,
      remedy: "Give it the cluster's value.",
    };
  }
  const addons = [plugin, spec.dns.provider, spec.ingress?.provider, spec.monitoring?.provider];
  if (addons.some((choice) => (choice ?? 'none') !== 'none')) {
    yield {
      cause: "The spec would install a network, DNS, ingress or metrics beside RKE's.",
      remedy: 'Set network.plugin, dns.provider, ingress.provider and monitoring.provider to "none".',
    };
  }
  const later = (['agent', 'kube_vip', 'flux', 'extensions'] as const).filter(
    (field) => spec[field] !== undefined,
  );
  if (later.length > 0) {
    yield {
      cause: `A takeover adds nothing to the cluster, and the spec has ${later.join(', ')}.`,
      remedy: "Take that out, and add it with 'keelson up' afterwards.",
    };
  }
}

function* encryptionFaults(inheritance: Inheritance, spec: Spec): Generator<Fault> {
  if (haveSameKeys(customRules(spec), inheritance.hasCustomEncryption ? encryptionRulesOf(inheritance) : []))
    return;
  yield {
    cause: "The spec's secrets_encryption_config.custom_config is not the one that the cluster has.",
    remedy: "Apply it with 'rke up' first, or put it back as it was.",
  };
}

function* nodeFaults({ nodes }: Inheritance, spec: Spec): Generator<Fault> {
  const remedy =
    'In place, the nodes stay as they are. Change them afterwards, or take over from a snapshot.';
  for (const { name } of nodes) {
    if (!spec.nodes.some((node) => node.hostname_override === name))
      yield { cause: `The cluster has the node ${name}, and the spec does not.`, remedy };
  }
  for (const node of spec.nodes) {
    const host = labelOf(node);
    const theirs = nodes.find(({ name }) => name === node.hostname_override);
    if (!theirs) yield { host, cause: 'It is not a node of the cluster.', remedy };
    else if (!isDeepStrictEqual(new Set(theirs.roles), new Set(node.role)))
      yield { host, cause: `Its roles in the cluster are ${theirs.roles.join(', ')}.`, remedy };
    else if (theirs.internalAddress.toLowerCase() !== node.internal_address.toLowerCase())
      yield { host, cause: `Its internal address in the cluster is ${theirs.internalAddress}.`, remedy };
    else if (node.role.includes('etcd') && !isIP(theirs.internalAddress)) {
      yield {
        host,
        cause: `etcd knows its member by the name ${theirs.internalAddress}, and Keelson's members go by IP address.`,
        remedy: 'Take over from a snapshot.',
      };
    }
  }
}

/** It needs no host. */
export function takeoverFaults(inheritance: Inheritance, spec: Spec, isInPlace: boolean): Fault[] {
  return [
    ...versionFaults(inheritance, spec),
    ...settingFaults(inheritance, spec, isInPlace),
    ...encryptionFaults(inheritance, spec),
    ...(isInPlace ? nodeFaults(inheritance, spec) : []),
  ];
}

const CONTAINERS_OF_ROLE = { etcd: 'etcd', controlplane: 'kube-apiserver', worker: 'kubelet' };

/** RKE's own copies differ from its state in their white space. */
function digestOf(text: string | undefined): string | undefined {
  return text && sha256(text.replace(/\s/g, ''));
}

/** An address is not an identity: the host has to hold this very state's keys. */
export function* rkeHostFaults(
  inheritance: Inheritance,
  spec: Spec,
  node: NodeSpec,
  { rke }: Facts,
): Generator<Fault> {
  const host = labelOf(node);
  const missing = ['kubelet', ...node.role.map((role) => CONTAINERS_OF_ROLE[role])].filter(
    (name) => !rke || !(name in rke.containers),
  );
  if (!rke || missing.length > 0) {
    yield {
      host,
      cause: `Docker does not run there, or lacks RKE's containers: ${[...new Set(missing)].join(', ')}.`,
      remedy: "Make the node whole with 'rke up'. For new hosts, give --snapshot.",
    };
    return;
  }
  const { ca, serviceAccount, encryption } = rke.digests;
  const differing = Object.entries({
    CA: ca !== digestOf(inheritance.authority.certificate),
    'service-account key': serviceAccount && serviceAccount !== digestOf(inheritance.serviceAccountKey),
    'encryption configuration':
      node.role.includes('controlplane') && encryption !== digestOf(inheritance.encryption),
  }).flatMap(([what, differs]) => (differs ? what : []));
  if (differing.length > 0) {
    yield {
      host,
      cause: `The state file is of another cluster, or out of date. It differs from the host in: ${differing.join(', ')}.`,
      remedy: "Fetch the current one with 'rke util get-state-file'.",
    };
  }
  if (node.role.includes('etcd') && rke.etcdFolder !== `${spec.prefix_path ?? ''}/var/lib/etcd`) {
    yield {
      host,
      cause: `RKE keeps etcd's data in ${rke.etcdFolder ?? 'an unknown place'} there, which does not follow from prefix_path.`,
      remedy: "Set prefix_path, run 'rke up', and try again. Or take over from a snapshot.",
    };
  }
}
