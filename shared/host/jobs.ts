import { PendingError, PermanentError, TransientError } from '../base/errors.ts';
import { assign } from '../base/shell.ts';
import type { Cluster } from '../model/cluster.ts';
import { type Marks, marksOf, marksSchema } from '../model/marks.ts';
import type { ScriptResult, Session } from '../ssh/session.ts';
import fenceScript from './scripts/fence.sh?raw';
import jobScript from './scripts/job.sh?raw';

/** Who is writing to a host. The host refuses another cluster, another node's name, an older run and an older home. */
export interface Writer extends Marks {
  clusterId: string;
  node: string;
  epoch: number;
}

export function writerOf(cluster: Pick<Cluster, 'id' | 'epoch' | keyof Marks>, node: string): Writer {
  return { clusterId: cluster.id, node, epoch: cluster.epoch, ...marksOf(cluster) };
}

export interface Job {
  name: string;
  script: string;
  /** Lets the job take a host that nobody owns. */
  claim?: { keysId: string; clusterName: string };
  /** Run in the SSH session first; it may exit, and then no job starts. */
  guard?: string;
  waitSeconds?: number;
}

const EXIT_TRANSIENT = 75;
const EXIT_PENDING = 76;
const EXIT_SUPERSEDED = 77;
const EXIT_NAME_TAKEN = 78;
/** Short of a step's time limit by enough for the work around it. */
const WAIT_SECONDS = 240;

/** The host has seen a newer run, or a newer home. */
export class TurnedAwayError extends PermanentError {}

/** The host has a snapshot of the name that it was to save one under. */
export class NameTakenError extends PermanentError {}

export function fenced({ clusterId, node, epoch, generation, tenure, revision }: Writer): string {
  const variables = { cluster_id: clusterId, node_name: node, epoch, generation, tenure, revision };
  return `${assign(variables)}\n${fenceScript}`;
}

/** The values of a script's `::tag:: value` lines. */
export function tagged(output: string, tag: string): string[] {
  const prefix = `::${tag}:: `;
  return output.split('\n').flatMap((line) => (line.startsWith(prefix) ? [line.slice(prefix.length)] : []));
}

/** A script's output, or the typed error that its `fail` call describes. */
export function outputOf(host: string, { code, stdout, stderr }: ScriptResult): string {
  if (code === 0) return stdout;
  if (code === EXIT_PENDING) throw new PendingError(`${host}: still working`);
  const details = `${stdout}\n${stderr}`.split('\n').filter((line) => line.trim() && !line.startsWith('::'));
  const cause = tagged(stdout, 'cause')[0] ?? `A command failed with exit code ${code}.`;
  const restored = tagged(stdout, 'restored').join(', ');
  const rollback = restored && ` Rolled back on this host: ${restored}.`;
  const fault = {
    host,
    cause: [cause + rollback, ...details.slice(-10).map((line) => `    ${line.slice(0, 400)}`)].join('\n'),
    remedy: tagged(stdout, 'remedy')[0] ?? 'Correct what the output names, then run the command again.',
  };
  if (code === EXIT_SUPERSEDED) throw new TurnedAwayError(fault);
  if (code === EXIT_NAME_TAKEN) throw new NameTakenError(fault);
  throw code === EXIT_TRANSIENT ? new TransientError(fault) : new PermanentError(fault);
}

/** Runs a script that changes a host: fenced, and detached so that it outlives a lost connection. */
export async function runJob(session: Session, writer: Writer, job: Job): Promise<string> {
  const { waitSeconds = WAIT_SECONDS, claim } = job;
  const script = [fenced(writer), 'set -euo pipefail', 'require_current_epoch', job.script].join('\n');
  const variables = assign({
    job_name: job.name,
    job_script: Buffer.from(script).toString('base64'),
    wait_seconds: waitSeconds,
    new_owner: claim ? [writer.clusterId, writer.node, claim.keysId, claim.clusterName].join(' ') : '',
  });
  const launcher = [fenced(writer), job.guard ?? '', variables, jobScript].join('\n');
  return outputOf(session.label, await session.run(launcher, { timeoutMs: (waitSeconds + 60) * 1000 }));
}

/** For a write that is over at once. Like a job, it first has the host remember the writer's epoch and marks. */
export async function runFenced(session: Session, writer: Writer, script = ''): Promise<void> {
  const lines = [
    fenced(writer),
    'set -eo pipefail',
    'is_ours || require_current_epoch',
    'open_gate',
    'require_current_epoch',
    'raise_epoch',
    script,
  ];
  outputOf(session.label, await session.run(lines.join('\n')));
}

/** Undefined if the host is not the writer's node. */
export async function readMarks(session: Session, writer: Writer): Promise<Marks | undefined> {
  const output = outputOf(session.label, await session.run(`${fenced(writer)}\n! is_ours || report_marks`));
  const [, generation, tenure, revision] = /^marks (.+)$/m.exec(output)?.[1]?.split(' ').map(Number) ?? [];
  return generation === undefined ? undefined : marksSchema.parse({ generation, tenure, revision });
}
