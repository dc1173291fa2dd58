import { randomUUID } from 'node:crypto';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, PermanentError, TransientError } from '../base/errors.ts';
import type { Connector, Connectors } from '../store/connectors.ts';
import type { Destination, Line } from './protocol.ts';
import { isOnline, isRecent, type Relay } from './relay.ts';
import { Cut, Refused } from './stream.ts';
import { Switchboard } from './switchboard.ts';

/** How long to wait for a connector that has only just left, as one does that is being restarted. */
const PATIENCE_MS = 30_000;
const PAUSE_MS = 500;

export function offlineText(site: string): string {
  return `The site "${site}" is offline.`;
}

/** It names no host, so that all of a site's hosts make one fault between them. */
export class SiteOffline extends TransientError {
  constructor(site: string) {
    super({
      cause: `${offlineText(site)} No connector of it answers.`,
      remedy: `Look at 'keelson site list', and at the log of 'keelson site connect' there. An embedded home needs 'keelson serve --listen'.`,
    });
  }
}

function hasJustLeft(connector: Connector): boolean {
  const { revokedAt, line, seenAt = 0 } = connector;
  return !revokedAt && (line ? isRecent(connector) : Date.now() - seenAt < 2 * PATIENCE_MS);
}

/** Opens one step's TCP connections at a site, through whichever connector answers. */
export class SiteDialer {
  /** A connection was lost on the way to the site, so what was concluded about its host does not hold. */
  wasCut = false;
  private opening?: Promise<{ line: Line; board: Switchboard }>;
  /** When each line last failed. It is tried again, since a relay may name one a moment before it can be reached. */
  private readonly failedAt = new Map<string, number>();
  private offline?: SiteOffline;
  private isClosed = false;

  constructor(
    readonly name: string,
    private readonly connectors: Connectors,
    private readonly relay?: Relay,
  ) {}

  /** Whether every connector was tried, and none answered. */
  get isOffline(): boolean {
    return this.offline !== undefined;
  }

  async open(destination: Destination): Promise<Duplex> {
    const deadline = Date.now() + PATIENCE_MS;
    while (!this.offline && !this.isClosed) {
      const all = this.relay ? await this.connectors.all(this.name) : [];
      const refusals: Refused[] = [];
      for (const line of this.linesToTry(all)) {
        try {
          return await this.openThrough(line, destination);
        } catch (error) {
          if (error instanceof Refused) refusals.push(error);
          else if (error instanceof Cut) this.failedAt.set(line, Date.now());
          else throw error;
        }
      }
      if (refusals.length > 0) throw this.explained(refusals, destination);
      if (Date.now() > deadline || !all.some(hasJustLeft)) this.offline = new SiteOffline(this.name);
      else await sleep(PAUSE_MS);
    }
    throw this.offline ?? new Error('the step has ended');
  }

  /** Whatever says goodbye on its connections has a moment to do so. */
  close(): void {
    this.isClosed = true;
    const hangUp = async ({ line, board }: { line: Line; board: Switchboard }): Promise<void> => {
      await sleep(10);
      board.end();
      line.close();
    };
    this.opening?.then(hangUp, () => {});
  }

  private linesToTry(connectors: Connector[]): string[] {
    const failure = (line: string): number => this.failedAt.get(line) ?? 0;
    return connectors
      .filter((connector) => isOnline(connector, this.relay))
      .toSorted((a, b) => (b.seenAt ?? 0) - (a.seenAt ?? 0))
      .flatMap(({ line }) => line ?? [])
      .filter((line) => Date.now() - failure(line) > 4 * PAUSE_MS)
      .sort((a, b) => failure(a) - failure(b));
  }

  private explained(refusals: Refused[], { address, port }: Destination): Error {
    return (
      refusals.find(({ refusal }) => !refusal.isForbidden) ??
      new PermanentError({
        cause: `The connector of the site "${this.name}" is not allowed to dial ${address}:${port}.`,
        remedy: "Correct the spec, or add that to --allow of 'keelson site connect' at the site.",
      })
    );
  }

  private async openThrough(peer: string, open: Destination): Promise<Duplex> {
    this.opening ??= this.openLine();
    const stream = (await this.opening).board.add(peer, randomUUID());
    stream.signal({ open: { address: open.address, port: open.port } });
    await new Promise((resolve, reject) => {
      stream.once('opened', resolve).once('close', () => reject(stream.errored ?? new Cut('it was closed')));
    });
    return stream.on('error', (error) => {
      this.wasCut ||= error instanceof Cut;
    });
  }

  private async openLine(): Promise<{ line: Line; board: Switchboard }> {
    let line: Line | undefined;
    const board = new Switchboard((message) => line?.send(message));
    const lost = (): void => {
      this.opening = undefined;
      board.end(new Cut('the relay has hung up'));
    };
    try {
      line = await (this.relay as Relay).open(this.name, {
        message: (message) => board.receive(message),
        lost,
      });
      return { line, board };
    } catch (error) {
      this.opening = undefined;
      throw new TransientError({
        cause: `The relay for sites did not answer (${messageOf(error)}).`,
        remedy: 'Run the command again. Steps in a VPC need a way from there to the public API Gateway.',
      });
    }
  }
}
