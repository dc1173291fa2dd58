import { X509Certificate } from 'node:crypto';
import { z } from 'zod';
import { attempt } from '../base/attempt.ts';
import { type Fault, PermanentError } from '../base/errors.ts';
import { isIpv4Cidr } from '../spec/cidr.ts';
import { readSurroundings, surroundingsSchema } from './surroundings.ts';
import { readVitals, vitalsShape } from './vitals.ts';

const traitSchema = z.enum([
  'systemd',
  'cgroup2',
  'swap',
  'lockedOpt',
  'selinux',
  'selinuxEnforcing',
  'containerPolicy',
  'firewalld',
  'ufw',
  'vmxnet3',
  'networkManager',
  'resolvedUpstream',
  'noServiceRoute',
  'etcdData',
  'etcdDamaged',
  'probePod',
  'forwardingOff',
  'kubeVipLinkLost',
  'backupTimerOff',
  'rkeSnapshot',
]);

const strings = z.array(z.string());

/** Its IPv4 addresses have their prefix lengths. */
const interfaceSchema = z.object({
  name: z.string(),
  isUp: z.boolean(),
  addresses: strings,
  mtu: z.coerce.number().optional(),
});
export type NetworkInterface = z.infer<typeof interfaceSchema>;

const packageManagerSchema = z.enum(['apt-get', 'dnf', 'zypper']);
export type PackageManager = z.infer<typeof packageManagerSchema>;

export const factsSchema = z.object({
  kernel: z.string(),
  kernelRelease: z.string().optional(),
  machine: z.string(),
  cpus: z.coerce.number().optional(),
  memoryKibibytes: z.coerce.number().optional(),
  packageManager: packageManagerSchema.optional(),
  os: z.string().default('Linux'),
  machineId: z.string().default(''),
  bootId: z.string(),
  glibc: z.string().optional(),
  has: z.array(traitSchema),
  missingCommands: strings,
  missingModules: strings,
  controllers: strings,
  freeMebibytes: z.coerce.number().optional(),
  clockSkewSeconds: z.number(),
  addresses: strings,
  /** Absent from the facts that an earlier Keelson stored. */
  interfaces: z.array(interfaceSchema).optional(),
  /** What the node's address resolves to on the host, where it is a name. */
  resolvedAddresses: strings,
  nameservers: strings,
  /** As `6443/tcp`. */
  listening: strings,
  leftovers: strings,
  surroundings: surroundingsSchema.optional(),
  owner: z
    .object({ clusterId: z.string(), node: z.string(), keysId: z.string(), clusterName: z.string() })
    .optional(),
  epoch: z.coerce.number(),
  generation: z.coerce.number(),
  tenure: z.coerce.number().optional(),
  revision: z.coerce.number().optional(),
  /** Components whose restart was begun and not seen through. */
  owed: strings,
  /** The digest that each intact folder of programs was installed from. */
  artifacts: z.record(z.string(), z.string()),
  /** The digest of each image that came from a bundle and is pinned. */
  images: z.record(z.string(), z.string()).optional(),
  /** What the units are set to run, as `etcd-3.6.14`. */
  programs: strings.optional(),
  /** One that is hung is not active. */
  units: z.record(z.string(), z.object({ active: z.boolean(), enabled: z.boolean() })),
  files: z.record(z.string(), z.object({ mode: z.string(), digest: z.string() })),
  ...vitalsShape,
  /** Only a takeover in place looks for this. */
  rke: z
    .object({
      socket: z.string(),
      /** For each that exists: whether it runs, or Docker would start it again. */
      containers: z.record(z.string(), z.boolean()),
      digests: z.record(z.string(), z.string()),
      etcdFolder: z.string().optional(),
    })
    .optional(),
  /** What warnings are made from. */
  upkeep: z
    .object({
      rebootReason: z.string().optional(),
      etcdBytes: z.coerce.number().optional(),
      disks: z.array(z.object({ mount: z.string(), percentUsed: z.number() })),
      certificatesExpireAt: z.number().optional(),
      /** Seconds since the timer last saved and uploaded a backup, or else since it was set to. */
      backupAge: z.coerce.number().optional(),
      uploadAge: z.coerce.number().optional(),
      backupError: z.string().optional(),
      /** Its time, size and file name. */
      newestBackup: z.string().optional(),
      /** The last backups that the timer and `snapshot save` sent to S3. */
      uploaded: strings.optional(),
    })
    .optional(),
});
export type Facts = z.infer<typeof factsSchema>;

/** Of the program that one of the host's units is set to run. */
export function installedVersion({ programs = [] }: Facts, name: string): string | undefined {
  return programs.find((program) => program.startsWith(`${name}-`))?.slice(name.length + 1);
}

export function hasLostEtcdData({ has }: Facts): boolean {
  return !has.includes('etcdData') || has.includes('etcdDamaged');
}

export function isOutOfSpace({ etcd }: Facts): boolean {
  return etcd?.alarms.includes('NOSPACE') ?? false;
}

const faultSchema: z.ZodType<Fault> = z.object({
  host: z.string().optional(),
  cause: z.string(),
  remedy: z.string(),
});

