import type { Connector } from '../store/connectors.ts';
import { ALIVE_MS, type Line, type Listener, type Message } from './protocol.ts';

/** Where steps and connectors meet: API Gateway, or an embedded home's own listener. */
export interface Relay {
  /** What connectors dial, if the home knows that. */
  url?: string;
  /** A step's line, which reaches only this site's connectors. */
  open(site: string, listener: Listener): Promise<Line>;
  /** False if there is no such line. */
  tell(line: string, message: Message): Promise<boolean>;
  hangUp(connector: Pick<Connector, 'site' | 'id' | 'line'>): Promise<void>;
  /** For a relay that knows its lines for certain. */
  holds?(line: string): boolean;
}

/** One word may be missed. */
export function isRecent({ seenAt = 0 }: Connector): boolean {
  return Date.now() - seenAt < 2.5 * ALIVE_MS;
}

export function isOnline(connector: Connector, relay?: Relay): boolean {
  const { line } = connector;
  return line !== undefined && relay !== undefined && (relay.holds?.(line) ?? isRecent(connector));
}
