import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, vi } from 'vitest';
import { homeAt } from '../../infra/embedded/home.ts';
import { ALL_ROLES, nodeAt } from './fixtures.ts';
import { closedPort, newSshKey } from './loopback.ts';

export const CLI = fileURLToPath(new URL('../../dist/keelson.js', import.meta.url));
export const PATIENTLY = { timeout: 60_000 };
export const SSH_KEY = newSshKey();
export const nodes = [nodeAt(1, ALL_ROLES, { ...(await closedPort()), internal_address: '192.0.2.1' })];

/** A user's folder, with a spec for a host that is off and a home that does not exist yet. */
export function workspace(user?: number, homeDirectory?: string) {
  const directory = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'keelson-')));
  const home = homeAt(homeDirectory ?? join(directory, 'home'));
  const write = (name: string, content: string): void => fs.writeFileSync(join(directory, name), content);
  write('key', SSH_KEY);
  write('edge.yml', JSON.stringify({ cluster_name: 'edge', ssh_key_path: 'key', nodes }));
  if (user) fs.chownSync(directory, user, user);

  /** An engine works in its home, which also finds one that has yet to listen, or has other mounts. */
  const enginePids = (): number[] =>
    fs
      .readdirSync('/proc')
      .map(Number)
      .filter((pid) => {
        try {
          return fs.readlinkSync(`/proc/${pid}/cwd`) === home.directory.replace(/^\/proc\/\d+\/root/, '');
        } catch {
          return false;
        }
      });
  const stopEngines = async (): Promise<void> => {
    for (const pid of enginePids()) process.kill(pid, 'SIGKILL');
    await vi.waitFor(() => expect(enginePids()).toEqual([]), PATIENTLY);
  };
  onTestFinished(async () => {
    await vi.waitFor(stopEngines, PATIENTLY);
    fs.rmSync(directory, { recursive: true });
  });

  const keelson = async (...args: string[]) => {
    const child = spawn(process.execPath, [CLI, ...args], {
      cwd: directory,
      env: { HOME: directory, KEELSON_HOME: home.directory, AWS_EC2_METADATA_DISABLED: 'true' },
      stdio: ['ignore', 'pipe', 'pipe'],
      uid: user,
      gid: user,
    });
    const [stdout, stderr, [code]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'exit'),
    ]);
    return { code, stdout, stderr };
  };
  return { directory, home, write, keelson, enginePids, stopEngines };
}

export const failure = (words: string) => ({ code: 1, stdout: '', stderr: expect.stringContaining(words) });
