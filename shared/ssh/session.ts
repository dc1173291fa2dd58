import { randomUUID } from 'node:crypto';
import { type Duplex, Readable } from 'node:stream';
import type { Client, ClientChannel } from 'ssh2';
import { type Fault, messageOf, PermanentError, TransientError } from '../base/errors.ts';
import { forward, isForwardingProhibited } from './dial.ts';
import { afterWaiting } from './patience.ts';
import type { Spares } from './spares.ts';
import type { Dialled, Target } from './target.ts';

export interface ScriptResult {
  code: number;
  stdout: string;
  stderr: string;
}

export interface RunOptions {
  timeoutMs?: number;
  /**
   * Called once the script has printed a line. The script's descriptor 3 stays open until this settles, or the
   * connection is lost, so it can hold something for just that long.
   */
  whileHeld?: () => Promise<void>;
  /** For the script to read from descriptor 3. Bash would read it a byte at a time if it were part of the script. */
  input?: Uint8Array | AsyncIterable<Uint8Array>;
  /** In characters, for a script that may print more than others. */
  maxOutput?: number;
}

const DEFAULT_TIMEOUT_MS = 60_000;
const SESSION_ATTEMPTS = 8;
const MAX_OUTPUT_CHARACTERS = 4 * 1024 * 1024;

function explainRefusal(user: string, output: string): Omit<Fault, 'host'> {
  if (/must have a tty/i.test(output)) {
    return {
      cause: 'sudo requires a terminal.',
      remedy: `Add this line to sudoers: Defaults:${user} !requiretty`,
    };
  }
  const allow = `Add this line to sudoers: ${user} ALL=(ALL) NOPASSWD: ALL`;
  if (/password is required|authentication is required/i.test(output)) {
    return { cause: `sudo wants a password from user "${user}".`, remedy: allow };
  }
  if (/not in the sudoers|not allowed to|may not run sudo/i.test(output)) {
    return { cause: `User "${user}" may not use sudo.`, remedy: allow };
  }
  return {
    cause: `A root shell could not be started: ${output.trim().slice(-300) || 'no output'}`,
    remedy: `Check that "${user}" can log in, and that sudo and bash are installed.`,
  };
}

/** One SSH connection, on which bash scripts run as root. */
export class Session {
  readonly hostKey: string;
  readonly identity?: number;
  readonly label: string;
  private readonly tunnels = new Set<Duplex>();
  /** A command that timed out or was cut off may still run, so it stays counted. */
  private unfinished = 0;
  private isOver = false;

  constructor(
    private readonly target: Target,
    private readonly dialled: Dialled,
  ) {
    this.hostKey = dialled.hostKey;
    this.identity = dialled.identity;
    this.label = target.label;
  }

  /**
   * The script travels on standard input, so no secret is in a command line and the login shell has nothing to
   * interpret. The braces keep a script that was cut short from running at all. The marker sets its output apart
   * from whatever the login shell prints.
   */
  async run(script: string, options: RunOptions = {}): Promise<ScriptResult> {
    const marker = `keelson-${randomUUID()}`;
    const input = [
      '{',
      `echo ${marker}; echo ${marker} >&2`,
      'export LC_ALL=C PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin',
      'cd /',
      `(\n${script}\n)`,
      `code=$?; echo ${marker}; exit $code`,
      '} 3<&0 </dev/null\n',
    ].join('\n');
    this.unfinished++;
    const { code, stdout, stderr } = await this.execute(input, `${marker}\n`, options);
    this.unfinished--;
    const output = stdout.split(`${marker}\n`)[1];
    if (output === undefined) {
      throw new PermanentError({ host: this.label, ...explainRefusal(this.target.user, stdout + stderr) });
    }
    return { code, stdout: output, stderr: stderr.split(`${marker}\n`)[1] ?? '' };
  }

  /** A TCP connection to a port on the host's loopback. */
  async tunnel(port: number): Promise<Duplex> {
    const tunnel = await forward(this.client, '127.0.0.1', port);
    if (this.isOver) tunnel.destroy();
    this.tunnels.add(tunnel);
    return tunnel.once('close', () => this.tunnels.delete(tunnel));
  }

