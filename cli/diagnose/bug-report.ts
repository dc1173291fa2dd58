// Gathers one archive for a bug report. Whatever cannot be read is named in it, and stops nothing else.

import { existsSync, readFileSync } from 'node:fs';
import { currentHome } from '../../infra/embedded/home.ts';
import { messageOf } from '../../shared/base/errors.ts';
import { ApiError, type KeelsonClient } from '../../shared/contract/client.ts';
import type { ClusterStatus } from '../../shared/contract/cluster.ts';
import { counted } from '../../shared/contract/counted.ts';
import type { Execution } from '../../shared/contract/execution.ts';
import type { Finding, HostDiagnosis } from '../../shared/contract/history.ts';
import { withoutCredentials } from '../../shared/host/masking.ts';
import { remoteHome } from '../connect.ts';
import { describeFailure, follow } from '../executions/follow.ts';
import { statusIfAny } from '../status/readiness.ts';
import { Archive } from './archive.ts';

/** With its index, it is under the 25 MB that mail and issue trackers commonly take. */
const MAX_BYTES = 20 * 1024 * 1024;
const MOST = { listed: 100, unsuccessful: 5, steps: 1000, errors: 20 };

const CONTENTS = `status.json      The cluster's conditions, warnings and nodes
executions.json  Its latest executions
executions/      The steps and plans of those that failed or are still running
cluster/         What its API says: health, nodes, system pods and events
hosts/           Each host's units and journals, etcd's status, and system pods' logs

Secrets are masked. Names and addresses are not.`;

interface Diagnosis {
  findings: Finding[];
  hosts: HostDiagnosis[];
  gaps: string[];
}

function jsonFile(name: string, value: unknown): Finding {
  const masked = (_: string, item: unknown): unknown =>
    typeof item === 'string' ? withoutCredentials(item) : item;
  return { name, text: JSON.stringify(value, masked, 2) };
}

function inFolder(folder: string, findings: Finding[]): Finding[] {
  return findings.map(({ name, text }) => ({ name: `${folder}/${name}`, text }));
}

async function diagnosisOf(client: KeelsonClient, name: string, nodes?: string[]): Promise<Diagnosis> {
  try {
    const execution = await follow(client, await client.history.diagnose(name, nodes, { full: true }));
    return {
      findings: execution.findings ?? [],
      hosts: await client.history.diagnosis(name, execution.id),
      gaps: execution.status === 'SUCCEEDED' ? [] : [describeFailure(execution)],
    };
  } catch (error) {
    // A node's name was mistyped.
    if (error instanceof ApiError && error.status === 404) throw error;
    return { findings: [], hosts: [], gaps: [messageOf(error)] };
  }
}

async function filesOfExecution(client: KeelsonClient, { cluster, id }: Execution): Promise<Finding[]> {
  const [{ plan, findings, ...execution }, progress] = await Promise.all([
    client.execution(cluster, id),
    client.progress(cluster, id),
  ]);
  // The spec's values may be private without being secret, and a plan of an earlier release masked fewer.
  const differences = plan?.differences?.map(({ path }) => ({ path }));
  return [
    jsonFile(`${id}.json`, { ...execution, progress: progress.slice(-MOST.steps) }),
    ...(plan ? [jsonFile(`${id}.plan.json`, { ...plan, differences })] : []),
  ];
}

/** The stacks of Keelson's own faults. The rest of the log repeats the steps, or is about other clusters. */
function unexpectedErrors(executions: Execution[]): Finding[] {
  if (process.env.KEELSON_URL || !existsSync(currentHome().log)) return [];
  const lines = readFileSync(currentHome().log, 'utf8')
    .split('\n')
    .filter((line) => line.includes('"Unexpected error"') && executions.some(({ id }) => line.includes(id)));
  const text = withoutCredentials(lines.slice(-MOST.errors).join('\n'));
  return text ? [{ name: 'unexpected-errors.log', text }] : [];
}

