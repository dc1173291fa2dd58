import { paths, SSH_USER } from './layout.ts';
import type { LabHost } from './types.ts';

const OPTIONS = [
  'BatchMode=yes',
  'ConnectTimeout=30',
  'IdentitiesOnly=yes',
  'IdentityAgent=none',
  'LogLevel=ERROR',
  'ServerAliveInterval=20',
  'StrictHostKeyChecking=no',
  'UserKnownHostsFile=/dev/null',
].flatMap((option) => ['-o', option]);

/** Runs a line in the shell of the lab's user. It has to be started in the lab's network. */
export function sshTo({ address }: LabHost, line: string): string[] {
  return ['ssh', '-F', '/dev/null', '-i', paths.sshKey, ...OPTIONS, `${SSH_USER}@${address}`, line];
}
