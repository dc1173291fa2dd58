import type { ProgressEvent } from '../../shared/contract/execution.ts';
import { isCapable, paint, printable } from '../terminal/colour.ts';
import { tell } from '../terminal/output.ts';
import { formatRunning, subjectOf, underWay } from './format-running.ts';

/** A log that has been silent for this long is told what is under way. */
const SILENCE_MS = 30_000;
/** A step that is done may still bring bad news, such as a host that could not be inspected. */
const STYLES = { started: undefined, waiting: 'yellow', done: undefined, failed: 'red' } as const;

export function formatEvent(event: ProgressEvent, startedAt: string): string {
  const { at, state, message } = event;
  const seconds = ((Date.parse(at) - Date.parse(startedAt)) / 1000).toFixed(1).padStart(6);
  const text = { started: '...', waiting: `waiting: ${message}`, done: message, failed: 'FAILED' }[state];
  const outcome = paint(STYLES[state], text.split('\n')[0] ?? '');
  return `${paint('dim', `${seconds}s`)}  ${subjectOf(event).padEnd(30)} ${outcome}`;
}

/** A line for each step that waits or ends. On a terminal, what is under way is kept in one more line below them. */
export class ProgressView {
  readonly latest = new Map<string, ProgressEvent>();
  private readonly lastWait = new Map<string, string>();
  private toldAt = Date.now();

  constructor(
    private readonly startedAt: string,
    private readonly margin = '',
    private readonly isLive = isCapable(process.stderr),
  ) {}

  add(event: ProgressEvent): void {
    const subject = subjectOf(event);
    const isSameWait = event.state === 'waiting' && this.lastWait.get(subject) === event.message;
    if (event.state === 'waiting') this.lastWait.set(subject, event.message);
    this.latest.set(subject, event);
    if (event.state !== 'started' && !isSameWait) this.tell(formatEvent(event, this.startedAt));
  }

  tell(text: string): void {
    this.clear();
    tell(text.replace(/^/gm, this.margin));
    this.toldAt = Date.now();
  }

  refresh(): void {
    const seconds = `${Math.max(0, (Date.now() - Date.parse(this.startedAt)) / 1000)
      .toFixed(0)
      .padStart(6)}s`;
    if (!this.isLive) {
      const running = Date.now() - this.toldAt < SILENCE_MS ? [] : formatRunning(this.latest.values());
      if (running.length > 0) this.tell(`${seconds}  Still running: ${running.join('; ')}`);
      return;
    }
    const line = `${this.margin}${seconds}  ${underWay(this.latest.values()).map(subjectOf).join(', ')} ...`;
    this.clear();
    // A line that wraps cannot be cleared. Some terminals give their width as 0.
    process.stderr.write(printable(line.slice(0, (process.stderr.columns || 80) - 1), process.stderr));
  }

  clear(): void {
    if (this.isLive) process.stderr.write('\r\u001b[K');
  }
}
