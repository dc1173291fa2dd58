// Keys and an agent, from OpenSSH's own programs.
import { execFileSync, spawn } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';

/** A folder with an empty .ssh, which is HOME until the test ends. */
export function ownHome(): string {
  const home = mkdtempSync(join(tmpdir(), 'keelson-ssh-'));
  mkdirSync(join(home, '.ssh'));
  vi.stubEnv('HOME', home);
  vi.stubEnv('SSH_AUTH_SOCK', '');
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(home, { recursive: true });
  });
  return home;
}

export function makeKey(file: string, ...options: string[]) {
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', '', '-f', file, ...options]);
  return { file, text: readFileSync(file, 'utf8'), line: readFileSync(`${file}.pub`, 'utf8').trim() };
}

export function encryptKey(file: string, passphrase: string): string {
  execFileSync('ssh-keygen', ['-q', '-p', '-a', '1', '-P', '', '-N', passphrase, '-f', file]);
  return readFileSync(file, 'utf8');
}

/** Returns its socket, which is SSH_AUTH_SOCK until the test ends. */
export async function startAgent(folder: string, ...files: string[]): Promise<string> {
  const socket = join(folder, 'agent');
  const agent = spawn('ssh-agent', ['-D', '-a', socket], { stdio: 'ignore' });
  onTestFinished(() => void agent.kill());
  await vi.waitFor(() => expect(existsSync(socket)).toBe(true), { timeout: 60_000 });
  vi.stubEnv('SSH_AUTH_SOCK', socket);
  execFileSync('ssh-add', ['-q', ...files]);
  return socket;
}
