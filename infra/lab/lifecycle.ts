import { existsSync } from 'node:fs';
import { readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { isDeepStrictEqual } from 'node:util';
import { parseDocument } from 'yaml';
import { ensureCache, ensureDebianPackages, ensureKubernetes } from './cache.ts';
import { ensureLabCgroups, removeLabCgroups } from './cgroups.ts';
import { copyInto, createFiles, linkKubectl, readKernel, writeSpec } from './create.ts';
import { CURRENT_KUBERNETES_VERSION, ensureCurrent } from './current.ts';
import { removeDisk, startHost, stopHost } from './hosts.ts';
import type { Log } from './layer.ts';
import { NAMESPACE_FILE, paths } from './layout.ts';
import { ensureNetwork, removeNetwork, unplug } from './network.ts';
import { canAccelerate } from './qemu.ts';
import {
  type LabRecord,
  readRecord,
  requireHost,
  requireRecord,
  runningRecord,
  withLock,
  writeRecord,
} from './record.ts';
import { ensureGoRelease } from './releases.ts';
import { installMissing, labUnavailableReason, vmsUnavailableReason } from './requirements.ts';
import { removeTree, settleAll } from './run.ts';
import { ensureServers } from './servers.ts';
import {
  bastionOf,
  describeShape,
  parseKubernetesVersion,
  QUICK_KUBERNETES_VERSION,
  shapeOf,
} from './shape.ts';
import { needsCgroupV1Flag, sharesKernel } from './spec.ts';
import type { Lab, LabHost, LabOptions, LabShape, Project } from './types.ts';

const silent: Log = () => {};

async function start(record: LabRecord, log: Log): Promise<void> {
  const { hosts } = record.lab;
  log(`Starting ${hosts.map((host) => host.name).join(', ')}`);
  if (record.shape.vms > 0 && !canAccelerate()) {
    log('This machine has no hardware virtualisation, so virtual machines are emulated, and slow.');
  }
  await ensureLabCgroups(log);
  await ensureNetwork();
  const bastion = bastionOf(hosts);
  await settleAll([ensureServers(record.programsRoot), bastion && startHost(record, bastion)]);
  await settleAll(hosts.filter((host) => host !== bastion).map((host) => startHost(record, host)));
}

async function remove(): Promise<void> {
  await rm(paths.record, { force: true });
  await removeLabCgroups();
  await settleAll((existsSync(paths.hosts) ? await readdir(paths.hosts) : []).map(unplug));
  await removeNetwork();
  await removeTree(paths.state);
}

async function create(shape: LabShape, version: string, log: Log): Promise<Lab> {
  await installMissing('lab', log);
  if (shape.vms > 0) await installMissing('vms', log);
  const cache = await ensureCache(shape, version, log);
  // An interrupted attempt may have left part of a lab.
  await remove();
  const record = await createFiles(shape, cache, version);
  await start(record, log);
  writeRecord(record);
  return record.lab;
}

async function publish(version: string, log: Log): Promise<string> {
  const tree = await ensureKubernetes(version, log);
  await copyInto(paths.mirror, tree);
  return tree;
}

/** Changes only what the version needs, because the user may have edited the spec. */
async function switchVersion({ lab, shape }: LabRecord, version: string, log: Log): Promise<void> {
  const spec = parseDocument(await readFile(paths.spec, 'utf8'));
  if (spec.get('kubernetes_version') === `v${version}`) return;
  await linkKubectl(await publish(version, log), version);
  if (shape.current) await copyInto(paths.mirror, ...(await ensureCurrent(version, log)).mirrors);
  spec.set('kubernetes_version', `v${version}`);
  if (sharesKernel(lab) && needsCgroupV1Flag(version, await readKernel())) {
    spec.setIn(['services', 'kubelet', 'extra_args', 'fail-cgroupv1'], 'false');
  }
  await writeFile(paths.spec, spec.toString());
}

/** Starts a lab, or whatever is off in the one that exists. It outlives this process. */
export async function labUp(options: LabOptions): Promise<Lab> {
  const { kubernetesVersion, log = silent } = options;
  const shape = shapeOf(options);
  const version = kubernetesVersion === undefined ? undefined : parseKubernetesVersion(kubernetesVersion);
  const reason = labUnavailableReason() ?? (shape.vms > 0 ? vmsUnavailableReason() : undefined);
  if (reason) throw new Error(reason);

  return withLock(async () => {
    const record = readRecord();
    const usual = shape.current ? CURRENT_KUBERNETES_VERSION : QUICK_KUBERNETES_VERSION;
    if (!record) return create(shape, version ?? usual, log);
    if (!isDeepStrictEqual(record.shape, shape)) {
      throw new Error(
        `This machine already has a lab of another shape (${describeShape(record.shape)}). ` +
          'Ask for that shape, or remove it with `keelson lab down`.',
      );
    }
    if (!existsSync(paths.spec)) await writeSpec(record.lab, record.kubernetesVersion);
    if (version) await switchVersion(record, version, log);
    await start(record, log);
    return record.lab;
  });
}

export async function currentLab(): Promise<Lab | undefined> {
  return runningRecord()?.lab;
}

/** Removes the lab, whole or half made, with its hosts' disks. The cache stays. */
export async function labDown(): Promise<void> {
  if (process.getuid?.() === 0 && process.platform === 'linux') return withLock(remove);
  if (existsSync(paths.state) || existsSync(NAMESPACE_FILE)) {
    throw new Error('Removing the lab needs root. Run the same command after: sudo env "PATH=$PATH"');
  }
}

/** Adds a release to the mirror, to upgrade to. The spec stays as it is. */
export async function publishKubernetes(version: string, log: Log = silent): Promise<void> {
  const parsed = parseKubernetesVersion(version);
  requireRecord();
  await withLock(() => publish(parsed, log));
}

/** Builds a release with Go, and adds it to the mirror. The spec stays as it is. */
export async function publishRelease(project: Project, version: string, log: Log = silent): Promise<void> {
  requireRecord();
  await copyInto(paths.mirror, await ensureGoRelease(project, version, log));
}

/** Fills the apt source that hosts point at. A quick lab starts without, to save the download. */
export async function publishDebianPackages(log: Log = silent): Promise<void> {
  requireRecord();
  await copyInto(paths.mirror, await ensureDebianPackages(log));
}

async function withHost(
  name: string,
  change: (record: LabRecord, host: LabHost) => Promise<void>,
): Promise<void> {
  // Asked before locking too, since the lock would refuse a user without root less helpfully.
  requireRecord();
  return withLock(() => {
    const record = requireRecord();
    return change(record, requireHost(record, name));
  });
}

/** Cuts a host's power. Its disk is kept; its memory, `/run` and network state are lost. */
export function powerOff(name: string): Promise<void> {
  return withHost(name, () => stopHost(name));
}

/** Boots a host from its disk, and waits until it answers SSH. */
export function powerOn(name: string): Promise<void> {
  return withHost(name, startHost);
}

/** Reinstalls a host at the same address, with a new disk, machine id and host key. */
export function rebuildHost(name: string): Promise<void> {
  return withHost(name, async (record, host) => {
    await stopHost(name);
    await removeDisk(name);
    await startHost(record, host);
  });
}
