// All that the simulation knows of Keelson's scripts. It runs no shell: it picks out the lines that `call` and `assign` write.
import { createSecureContext, type SecureContext } from 'node:tls';
import { encode } from 'dns-packet';
import { sha256 } from '../../shared/base/digest.ts';
import type { Machine } from './machine.ts';

export interface Reply {
  output: string[];
  code?: number;
  /** For a script that goes on until its input is closed: the rest of its output. */
  onRelease?(): string[];
}

const API_SERVER = '/etc/keelson/kube-apiserver';
const STARTS = ['start_unit', 'start_loaded_unit'];
const IS_READ = /\.(service|crt|key|pem)$/;

/** The marker that a script's output is to be set between, once all of the script has arrived. */
export function markerOf(input: string): string | undefined {
  const marker = /keelson-[0-9a-f-]{36}/.exec(input)?.[0];
  return marker && input.slice(-200).includes(marker) && /\n\}[^\n]*\n$/.test(input.slice(-200))
    ? marker
    : undefined;
}

function variable(script: string, name: string): string | undefined {
  return new RegExp(`^${name}='([^']*)'`, 'm').exec(script)?.[1];
}

/** Each line that starts with a name and quoted words. */
function callsIn(script: string): [name: string, args: string[]][] {
  return [...script.matchAll(/^(\w+)((?: '[^'\n]*')+)/gm)].map(([, name = '', words = '']) => [
    name,
    words.slice(2, -1).split("' '"),
  ]);
}

function failure(cause: string): Reply {
  return { output: [`::cause:: ${cause}`, '::remedy:: Look at the simulation.'], code: 64 };
}

function programOf({ files }: Machine, unit: string): string | undefined {
  const content = files.get(`/etc/systemd/system/${unit}.service`)?.content ?? '';
  return new RegExp(`/opt/keelson/(${unit}-[^/]*)/`).exec(content)?.[1];
}

/** Undefined unless its API server runs. */
export function servingContext({ units, files }: Machine): SecureContext | undefined {
  if (!units.get('kube-apiserver')) return undefined;
  const [cert, key, ca] = ['apiserver.crt', 'apiserver.key', 'ca.crt'].map(
    (name) => files.get(`${API_SERVER}/${name}`)?.content,
  );
  return createSecureContext({ cert, key, ca });
}

/** Raises the epoch, or says why the host turns this writer away. */
function fence(machine: Machine, script: string): Reply | undefined {
  const marks = ['epoch', 'generation', 'tenure', 'revision'].map((name) => Number(variable(script, name)));
  if (!machine.owner?.startsWith(`${variable(script, 'cluster_id')} ${variable(script, 'node_name')} `))
    return failure('It no longer belongs to this cluster.');
  if (machine.marks.some((seen, at) => seen > (marks[at] ?? 0)))
    return { ...failure('A newer run has taken over this host.'), code: 77 };
  machine.marks = marks;
  machine.counts.writes++;
  return undefined;
}

function installation(machine: Machine): string[] {
  return [
    `owner ${machine.owner}`,
    `marks ${machine.marks.join(' ')}`,
    ...(machine.hasEtcdData ? ['has etcdData', 'etcdBytes 20000000', 'backupAge 60'] : []),
    ...machine.backups
      .listing()
      .slice(-1)
      .map((line) => `newestBackup ${line}`),
    ...[...machine.owed].map((name) => `owed ${name}`),
    ...[...machine.artifacts].map(([folder, digest]) => `artifact ${digest} ${folder}`),
    ...[...machine.units].map(
      ([unit, isActive]) => `unit ${unit} ${isActive ? 'active' : 'inactive'} enabled`,
    ),
    ...['etcd', 'kube-apiserver'].flatMap((unit) => programOf(machine, unit)?.replace(/^/, 'program ') ?? []),
    ...[...machine.files].map(([path, { mode, digest }]) => `file ${mode} ${digest} ${path}`),
    'disk 20 /',
    ...(machine.upkeep.needsReboot ? ['rebootReason its packages ask for it'] : []),
  ];
}

/** Every packet arrives, and every resolver gives the API's address. */
function podNetwork(script: string): string[] {
  const data = variable(script, 'api_service');
  if (data === undefined) return [];
  const answer = encode({ type: 'response', answers: [{ type: 'A', name: 'kubernetes', data }] });
  return ['has probePod', `podAnswer resolver ${answer.toString('base64')}`];
}

function inspect(machine: Machine, script: string): Reply {
  if (variable(script, 'fence_first')) fence(machine, script);
  const { internalAddress: address, owner } = machine;
  const id = sha256(address).slice(0, 32);
  return {
    output: [
      ...['kernel Linux', 'machine x86_64', 'os Simulated Linux', 'glibc 2.36', 'has systemd', 'has cgroup2'],
      ...[`machineId ${id}`, `bootId ${machine.bootId}`, 'packageManager apt-get', 'freeMebibytes 20000'],
      ...['cpu', 'cpuset', 'memory', 'pids'].map((name) => `controller ${name}`),
      ...['address 127.0.0.1', `address ${address}`, `interface eth0 UP ${address}/15`],
      ...['nameserver 192.0.2.53', 'listening 22/tcp'],
      ...(owner ? installation(machine) : []),
      ...(owner ? podNetwork(script) : []),
      `clock ${Math.floor(Date.now() / 1000)}`,
    ],
  };
}

function startUnit(machine: Machine, unit: string): void {
  if (machine.units.get(unit) && !machine.owed.has(unit)) return;
  machine.units.set(unit, true);
  if (unit === 'etcd') machine.hasEtcdData = true;
  if (unit !== 'kubelet') return;
  machine.counts.kubeletStarts++;
  machine.kubeletStartedAt = Math.floor(Date.now() / 1000);
  machine.kubernetes.report(machine.name, programOf(machine, unit)?.replace('kubelet-', 'v'), machine.bootId);
}

function unescaped(text: string): string {
  return text.replace(/\\x(..)/g, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)));
}

