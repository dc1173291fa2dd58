export const MAX_SPEC_BYTES = 1024 * 1024;
export const MAX_NODES = 1000;
export const MAX_LIST_ENTRIES = 10_000;
export const MAX_BASE_FILES = 16;
export const MAX_DEPTH = 64;
/** Counted with every alias written out, so that a small file cannot grow without bound. */
export const MAX_EXPANDED_VALUES = 100_000;
export const MAX_EXPANDED_CHARACTERS = 8 * MAX_SPEC_BYTES;

export const TOO_LARGE = 'The spec is larger than the limit of 1 MiB.';
export const TOO_DEEP = `The spec is nested deeper than the limit of ${MAX_DEPTH} levels.`;
export const TOO_MANY_VALUES = `The spec is past the limit of ${MAX_EXPANDED_VALUES} keys and values, or 8 MiB, with aliases written out.`;
