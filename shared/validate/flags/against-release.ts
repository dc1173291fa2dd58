// Flags, admission plugins and feature gates that a release would not start with.
import { secondsOfGoDuration } from '../../base/duration.ts';
import { MASK } from '../../spec/access-values.ts';
import { nearestTo } from '../../spec/near-miss.ts';
import { isAtLeast } from '../../spec/version-table.ts';
import type { Release } from '../../spec/versions.ts';
import {
  type Complaint,
  entriesOf,
  type FlagProblem,
  type GivenFlag,
  type Mend,
  PROGRAMS,
  REMOVE,
  switchOf,
} from './given.ts';
import { isCovered, namesIn, type Section, standingOf } from './table.ts';

const NOUNS: Partial<Record<Section, string>> = { plugins: 'admission plugin', gates: 'feature gate' };
const ENCRYPTION =
  'Secrets are always encrypted. Keys of your own go in services.kube-api.secrets_encryption_config.custom_config.';
const NO_PLAIN_HTTP = 'It was for the port without TLS, which is gone too.';

/** What has become of names that were removed, most of them before the table begins. */
const SUCCESSORS: [section: RegExp, name: RegExp, advice: string][] = [
  [/^kube-api$/, /^experimental-encryption-provider-config$/, ENCRYPTION],
  [/^kube-api$/, /^insecure-(port|bind-address)$/, NO_PLAIN_HTTP],
  [/^(kube-api|kube-controller|scheduler)$/, /^(address|port)$/, NO_PLAIN_HTTP],
  [
    /^kube-controller$/,
    /^pod-eviction-timeout$/,
    "The API server's default-unreachable-toleration-seconds and default-not-ready-toleration-seconds do that now.",
  ],
  [
    /^kubelet$/,
    /^(network-plugin(-mtu)?|cni-(bin|conf|cache)-dir|docker-endpoint|container-runtime|image-pull-progress-deadline)$/,
    'It was for Docker, and nodes run containerd.',
  ],
  [/^kubelet$/, /^pod-infra-container-image$/, 'The image goes in system_images.pod_infra_container.'],
  [
    /^gates$/,
    /^(IPv6DualStack|SupportIPVSProxyMode|TTLAfterFinished|EphemeralContainers|RemoveSelfLink|VolumeSnapshotDataSource|CSI(NodeInfo|DriverRegistry|BlockVolume)|Expand(CSI|Persistent)Volumes|Pod(Security|Priority|ShareProcessNamespace)|MountPropagation|ServiceTopology|SCTPSupport|StartupProbe|TokenRequest(Projection)?|EndpointSlice|RuntimeClass)$/,
    'Its feature is always on, or gone.',
  ],
  [
    /^plugins$/,
    /^(PodSecurityPolicy|DenyEscalatingExec|DenyExecOnPrivileged|SecurityContextDeny)$/,
    'services.kube-api.pod_security_configuration restricts pods.',
  ],
];

const TYPES: Record<string, { expected: string; accepts(value: string): boolean }> = {
  bool: { expected: 'true or false', accepts: (value) => switchOf(value) !== undefined },
  int: { expected: 'a whole number', accepts: (value) => /^[-+]?(\d[\d_]*|0[box][\da-f_]+)$/i.test(value) },
  duration: {
    expected: 'a duration with a unit, such as 90s or 1h30m',
    accepts: (value) => /^[-+]?0$/.test(value) || secondsOfGoDuration(value.replace(/^-/, '')) >= 0,
  },
};

interface Asked {
  section: Section;
  name: string;
  /** The program and its version. */
  subject: string;
  version: string;
  /** How `convert` takes the name away. */
  removal: Mend;
}

