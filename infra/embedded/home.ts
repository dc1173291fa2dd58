import { readlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { z } from 'zod';

/** The shortest limit among the systems that Node runs on. */
const MAX_SOCKET_PATH_BYTES = 103;

export interface Home {
  directory: string;
  key: string;
  /** The certificate that agents pin, and its key. */
  agentIdentity: string;
  table: string;
  blobs: string;
  executions: string;
  lock: string;
  log: string;
  /** The webhook's messages that are yet to be delivered. */
  outbox: string;
  /** The URL that `serve --install` was given, which may not go into a unit. */
  webhookUrl: string;
  /** Damaged files that the home has given up. */
  discarded: string;
  /** A backup that was verified, while its files are moved into place. */
  restoring: string;
  /** Links that hold the files of one moment while a backup reads them. */
  backingUp: string;
  /** Only its owner can enter it, which is all the authentication that the sockets have. */
  sockets: string;
  apiSocket: string;
  tableSocket: string;
  workflowSocket: string;
  /** Open while `keelson serve` takes the home over. */
  successorSocket: string;
  /** A link to the SSH agent of the last command that had one. */
  sshAgent: string;
}

/** Also for a copy that no engine will serve. */
export function pathsAt(directory: string): Home {
  const at = (name: string): string => join(directory, name);
  return {
    directory,
    key: at('key'),
    agentIdentity: at('agents.json'),
    table: at('table'),
    blobs: at('blobs'),
    executions: at('executions'),
    lock: at('lock'),
    log: at('engine.log'),
    outbox: at('outbox'),
    webhookUrl: at('webhook'),
    discarded: at('damaged'),
    restoring: at('restoring'),
    backingUp: at('run/backups'),
    sockets: at('run'),
    apiSocket: at('run/api'),
    tableSocket: at('run/db'),
    workflowSocket: at('run/sfn'),
    successorSocket: at('run/new'),
    sshAgent: at('run/ssh'),
  };
}

export function homeAt(directory: string): Home {
  const home = pathsAt(directory);
  if (Buffer.byteLength(home.apiSocket) > MAX_SOCKET_PATH_BYTES) {
    throw new Error(
      `${directory} is too long a path to hold a socket. Set KEELSON_HOME to a shorter one, or a link to it.`,
    );
  }
  return home;
}

export function currentHome(): Home {
  const { KEELSON_HOME, XDG_STATE_HOME } = process.env;
  return homeAt(resolve(KEELSON_HOME || join(XDG_STATE_HOME || join(homedir(), '.local/state'), 'keelson')));
}

/** Tells network namespaces apart: an engine has to dial from where its user does. */
export function currentNetwork(): string {
  return process.platform === 'linux' ? readlinkSync('/proc/self/ns/net') : '';
}

export const engineInfoSchema = z.object({
  pid: z.number(),
  build: z.string(),
  network: z.string(),
  /** Executions that an earlier engine left unfinished, and that wait to be resumed. */
  dormant: z.number(),
  /** Whether it was started by `keelson serve`. */
  permanent: z.boolean(),
});
export type EngineInfo = z.infer<typeof engineInfoSchema>;

/** An engine's exit code when another one holds the home. */
export const EXIT_HOME_TAKEN = 75;

/** On this descriptor an engine says why it cannot start. On a full disk, its log could not. */
export const REFUSAL_DESCRIPTOR = 3;

export const homeReportSchema = z.object({
  /** How many were read. */
  files: z.number(),
  damaged: z.array(z.object({ path: z.string(), problem: z.string() })),
});
export type HomeReport = z.infer<typeof homeReportSchema>;