function filesOfHost({ host, error, system, units, etcd, pods = [] }: HostDiagnosis): Finding[] {
  return inFolder(`hosts/${host}`, [
    error ? { name: 'error.txt', text: error } : { name: 'system.txt', text: system ?? '' },
    ...units.map(({ name, status, journal }) => ({ name: `${name}.txt`, text: `${status}\n\n${journal}` })),
    ...(etcd ? [{ name: 'etcd-status.txt', text: etcd }] : []),
    ...inFolder('pods', pods),
  ]);
}

/** If not all fit, those that the rest depend on matter most, and of each kind those in trouble. */
export function byInterest(hosts: HostDiagnosis[], nodes: ClusterStatus['nodes']): HostDiagnosis[] {
  const records = new Map(nodes.map((node) => [node.name, node]));
  const rank = ({ host, error, units }: HostDiagnosis): number => {
    const { state, roles = [] } = records.get(host) ?? {};
    const hasUnitDown = units.some((unit) => unit.state !== 'active' && unit.name !== 'keelson-backup');
    const isTroubled = Boolean(error) || hasUnitDown || state !== 'Ready';
    return (roles.some((role) => role !== 'worker') ? 0 : 2) + (isTroubled ? 0 : 1);
  };
  return hosts.toSorted((a, b) => rank(a) - rank(b));
}

export async function bugReport(
  client: KeelsonClient,
  name: string,
  { version, id }: { version: string; id: string },
  nodes?: string[],
): Promise<{ content: Buffer; gaps: string[] }> {
  const [status, executions] = await Promise.all([
    statusIfAny(client, name),
    client.executions(name, MOST.listed),
  ]);
  if (!status && executions.length === 0) throw new Error(`There is no cluster named "${name}".`);
  const { findings, hosts, gaps }: Diagnosis = status
    ? await diagnosisOf(client, name, nodes)
    : { findings: [], hosts: [], gaps: [`"${name}" does not exist now, so only its executions are left.`] };

  const at = new Date().toISOString();
  const archive = new Archive(`keelson-${name}-${at.slice(0, 19).replace(/\D/g, '')}`, MAX_BYTES);
  const unsuccessful = executions.filter((each) => each.status !== 'SUCCEEDED').slice(0, MOST.unsuccessful);
  const tooLarge: string[] = [];
  const add = (subject: string, files: Finding[]): void =>
    void (archive.add(files) || tooLarge.push(subject));
  add('the status', [
    ...(status ? [jsonFile('status.json', status)] : []),
    jsonFile('executions.json', executions),
  ]);
  add('the cluster', inFolder('cluster', findings));
  add('the errors', inFolder('executions', unexpectedErrors(unsuccessful)));
  for (const execution of unsuccessful) {
    await filesOfExecution(client, execution).then(
      (files) => add(execution.id, inFolder('executions', files)),
      (error: unknown) => gaps.push(`Execution ${execution.id} could not be read: ${messageOf(error)}`),
    );
  }
  for (const host of byInterest(hosts, status?.nodes ?? [])) add(host.host, filesOfHost(host));

  const unread = hosts.filter(({ error }) => error).map(({ host }) => host);
  if (findings.some((finding) => finding.name === 'error.txt'))
    gaps.push("The cluster's API could not be read.");
  if (unread.length > 0)
    gaps.push(`${counted(unread.length, 'host')} could not be read: ${unread.join(', ')}.`);
  if (tooLarge.length > 0)
    gaps.push(`There was no room for ${tooLarge.join(', ')}. Choose hosts with --node.`);
  const home = remoteHome() ?? 'an embedded home';
  const origin = `Keelson ${version} (${id.slice(0, 12)}), Node ${process.version}, ${process.platform} ${process.arch}, ${home}`;
  const index = [`${name}, at ${at}\n${origin}`, CONTENTS, ...gaps.map(withoutCredentials)].join('\n\n');
  return { content: await archive.finish(index), gaps };
}