function absenceOf({ section, name, subject, version, removal }: Asked): Complaint | undefined {
  const standing = standingOf(section, name, version);
  if (standing.is === 'present') return undefined;
  const noun = NOUNS[section] ?? 'flag';
  // A flag's name is in the path. Whatever does not look like a name may be a secret in the wrong place.
  const title =
    NOUNS[section] && /^[A-Z][A-Za-z\d]{0,63}$/.test(name) ? `the ${noun} ${name}` : `this ${noun}`;
  const product = section === 'etcd' ? 'etcd' : 'Kubernetes';
  const advice = SUCCESSORS.find(([owner, pattern]) => owner.test(section) && pattern.test(name))?.[2];
  const names = namesIn(section, version);
  const graduated = names.find((each) => `experimental-${each}` === name);
  const meant = standing.is === 'unknown' && !advice ? nearestTo(name, names) : undefined;
  const question = meant && `Did you mean "${meant}"?`;

  if (standing.is !== 'removed' && !advice && !isCovered(section, version)) {
    return {
      severity: 'warning',
      cause: `Keelson does not know whether ${subject} has ${title}. If not, it will not start.`,
      remedy: question ?? "Check the release's own list.",
    };
  }
  const event = standing.is === 'removed' ? 'was removed in' : 'came with';
  const history = standing.is === 'unknown' ? '' : ` It ${event} ${product} ${standing.minor}.`;
  const cause = `${subject} would not start with ${title}, which it does not have.${history}`;
  if (graduated && !advice)
    return {
      severity: 'error',
      cause,
      remedy: `It is "${graduated}" now.`,
      mend: { kind: 'rename', name: graduated },
    };
  return {
    severity: 'error',
    cause: advice ? `${cause} ${advice}` : cause,
    remedy: question ?? REMOVE.remedy,
    mend: removal,
  };
}

function* checkPlugins(value: string, subject: string, version: string): Generator<Complaint | undefined> {
  for (const entry of entriesOf(value)) {
    const name = entry.trim();
    const removal = { kind: 'replace entry', entry } as const;
    const absence = absenceOf({ section: 'plugins', name, subject, version, removal });
    yield absence;
    if (absence || name === entry) continue;
    yield {
      severity: 'error',
      cause: `The API server would take the space beside ${name} for part of its name.`,
      remedy: 'Put commas alone between the names.',
      mend: { ...removal, by: name },
    };
  }
}

function* checkGates(
  value: string,
  subject: string,
  version: string,
  isEmulating: boolean,
): Generator<Complaint | undefined> {
  for (const entry of entriesOf(value)) {
    const [, name, setting = ''] = /^\s*(?:kube:)?(\w+)\s*=\s*(\w+)\s*$/.exec(entry) ?? [];
    if (name === undefined || switchOf(setting) === undefined) {
      yield {
        severity: 'error',
        cause: 'An entry is not a switch.',
        remedy: 'Write Name=true or Name=false.',
      };
      continue;
    }
    const removal = { kind: 'replace entry', entry } as const;
    yield absenceOf({ section: 'gates', name, subject, version, removal });
    const lock = standingOf('locks', name, version);
    if (isEmulating || lock.is !== 'present' || !lock.detail || lock.detail === String(switchOf(setting)))
      continue;
    const cause = `${subject} would not start, since its feature gate ${name} is always ${lock.detail}.`;
    yield { severity: 'error', cause, remedy: REMOVE.remedy, mend: removal };
  }
}

function* complaintsOf(
  { service, name, value }: GivenFlag,
  version: string,
  isEmulating: boolean,
): Generator<Complaint | undefined> {
  const subject = `${PROGRAMS[service]} ${version}`;
  const standing = standingOf(service, name, version);
  if (standing.is !== 'present') {
    yield absenceOf({ section: service, name, subject, version, removal: REMOVE.mend });
    return;
  }
  if (value === MASK) return;
  const type = TYPES[standing.detail ?? ''];
  if (type && !type.accepts(value))
    yield {
      severity: 'error',
      cause: `${subject} would not start with this value.`,
      remedy: `It must be ${type.expected}.`,
    };
  if (/^(enable|disable)-admission-plugins$/.test(name)) yield* checkPlugins(value, subject, version);
  if (name === 'feature-gates' && service !== 'etcd') yield* checkGates(value, subject, version, isEmulating);
  if (name === 'cloud-provider' && !['', 'external'].includes(value) && isAtLeast(version, '1.31')) {
    const cause = `${subject} has no cloud built in. Set cloud_provider.name to "external", and run the cloud's controller manager.`;
    yield { severity: 'error', cause, ...REMOVE };
  }
}

export function againstRelease(flags: GivenFlag[], { versions }: Release): FlagProblem[] {
  // A program that emulates an older release lets go of the gates that were locked since.
  const isEmulating = flags.some(({ name }) => name === 'emulated-version');
  return flags.flatMap((flag) => {
    const version = flag.service === 'etcd' ? versions.etcd : versions.kubernetes;
    return [...complaintsOf(flag, version, isEmulating)].flatMap((each) => (each ? { ...each, flag } : []));
  });
}
