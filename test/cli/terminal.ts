// Runs the built CLI as a user would, on pipes or on a pseudo-terminal, against a home that the test plays.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { currentNetwork, homeAt } from '../../infra/embedded/home.ts';

const DIST = fileURLToPath(new URL('../../dist', import.meta.url));

export const isInstalled = (program: string): boolean => spawnSync(program, ['--version']).status === 0;

/** A user's folder, with `keelson` on the path. */
export function desk() {
  const directory = mkdtempSync(join(tmpdir(), 'keelson-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  const home = homeAt(join(directory, 'home'));
  const bin = join(directory, '.bin');
  const write = (name: string, text: string): void =>
    writeFileSync(join(directory, name), text, { mode: 0o755 });
  mkdirSync(bin);
  write('.bin/keelson', `#!/bin/sh\nexec '${process.execPath}' '${DIST}/keelson.js' "$@"\n`);
  const base = {
    HOME: directory,
    KEELSON_HOME: home.directory,
    PATH: `${bin}:${process.env.PATH}`,
    TERM: 'xterm',
  };

  const start = ([file = '', ...args]: string[], env: object = {}) => {
    const child = spawn(file, args, { cwd: directory, env: { ...base, ...env } });
    onTestFinished(() => void child.kill('SIGKILL'));
    const seen = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const)
      child[name].setEncoding('utf8').on('data', (text) => (seen[name] += text));
    return { child, seen, done: once(child, 'close').then(([code]) => ({ code, ...seen })) };
  };

  /** Answers a path with what `answer` gives for it, and not at all if that is undefined. */
  const serve = async (answer: (path: string) => unknown): Promise<void> => {
    const { id: build } = JSON.parse(readFileSync(join(DIST, 'build.json'), 'utf8'));
    const engine = { pid: process.pid, build, network: currentNetwork(), dormant: 0, permanent: true };
    const server = createServer(({ url = '' }, response) => {
      const body = url.startsWith('/engine') ? engine : answer(url.replace(/\?.*/, ''));
      if (body) response.end(JSON.stringify(body));
    });
    mkdirSync(home.sockets, { recursive: true });
    await once(server.listen(home.apiSocket), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
  };

  return {
    directory,
    home,
    write,
    serve,
    start,
    keelson: (...args: string[]) => start(['keelson', ...args]).done,
    onTerminal: (command: string, env?: object) =>
      start(['script', '--quiet', '--return', '--command', command, '/dev/null'], env),
  };
}
