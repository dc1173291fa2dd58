/** Undefined if `read` throws. The error is dropped on purpose: a parser's message may quote a secret. */
export function attempt<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