function putFile(
  { files, owed }: Machine,
  [unit, path = '', mode = '', digest = '', text = '']: string[],
): void {
  if (unit && files.get(path)?.digest !== digest) owed.add(unit);
  const content = IS_READ.test(path) ? unescaped(text) : undefined;
  // A copy, since a slice of the script would keep all of it in memory.
  files.set(structuredClone(path), structuredClone({ mode, digest, content }));
}

function saveBackup({ backups }: Machine, job: string, name?: string): string {
  const [sealed = '', mac = ''] = ['sealed_keys', 'mac_key'].map((key) =>
    structuredClone(variable(job, key)),
  );
  return backups.save(structuredClone(name), { sealed, mac });
}

function patch({ upkeep, bootId }: Machine): string[] {
  const { packages = 0, needsReboot } = upkeep;
  upkeep.packages = 0;
  return [`::upgraded:: ${packages}`, ...(needsReboot ? [`::boot:: ${bootId}`] : [])];
}

function leaveBoot(machine: Machine, id: string): Reply {
  const { bootId } = machine;
  if (bootId === id) machine.reboot();
  return { output: [`::boot:: ${bootId}`] };
}

function runJob(machine: Machine, launcher: string, job: string): Reply {
  machine.owner ??= structuredClone(variable(launcher, 'new_owner')) || undefined;
  const refusal = fence(machine, launcher);
  if (refusal) return refusal;
  const output: string[] = [];
  for (const [name, args] of callsIn(job)) {
    const [first = '', second = '', third = ''] = args;
    if (STARTS.includes(name) && machine.condition === 'failing') return failure(`${first} keeps exiting.`);
    if (name === 'install_artifact') machine.artifacts.set(structuredClone(first), structuredClone(third));
    else if (name === 'put_file') putFile(machine, args);
    else if (name === 'drop_file') machine.files.delete(second);
    else if (STARTS.includes(name)) startUnit(machine, structuredClone(first));
    else if (name === 'settle') machine.owed.delete(first);
    else if (name === 'report_start_time') output.push(`::started:: ${machine.kubeletStartedAt}`);
    else if (name === 'save_before_change')
      output.push(`::saved:: ${saveBackup(machine, job, `generation-${first}`)}`);
    else if (name === 'patch_host') output.push(...patch(machine));
    else if (name === 'save_named') saveBackup(machine, job, first);
  }
  if (/^save_and_upload_if_due$/m.test(job)) saveBackup(machine, job);
  return { output };
}

function keepCopy(machine: Machine, script: string): Reply {
  machine.copy =
    structuredClone(/^printf '%s' '([^']*)' \| write_atomically/m.exec(script)?.[1]) ?? machine.copy;
  return { output: [] };
}

function printFiles({ files, copy }: Machine, paths: string[]): Reply {
  const output = paths.flatMap((path) => {
    const content = path.endsWith('/recovery') ? copy : files.get(path)?.content;
    return content === undefined ? [] : `::file:: ${path} ${Buffer.from(content).toString('base64')}`;
  });
  return { output };
}

function listen(machine: Machine): Reply {
  const heard: string[] = [];
  machine.heard = heard;
  return { output: ['listening'], onRelease: () => heard };
}

function probe({ network }: Machine, [name = '', ...targets]: string[]): Reply {
  const isAnswered = (target: string): boolean => {
    const [address = '', , protocol] = target.split('/');
    if (protocol === 'udp') network.get(address)?.heard?.push(name);
    return protocol === 'tcp' && network.has(address);
  };
  return { output: targets.filter(isAnswered) };
}

/** A script that it does not know fails, so that no new one passes for done. */
export function answer(machine: Machine, script: string): Reply {
  const job = variable(script, 'job_script');
  if (job !== undefined) return runJob(machine, script, Buffer.from(job, 'base64').toString());
  if (variable(script, 'fence_first') !== undefined) return inspect(machine, script);
  if (/^raise_epoch$/m.test(script)) return fence(machine, script) ?? keepCopy(machine, script);
  if (/\|\| report_marks$/m.test(script)) return { output: [`marks ${machine.marks.join(' ')}`] };

  const calls = callsIn(script);
  const argsOf = (wanted: string): string[][] =>
    calls.flatMap(([name, args]) => (name === wanted ? [args] : []));
  const [paths] = argsOf('print_files');
  if (paths) return printFiles(machine, paths);
  const [[boot] = []] = argsOf('leave_boot');
  if (boot) return leaveBoot(machine, boot);
  const [probed] = argsOf('probe');
  if (probed) return probe(machine, probed);
  if (argsOf('listen').length > 0) return listen(machine);
  const checksums = argsOf('fetch').flatMap(([url = '', to]) =>
    to === '-' ? ['::next::', sha256(url)] : [],
  );
  if (checksums.length > 0) return { output: checksums };
  if (/^list_here$/m.test(script))
    return { output: machine.backups.listing().map((line) => `::found:: ${line}`) };
  const [[backup] = []] = argsOf('report_part');
  if (backup) return { output: [`::part:: ${machine.backups.part(backup)}`] };
  const [members] = argsOf('report_healthy');
  if (members) return { output: members.map((url) => `::healthy:: ${url}`) };
  if (/^\(\ntrue\n\)$/m.test(script)) return { output: [] };
  return failure(`The simulation does not know the script that ends: ${JSON.stringify(script.slice(-300))}`);
}
