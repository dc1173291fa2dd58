// What travels between a step and a connector. A relay may delay, reorder or lose any message, and changes only `peer`.

import { z } from 'zod';
import { attempt } from '../base/attempt.ts';

/** API Gateway takes no larger frame, and no binary one. */
export const MAX_MESSAGE_BYTES = 32 * 1024;
/** As base64, it leaves room for the rest of a message. */
export const MAX_DATA_BYTES = 23 * 1024;
/** How often a connector says that it is there. API Gateway hangs up after ten silent minutes. */
export const ALIVE_MS = 4 * 60_000;
/** API Gateway hangs up after two hours, and the steps on an old line have a quarter of an hour to end. */
export const RENEW_MS = 100 * 60_000;

/** With the credential that the one in `authorization` is to replace. */
export const PREVIOUS_HEADER = 'x-keelson-previous';
export const MACHINE_HEADER = 'x-keelson-machine';
/** Where an embedded home's listener takes connectors. */
export const SITES_PATH = '/sites';

const destinationSchema = z.object({ address: z.string().min(1).max(253), port: z.int().min(1).max(65_535) });
export type Destination = z.infer<typeof destinationSchema>;

const refusalSchema = z.object({ isForbidden: z.boolean(), reason: z.string().max(300) });
export type DialRefusal = z.infer<typeof refusalSchema>;

/** Each end numbers its own from 0, and sends them until they are acknowledged. An empty one only asks for that. */
const segmentSchema = z.object({
  number: z.int().min(0),
  open: destinationSchema.optional(),
  opened: z.literal(true).optional(),
  refusal: refusalSchema.optional(),
  data: z.string().optional(),
  end: z.literal(true).optional(),
});
export type Segment = z.infer<typeof segmentSchema>;

const packetSchema = z.object({
  stream: z.string().max(64),
  /** The number of the next segment that the sender expects. */
  ack: z.int().min(0).optional(),
  segment: segmentSchema.optional(),
  reset: z.literal(true).optional(),
});
export type Packet = z.infer<typeof packetSchema>;

/** The line that it is for, and once it has been relayed the one that it is from. */
const peer = z.string().min(1).max(128);

const messageSchema = z.discriminatedUnion('type', [
  packetSchema.extend({ type: z.literal('packet'), peer }),
  /** From the relay: there is no such line at this site. */
  z.object({ type: z.literal('gone'), peer }),
  z.object({ type: z.literal('alive') }),
  /** From the relay: the connector is to replace its credential. */
  z.object({ type: z.literal('rotate') }),
]);
export type Message = z.infer<typeof messageSchema>;

/** Undefined for anything else, such as API Gateway's word that it has throttled a message. */
export function parseMessage(text: string): Message | undefined {
  return messageSchema.safeParse(attempt(() => JSON.parse(text))).data;
}

/** One end's connection to the relay. */
export interface Line {
  send(message: Message): void;
  close(): void;
}

export interface Listener {
  message(message: Message): void;
  lost(): void;
}
