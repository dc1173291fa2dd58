// Loaded into `keelson serve`. It kills that process at each chosen point once, going by the lines that steps log.
import { AsyncLocalStorage } from 'node:async_hooks';
import { createHash } from 'node:crypto';
import { subscribe } from 'node:diagnostics_channel';
import { appendFileSync, readFileSync } from 'node:fs';

const { CRASH_JOURNAL: journal, CRASH_SHARE: share, CRASH_SEED: seed, CRASH_FROM: from } = process.env;
const lines = readFileSync(journal, 'utf8')
  .split('\n')
  .filter(Boolean)
  .map((line) => JSON.parse(line));
const passed = new Set(lines.map(({ point }) => point));
let round = lines.findLast((line) => line.round !== undefined)?.round ?? '';
let previous = lines.findLast((line) => line.previous)?.previous;
/** A command that waits for one execution before it starts the next is left in peace until the step `from`. */
let isArmed = !from || lines.length > 0;
const timers = new Map();
const current = new AsyncLocalStorage();
const writers = new WeakMap();

function fractionOf(text) {
  return createHash('sha256').update(`${seed} ${text}`).digest().readUInt32BE() / 2 ** 32;
}

function reach(point) {
  if (passed.has(point)) return;
  passed.add(point);
  const isKilled = fractionOf(point) < Number(share);
  appendFileSync(journal, `${JSON.stringify({ point, isKilled })}\n`);
  if (isKilled) process.kill(process.pid, 'SIGKILL');
}

// A step's middle is when its first write has been stored, or when it has worked for a while without one.
subscribe('http.client.request.start', ({ request }) => {
  const call = current.getStore();
  const isWrite = /(Put|Update|Delete)Item$/.test(request.getHeader('x-amz-target') ?? '');
  // The very first only records that the step has started.
  if (call && isWrite && ++call.writes === 2) writers.set(request, call.step);
});
subscribe('http.client.response.finish', ({ request }) => {
  if (writers.has(request)) reach(`during ${writers.get(request)}`);
});

/** These do the same on every host, at the same time. */
const ALIKE = ['Inspect host', 'Prepare host', 'Provision worker'];
/** It runs several times, and is told apart by what came before. */
const REPEATED = 'Keep copy';

const log = console.log;
console.log = (line) => {
  log(line);
  const { message, host, detail } = JSON.parse(line);
  const [, title, state] = /^(.+): (started|done)$/.exec(message) ?? [];
  isArmed ||= title === from;
  if (!isArmed) return;
  if (message === 'Execution ended') reach('after Record result');
  if (!title) return;
  const step = [title, title === REPEATED && previous, !ALIKE.includes(title) && host, round]
    .filter(Boolean)
    .join(' ');
  clearTimeout(timers.get(step));
  if (state === 'started') {
    reach(`before ${step}`);
    current.enterWith({ step, writes: 0 });
    timers.set(step, setTimeout(reach, 100 + fractionOf(step) * 400, `during ${step}`));
    return;
  }
  current.enterWith(undefined);
  reach(`after ${step}`);
  if (title !== REPEATED) {
    previous = title;
    appendFileSync(journal, `${JSON.stringify({ previous })}\n`);
  }
  if (title !== 'Advance rotation') return;
  round = `(${detail})`;
  appendFileSync(journal, `${JSON.stringify({ round })}\n`);
};