  async allowsTunnel(port: number): Promise<boolean> {
    try {
      (await this.tunnel(port)).destroy();
      return true;
    } catch (error) {
      return !isForwardingProhibited(error);
    }
  }

  /** The connection goes to `spares` unless a command is unfinished, which only hanging up ends. */
  close(spares?: Spares): void {
    this.isOver = true;
    if (!spares || this.unfinished > 0) return void this.dialled.client.end();
    for (const tunnel of this.tunnels) tunnel.destroy();
    spares.keep(this.target, this.dialled);
  }

  private get client(): Client {
    if (this.isOver) throw new Error('Not connected');
    return this.dialled.client;
  }

  private lost(reason: string): TransientError {
    return new TransientError({
      host: this.label,
      cause: `The SSH connection failed during a command (${reason}).`,
      remedy: 'Check the machine and its network, then run the command again.',
    });
  }

  /** sshd limits the commands that run at once on a connection (MaxSessions), and is slow to count one as ended. */
  private start(
    command: string,
    fail: (error: unknown) => void,
    use: (channel: ClientChannel) => void,
    attempt = 1,
  ): void {
    const started = (error: Error | undefined, channel: ClientChannel): void => {
      if (!error) use(channel);
      else if (!('reason' in error) || typeof error.reason !== 'number') fail(error);
      else if (attempt === SESSION_ATTEMPTS) fail(this.sessionsRefused());
      else setTimeout(() => this.start(command, fail, use, attempt + 1), 20 * 2 ** attempt);
    };
    try {
      this.client.exec(command, started);
    } catch (error) {
      fail(error);
    }
  }

  private sessionsRefused(): PermanentError {
    return new PermanentError({
      host: this.label,
      cause: 'Its sshd refuses to start another command on the connection.',
      remedy: 'Set MaxSessions to 2 or more in its sshd_config.',
    });
  }

  private execute(input: string, marker: string, options: RunOptions): Promise<ScriptResult> {
    const { timeoutMs = DEFAULT_TIMEOUT_MS, maxOutput = MAX_OUTPUT_CHARACTERS, whileHeld } = options;
    const command = `${this.target.user === 'root' ? '' : 'sudo -n '}bash --noprofile --norc -s`;
    let stopWaiting: () => void;
    const result = new Promise<ScriptResult>((resolve, reject) => {
      stopWaiting = afterWaiting(timeoutMs, () => reject(this.lost(`no result in ${timeoutMs / 1000} s`)));
      this.start(command, reject, (channel) => {
        let stdout = '';
        let stderr = '';
        let held = false;
        channel.setEncoding('utf8').on('data', (chunk: string) => {
          stdout += chunk;
          if (stdout.length > maxOutput) {
            reject(new Error('too much output'));
            channel.destroy();
          }
          if (whileHeld && !held && stdout.split(marker)[1]?.includes('\n')) {
            held = true;
            whileHeld().then(() => channel.end(), reject);
          }
        });
        channel.stderr.setEncoding('utf8').on('data', (chunk: string) => {
          stderr = (stderr + chunk).slice(0, MAX_OUTPUT_CHARACTERS);
        });
        channel.on('error', reject);
        channel.on('close', (code: number | null | undefined) => {
          if (typeof code === 'number') resolve({ code, stdout, stderr });
          else reject(this.lost('the connection was closed'));
        });
        if (!whileHeld && !options.input) return void channel.end(input);
        channel.write(input);
        if (!options.input) return;
        const source = Readable.from(options.input instanceof Uint8Array ? [options.input] : options.input, {
          highWaterMark: 1,
        });
        source.on('error', (error) => {
          reject(error);
          channel.destroy();
        });
        source.pipe(channel).on('close', () => source.destroy());
      });
    });
    return result
      .catch((error: unknown) => {
        throw error instanceof TransientError || error instanceof PermanentError
          ? error
          : this.lost(messageOf(error));
      })
      .finally(() => stopWaiting());
  }
}