const seenHostSchema = z.object({
  facts: factsSchema,
  hostKey: z.string(),
  bastionHostKey: z.string().optional(),
  /** Which of the spec's `ssh_client.identities` it and the bastion accepted. */
  identity: z.number().optional(),
  bastionIdentity: z.number().optional(),
  allowsTunnel: z.boolean(),
});
export type SeenHost = z.infer<typeof seenHostSchema>;

/** A host that could not be inspected is an observation too, so that preflight can report every host at once. */
export const observationSchema = z.union([seenHostSchema, z.object({ faults: z.array(faultSchema) })]);
export type Observation = z.infer<typeof observationSchema>;

/** A file that holds no certificate is drift, and is reported as that. */
function firstExpiry(certificates: string[]): number | undefined {
  const expiries = certificates.flatMap(
    (base64) => attempt(() => Date.parse(new X509Certificate(Buffer.from(base64, 'base64')).validTo)) ?? [],
  );
  return expiries.length > 0 ? Math.min(...expiries) : undefined;
}

/** Reads what inspect.sh printed. */
export function parseFacts(host: string, output: string, nowMs: number): Facts {
  const lines = output.split('\n');
  const all = (name: string): string[] =>
    lines.filter((line) => line.startsWith(`${name} `)).map((line) => line.slice(name.length + 1));
  const words = (name: string): string[][] => all(name).map((value) => value.split(' '));
  const owner = words('owner')[0];
  const [epoch = 0, generation = 0, tenure, revision] = words('marks')[0] ?? [];

  const mtus = new Map(words('mtu').map(([name, mtu]) => [name, mtu]));

  const vitals = readVitals(all);

  const parsed = factsSchema.safeParse({
    ...vitals,
    kernel: all('kernel')[0],
    kernelRelease: all('kernelRelease')[0],
    machine: all('machine')[0],
    cpus: all('cpus')[0],
    memoryKibibytes: all('memoryKibibytes')[0],
    packageManager: all('packageManager')[0],
    os: all('os')[0],
    machineId: all('machineId')[0],
    bootId: all('bootId')[0],
    glibc: all('glibc')[0],
    has: all('has'),
    missingCommands: all('missingCommand'),
    missingModules: all('missingModule'),
    controllers: all('controller'),
    freeMebibytes: all('freeMebibytes')[0],
    clockSkewSeconds: Number(all('clock')[0]) - Math.floor(nowMs / 1000),
    addresses: all('address'),
    interfaces: words('interface').map(([listed = '', state = '', ...addresses]) => {
      // A VLAN or a veth is listed as name@parent.
      const name = listed.replace(/@[^@]*$/, '');
      const isUp = ['UP', 'UNKNOWN'].includes(state);
      return { name, isUp, addresses: addresses.filter(isIpv4Cidr), mtu: mtus.get(name) };
    }),
    resolvedAddresses: all('resolvedAddress'),
    nameservers: all('nameserver'),
    listening: all('listening'),
    leftovers: all('leftover'),
    surroundings: readSurroundings(all),
    owner: owner && { clusterId: owner[0], node: owner[1], keysId: owner[2], clusterName: owner[3] },
    epoch,
    generation,
    tenure,
    revision,
    owed: all('owed'),
    programs: all('program'),
    artifacts: Object.fromEntries(words('artifact').map(([digest, directory]) => [directory, digest])),
    ...(all('image').length > 0 && { images: Object.fromEntries(words('image')) }),
    units: Object.fromEntries(
      words('unit').map(([name = '', active, enabled]) => [
        name,
        { active: active === 'active' && !vitals.ailments?.[name]?.isHung, enabled: enabled === 'enabled' },
      ]),
    ),
    files: Object.fromEntries(words('file').map(([mode, digest, path]) => [path, { mode, digest }])),
    rke: all('rkeSocket')[0] && {
      socket: all('rkeSocket')[0],
      containers: Object.fromEntries(
        words('rkeContainer').map(([name = '', isRunning, policy]) => [
          name.slice(1),
          isRunning === 'true' || (policy || 'no') !== 'no',
        ]),
      ),
      digests: Object.fromEntries(words('rkeDigest')),
      etcdFolder: all('rkeEtcdFolder')[0],
    },
    upkeep: {
      rebootReason: all('rebootReason')[0],
      etcdBytes: all('etcdBytes')[0],
      disks: words('disk').map(([percent, ...mount]) => ({
        mount: mount.join(' '),
        percentUsed: Number(percent) || 0,
      })),
      certificatesExpireAt: firstExpiry(all('certificate')),
      backupAge: all('backupAge')[0],
      uploadAge: all('uploadAge')[0],
      backupError: all('backupError')[0],
      newestBackup: all('newestBackup')[0],
      uploaded: all('uploaded'),
    },
  });
  if (parsed.success) return parsed.data;
  throw new PermanentError({
    host,
    cause: `Its facts could not be read (${parsed.error.issues.map((issue) => issue.path.join('.')).join(', ')}).`,
    remedy:
      'Check that it is a systemd Linux machine with GNU coreutils, and that /var/lib/keelson is undamaged.',
  });
}
