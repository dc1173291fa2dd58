import { sha256 } from '../base/digest.ts';
import type { Fault } from '../base/errors.ts';
import { architectureOf } from '../host/artifacts.ts';
import { acceptsCgroupV1 } from '../host/components/kubelet.ts';
import { isInstalled } from '../host/drift.ts';
import { dropInNotes, hindrancesOf } from '../host/hindrances.ts';
import { type Lack, packagesFor } from '../host/packages.ts';
import { containersInTheWay } from '../host/rke/containers.ts';
import { controlPlanesOf } from '../model/generation.ts';
import { marksOf, outdatedFault, RECOVER } from '../model/marks.ts';
import { type Facts, hasLostEtcdData } from '../model/observation.ts';
import { KEYS_LOST } from '../pki/lost-keys.ts';
import type { NodeSpec } from '../spec/schema.ts';
import { type Candidate, hasServed } from './candidate.ts';
import { checkRoutesAndResolvers, starvesCoreDns } from './preflight-routes.ts';
import { checkNotAhead } from './upgrade.ts';

const MAX_CLOCK_SKEW_SECONDS = 30;
const MIN_FREE_MEBIBYTES = 1500;
const CONTROLLERS = ['cpu', 'cpuset', 'memory', 'pids'];

type Finding = Omit<Fault, 'host'>;

/** The host's own IP address that the node's internal address stands for. */
export function resolveInternalAddress(node: NodeSpec, facts: Facts): string | undefined {
  const held = facts.addresses.filter((address) => !address.startsWith('127.'));
  return [node.internal_address, ...facts.resolvedAddresses].find((address) => held.includes(address));
}

const WORKER_LEFTOVER =
  /^(\/etc\/keelson\/|\/etc\/systemd\/system\/(kubelet|kube-proxy|keelson-\w+)\.service$|running kube(let|-proxy)$)/;

const RKE_LEFTOVER = /^(\/etc\/kubernetes\/ssl\/|\/var\/lib\/(kubelet\/pki|etcd)\/|running )/;

/** A home that has only a backup to go by must not take a running cluster back to older keys. */
function holdsOtherKeys({ rendering, facts }: Candidate): boolean {
  return rendering.components
    .flatMap(({ files }) => files)
    .filter(({ path }) => /\/(ca\.crt|encryption\.yaml|service-account\.pub)$/.test(path))
    .some(({ path, content }) => (facts.files[path]?.digest ?? sha256(content)) !== sha256(content));
}

function* checkOwner(candidate: Candidate): Generator<Finding> {
  const { cluster, keysId, node, facts, record, joinsEtcd, isRestored } = candidate;
  const { owner } = facts;
  const outdated = outdatedFault(marksOf(facts), marksOf(cluster));
  const foreign = facts.leftovers.filter(
    (leftover) =>
      !(hasServed(candidate) && WORKER_LEFTOVER.test(leftover)) &&
      !(facts.rke && RKE_LEFTOVER.test(leftover)),
  );
  if (!owner && foreign.length > 0) {
    yield {
      cause: `It holds leftovers of another Kubernetes installation: ${foreign.slice(0, 5).join(', ')}.`,
      remedy:
        foreign.includes('/etc/kubernetes/ssl/kube-ca.pem') && !isRestored
          ? "RKE built it. Use 'keelson takeover', or remove that installation with its own tool."
          : foreign.some((leftover) => leftover.startsWith('/etc/keelson/'))
            ? "Clean it with 'keelson node reset'."
            : 'Remove that installation with its own tool, or delete these if they are no longer needed.',
    };
  } else if (owner && owner.clusterId !== cluster.id) {
    yield {
      cause: `It already belongs to the Keelson cluster "${owner.clusterName}" (id ${owner.clusterId}), not to this one.`,
      remedy: `Use the home that manages that cluster. If that is lost, 'keelson recover' takes the cluster into this one, and 'keelson node reset' cleans the machine.`,
    };
  } else if (owner && owner.node !== node.hostname_override) {
    yield {
      cause: `It is already node "${owner.node}" of this cluster, and a node cannot be renamed.`,
      remedy: 'Keep that name, or remove the node in one run and add it under the new name in the next.',
    };
  } else if (owner && isRestored && cluster.generation === 0) {
    if (!holdsOtherKeys(candidate)) return;
    yield {
      cause: 'It holds other keys than this backup does.',
      remedy:
        "Restore a newer backup, take the cluster as it runs with 'keelson recover', or clean the host with 'keelson node reset'.",
    };
  } else if (outdated) {
    yield outdated;
  } else if (owner && owner.keysId !== keysId) {
    yield { cause: 'The stored state is older than the host, and lacks its keys.', remedy: RECOVER };
  } else if (facts.epoch > cluster.epoch && cluster.lock) {
    yield {
      cause:
        'A copy of this home has started a run on it since this one began, or has a clock that is ahead.',
      remedy: 'Use only one of the two.',
    };
  } else if (
    record?.etcdJoined &&
    node.role.includes('etcd') &&
    hasLostEtcdData(facts) &&
    !joinsEtcd &&
    !isRestored
  ) {
    const isDamaged = facts.has.includes('etcdDamaged');
    yield {
      cause: isDamaged
        ? 'etcd cannot use its data, which is damaged or disowned.'
        : 'Its etcd data is gone from /var/lib/etcd, and starting the member empty could found a second cluster.',
      remedy: `${isDamaged ? '' : 'If that folder is a disk of its own, mount it. '}If a majority of the members is left, 'keelson up' replaces this one. If not, use 'keelson snapshot restore'.`,
    };
  }
}

