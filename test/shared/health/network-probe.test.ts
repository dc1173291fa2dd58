import { execFileSync, spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { assign } from '../../../shared/base/shell.ts';
import probeScript from '../../../shared/host/scripts/probe-network.sh?raw';

const ECHO_ONCE = `
  const socket = require('node:dgram').createSocket('udp4');
  socket.on('message', (query, { port }) => socket.send(query, port, () => socket.close()));
  socket.bind(53, '127.0.0.1', () => console.log('listening'));
  setTimeout(process.exit, 30_000).unref();`;

/** Asks in a network of its own, where queries are refused until the script has paused `pauses` times. */
function askResolver(pauses) {
  const script = [
    'ip link set lo up',
    // So that it finds no probe pod, even where the machine has one.
    'grep() { return 1; }',
    assign({ query: btoa('a name'), node: process.execPath, server: ECHO_ONCE, pauses }),
    probeScript,
    'sleep() { ((--pauses > 0)) || read -r < <("$node" -e "$server"); }',
    'resolve 127.0.0.1 2>/dev/null',
  ].join('\n');
  return execFileSync('unshare', ['--net', 'bash', '-c', script], { encoding: 'utf8' });
}

test.for([
  { pauses: 1, answer: btoa('a name') },
  { pauses: 2, answer: btoa('a name') },
  { pauses: 3, answer: '' },
])('a resolver that refuses is asked again after a pause, twice: $pauses', ({ pauses, answer }, { skip }) => {
  const isolated = spawnSync('unshare', ['--net', 'ip', 'link']);
  skip(isolated.status !== 0, 'it needs root and iproute2, for a network namespace');
  expect(askResolver(pauses)).toBe(`podAnswer 127.0.0.1 ${answer}\n`);
});
