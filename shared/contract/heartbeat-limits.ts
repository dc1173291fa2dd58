// Kept apart from the schemas, so that the agent's bundle does not carry all of zod.
/** An agent looks at its cluster once an interval. It sends news at once, and otherwise only each of this many looks. */
export const LOOKS_PER_HEARTBEAT = 3;

export const MAX_HEARTBEAT_BYTES = 128 * 1024;
/** Each list holds what is unwell first, and is cut here. The totals count everything. */
export const MAX_LISTED = { nodes: 100, workloads: 50, flux: 100 };
export const MAX_MESSAGE_LENGTH = 300;
export const MAX_NAME_LENGTH = 253;
export const MAX_WORD_LENGTH = 64;