function* checkPlatform({ facts, node, release, spec }: Candidate): Generator<Finding> {
  if (facts.kernel !== 'Linux' || !facts.has.includes('systemd')) {
    yield {
      cause: `It does not run systemd on Linux (${facts.os}).`,
      remedy: 'Use a distribution that does.',
    };
  }
  if (!architectureOf(facts)) {
    yield { cause: `Its architecture is ${facts.machine}.`, remedy: 'Use an amd64 or arm64 machine.' };
  }
  const disabled = CONTROLLERS.filter((controller) => !facts.controllers.includes(controller));
  if (disabled.length > 0) {
    yield {
      cause: `These cgroup controllers are off: ${disabled.join(', ')}.`,
      remedy: `Boot it with ${disabled.map((controller) => `cgroup_enable=${controller}`).join(' ')}.`,
    };
  }
  if (!facts.has.includes('cgroup2') && !acceptsCgroupV1({ spec, node, release })) {
    yield {
      cause: `It uses cgroup v1, which the kubelet of Kubernetes ${release.versions.kubernetes} refuses.`,
      remedy:
        'Boot it with systemd.unified_cgroup_hierarchy=1, or set `fail-cgroupv1: false` in services.kubelet.extra_args.',
    };
  }
  if (facts.has.includes('swap') && spec.services.kubelet.fail_swap_on) {
    yield {
      cause: 'It has swap on, and services.kubelet.fail_swap_on is set.',
      remedy: "Run 'swapoff -a' and take swap out of /etc/fstab, or unset fail_swap_on.",
    };
  }
  if (Math.abs(facts.clockSkewSeconds) > MAX_CLOCK_SKEW_SECONDS) {
    const direction = facts.clockSkewSeconds > 0 ? 'ahead of' : 'behind';
    yield {
      cause: `Its clock is ${Math.abs(facts.clockSkewSeconds)} s ${direction} the clock where Keelson runs.`,
      remedy: "Turn on time synchronisation on whichever is wrong: 'timedatectl set-ntp true'.",
    };
  }
}

const LACKING: Record<Lack['kind'], (names: string) => string> = {
  command: (names) => `It lacks these commands: ${names}.`,
  module: (names) => `Its kernel lacks these modules: ${names}.`,
  policy: (names) => `SELinux is enforcing without a policy for containers, such as ${names}.`,
};

/** What the plan cannot install. Planning itself downloads checksums and manifests, through the first control plane. */
function* checkLacks({ spec, node, facts, rendering }: Candidate): Generator<Finding> {
  const isForbidden = spec.install_packages === false;
  const isNeededToPlan = ({ name }: Lack): boolean =>
    ['curl', 'gzip'].includes(name) && controlPlanesOf(spec)[0] === node;
  for (const [kind, describe] of Object.entries(LACKING)) {
    const lacks = rendering.lacks.filter(
      (lack) => lack.kind === kind && (isForbidden || !lack.package || isNeededToPlan(lack)),
    );
    if (lacks.length === 0) continue;
    const install = lacks.every((lack) => lack.package)
      ? `Run '${facts.packageManager} install ${packagesFor(lacks).join(' ')}' there${isForbidden ? ', or unset install_packages' : ''}.`
      : "Install the distribution's packages for that.";
    yield { cause: describe(lacks.map(({ name }) => name).join(', ')), remedy: install };
  }
}

