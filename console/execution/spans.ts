// Progress events, paired into the bars of a timeline.

import { type Execution, NOT_INSPECTED, type ProgressEvent } from '../../shared/contract/execution.ts';
import { grouped } from '../../shared/contract/grouped.ts';
import type { RunStatus, StateRun } from './runs.ts';

export interface Span {
  id: string;
  step: string;
  status: RunStatus;
  from: number;
  to: number;
  message: string;
}

export interface Track {
  /** Absent for the steps that work on the whole cluster. */
  host?: string;
  /** Steps that run side by side each need a lane. */
  lanes: Span[][];
}

const STATUS_AFTER = { started: 'running', waiting: 'running', done: 'succeeded', failed: 'failed' } as const;

const WORST_FIRST: RunStatus[] = ['failed', 'lingering', 'aborted', 'succeeded'];
/** No step lasts longer, so one that has not reported its end by then never will. */
const LONGEST_STEP_MS = 15 * 60_000;

type Outcome = Pick<Execution, 'status' | 'finishedAt'>;

function spansOf(events: ProgressEvent[], { status: outcome, finishedAt }: Outcome, now: number): Span[] {
  const spans: (Span & { last: ProgressEvent })[] = [];
  for (const event of events) {
    const { id, at, step, state, message } = event;
    // A retry goes on with the bar of the attempt before it.
    const open = spans.findLast((span) => span.step === step && span.status === 'running');
    const latest = {
      status: message === NOT_INSPECTED ? 'failed' : STATUS_AFTER[state],
      to: Date.parse(at),
      last: event,
    };
    if (open) Object.assign(open, latest, message && { message });
    else spans.push({ id, step, from: Date.parse(at), message, ...latest });
  }
  return spans.map(({ last, ...span }): Span => {
    if (span.status !== 'running') return span;
    // A step that has used up its retries has only ever said that it waits.
    if (last.state === 'waiting' && outcome === 'FAILED') return { ...span, status: 'failed' };
    if (!finishedAt) return { ...span, to: now };
    // The end of an execution does not stop the step that is under way.
    if (last.state === 'started' && now - span.to < LONGEST_STEP_MS)
      return { ...span, to: now, status: 'lingering' };
    return { ...span, to: Math.max(span.to, Date.parse(finishedAt)), status: 'aborted' };
  });
}

function lanesOf(spans: Span[]): Span[][] {
  const lanes: Span[][] = [];
  for (const span of spans) {
    const free = lanes.find((lane) => (lane.at(-1)?.to ?? 0) <= span.from);
    if (free) free.push(span);
    else lanes.push([span]);
  }
  return lanes;
}

/** The cluster's own track, then those of hosts that failed, then the rest by name. */
export function tracksOf(events: ProgressEvent[], outcome: Outcome, now: number): Track[] {
  const rank = ({ host, lanes }: Track): number =>
    host === undefined ? 0 : lanes.flat().some(({ status }) => status === 'failed') ? 1 : 2;
  return [...grouped(events, ({ host }) => host)]
    .map(([host, own]) => ({ host, lanes: lanesOf(spansOf(own, outcome, now)) }))
    .sort((a, b) => rank(a) - rank(b) || (a.host ?? '').localeCompare(b.host ?? '', 'en', { numeric: true }));
}

/** A step for the whole cluster, such as Plan or Verify, starts a line of its error with each host that it blames. */
function blamedHosts(error: string, events: ProgressEvent[]): string[] {
  const hosts = new Set(events.map(({ host }) => host));
  const subjects = error.split('\n').map((line) => /^\s*([^\s:]+)/.exec(line)?.[1] ?? '');
  return [...new Set(subjects)].filter((subject) => hosts.has(subject));
}

/** A batch's label names only its first host, and cuts a long name short, so the events have to say who failed. */
export function failedHosts(run: StateRun, error: string, events: ProgressEvent[]): string[] {
  const { label, startedAt, endedAt } = run;
  if (label === undefined) return blamedHosts(error, events);
  if (events.some(({ host }) => host === label)) return [label];
  const during = events.filter(({ at }) => at >= startedAt && at <= (endedAt ?? at));
  const latest = new Map(during.map(({ host, state }) => [host, state]));
  return [...latest].flatMap(([host, state]) =>
    host && (state === 'failed' || state === 'waiting') ? host : [],
  );
}

/** A step reports under its function's name, which two states may share, so a bar finds its run by time. */
export function runBehind(
  { step, from }: Span,
  host: string | undefined,
  runs: StateRun[],
): StateRun | undefined {
  const at = new Date(from).toISOString();
  const open = runs.filter((run) => run.type === 'Task' && run.startedAt <= at && at <= (run.endedAt ?? at));
  const named = open.filter(({ name }) => name === step);
  const candidates = named.length > 0 ? named : open;
  return candidates.findLast(({ label }) => label === host) ?? candidates.at(-1);
}

export function spansIn(tracks: Track[]): (Span & { host?: string })[] {
  return tracks.flatMap(({ host, lanes }) => lanes.flat().map((span) => ({ ...span, host })));
}

/**
 * The history knows only whether a step returned to its machine. What it reported says what became of its hosts, also
 * after a cancel, and so has the last word.
 */
export function asReported(runs: StateRun[], tracks: Track[]): StateRun[] {
  const wasCut = runs.some(({ status }) => status === 'aborted');
  const reports = grouped(
    spansIn(tracks).filter(({ status }) => wasCut || status === 'failed'),
    (span) =>
      runBehind(span, span.host, runs) ??
      runs.findLast(({ name, status }) => name === span.step && status === 'aborted'),
  );
  return runs.map((run) => {
    const spans = reports.get(run) ?? [];
    const status = WORST_FIRST.find((each) => spans.some((span) => span.status === each));
    if (!status || !(run.status === 'aborted' || (run.status === 'succeeded' && status === 'failed')))
      return run;
    const endedAt = new Date(Math.max(...spans.map(({ to }) => to))).toISOString();
    const report = spans
      .map(({ host, message }) => message && `${host ? `${host}: ` : ''}${message}`)
      .join('\n')
      .trim();
    return { ...run, status, endedAt, report };
  });
}
