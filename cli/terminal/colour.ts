// Colours travel as marks, and become escape codes only once the text has lost its own control characters.
const CODES = {
  bold: [1, 22],
  dim: [2, 22],
  red: [31, 39],
  green: [32, 39],
  yellow: [33, 39],
} as const;
export type Style = keyof typeof CODES;

/** New in each process, so that text from a host cannot hold one. At worst it would choose among the codes above. */
const MARK = `\uE000${Math.random().toString(36).slice(2)}:`;
const MARKS = new RegExp(`${MARK}(${Object.values(CODES).flat().join('|')});`, 'g');

interface Stream {
  isTTY?: boolean;
}

/** Whether it understands escape codes. */
export function isCapable(stream: Stream): boolean {
  return Boolean(stream.isTTY) && process.env.TERM !== 'dumb';
}

function hasColour(stream: Stream): boolean {
  return isCapable(stream) && !process.env.NO_COLOR;
}

/** For text on its way to `print` or `tell`. */
export function paint(style: Style | undefined, text: string): string {
  if (!style || !(hasColour(process.stdout) || hasColour(process.stderr))) return text;
  const [on, off] = CODES[style];
  return text.replace(/.+/g, (line) => `${MARK}${on};${line}${MARK}${off};`);
}

export function visibleLength(text: string): number {
  return text.replace(MARKS, '').length;
}

/** Hosts' output reaches messages, and must not be able to steer the terminal. */
export function printable(text: string, stream: Stream): string {
  return text.replace(/(?![\n\t])\p{Cc}/gu, '?').replace(MARKS, hasColour(stream) ? '\u001b[$1m' : '');
}

const STYLE_OF_STATE: Record<string, Style> = {
  Ready: 'green',
  SUCCEEDED: 'green',
  Compliant: 'green',
  Passed: 'green',
  Succeeded: 'green',
  Waiting: 'yellow',
  AwaitingApproval: 'yellow',
  Halted: 'red',
  Pending: 'yellow',
  Reconciling: 'yellow',
  RUNNING: 'yellow',
  Unknown: 'yellow',
  Degraded: 'red',
  Down: 'red',
  'Not ready': 'red',
  NotReady: 'red',
  'Non-Compliant': 'red',
  Stalled: 'red',
  Failed: 'red',
  FAILED: 'red',
  ABORTED: 'red',
  TIMED_OUT: 'red',
};

/** The state of a cluster, a node, an execution or one of Flux's objects. */
export function paintState(state: string): string {
  return paint(STYLE_OF_STATE[state], state);
}
