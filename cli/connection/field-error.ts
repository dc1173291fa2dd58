import type { ConnectionSpec } from '../../shared/spec/blocks/agent.ts';

export type Field = keyof ConnectionSpec;

/** Ends the resolution of a connection, and becomes an error at one of its fields. */
export class FieldError extends Error {
  constructor(
    readonly field: Field,
    message: string,
  ) {
    super(message);
  }
}

export type Warn = (field: Field, message: string) => void;