function* checkDisk({ facts }: Candidate): Generator<Finding> {
  if (facts.has.includes('lockedOpt')) {
    yield {
      cause: 'Its /opt is mounted noexec or read-only, and the programs go in /opt/keelson.',
      remedy: 'Mount a writable file system that allows execution on /opt/keelson.',
    };
  }
  if (!facts.owner && (facts.freeMebibytes ?? MIN_FREE_MEBIBYTES) < MIN_FREE_MEBIBYTES) {
    yield {
      cause: `It has ${facts.freeMebibytes} MiB free for /opt/keelson.`,
      remedy: `Free at least ${MIN_FREE_MEBIBYTES} MiB there.`,
    };
  }
}

function* checkNetwork(candidate: Candidate): Generator<Finding> {
  const { node, facts, rendering, allowsTunnel } = candidate;
  const wasNode = hasServed(candidate);
  if (!resolveInternalAddress(node, facts)) {
    const held = facts.addresses.filter((address) => !address.startsWith('127.'));
    yield {
      cause: `${node.internal_address} is not an address of the machine, which has ${held.join(', ')}.`,
      remedy: 'Set internal_address to the one by which the other nodes reach it.',
    };
  }
  if (!facts.owner && !wasNode && !facts.rke) yield* checkRoutesAndResolvers(candidate);
  const needed = rendering.components.flatMap((component) =>
    isInstalled(component, facts) ||
    containersInTheWay(component, facts).length > 0 ||
    (wasNode && component.phase === 'node')
      ? []
      : component.ports,
  );
  const taken = needed.filter((port) => facts.listening.includes(port));
  if (taken.length > 0) {
    yield {
      cause: `Something already listens on ${taken.join(', ')}.`,
      remedy: "Find it with 'ss -ltunp', and stop or move it.",
    };
  }
  if (!allowsTunnel) {
    yield {
      cause: 'Its sshd does not forward connections, which is how Keelson reaches the Kubernetes API.',
      remedy: 'Set `AllowTcpForwarding local` in its sshd_config, and lift any limit on the key.',
    };
  }
}

/** Everything that stands against this host. Whose it is comes first, since the rest would only follow from that. */
export function preflight(candidate: Candidate): Finding[] {
  const ownership = [...checkOwner(candidate)];
  if (ownership.length > 0) return ownership;
  return [
    ...(candidate.isRestored ? [] : checkNotAhead(candidate.facts, candidate.release)),
    ...(candidate.unobtainable?.length ? [KEYS_LOST] : []),
    ...checkPlatform(candidate),
    ...checkLacks(candidate),
    ...checkDisk(candidate),
    ...checkNetwork(candidate),
    // A repair warns of these instead, and mends what else it can.
    ...(candidate.isRepair ? [] : hindrancesOf(candidate)).map(({ cause, remedy }) => ({ cause, remedy })),
  ];
}

/** What is worth knowing about a host, and does not stop the run. */
export function hostNotes(candidate: Candidate): string[] {
  const { facts, node, record } = candidate;
  if (facts.owner || facts.rke) return dropInNotes(facts);
  const notes = {
    'Was rebuilt, and is installed afresh': record !== undefined && record.machineId !== facts.machineId,
    'Swap is on; pods will not use it': facts.has.includes('swap'),
    'ufw is opened to the nodes and pods alone; allow 6443/tcp for whoever uses kubectl':
      facts.has.includes('ufw') && node.role.includes('controlplane'),
    'No DNS server that a pod can reach; CoreDNS will not start there without dns.upstreamnameservers':
      starvesCoreDns(candidate),
  };
  return [
    ...Object.entries(notes).flatMap(([note, applies]) => (applies ? note : [])),
    ...dropInNotes(facts),
  ];
}
