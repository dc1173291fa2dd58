const TICK_MS = 500;

/**
 * Calls `expire` once the process has been free to listen for about this long, and returns what calls that off. A plain
 * timer would also count the time spent decrypting keys for other hosts, and then blame this one.
 */
export function afterWaiting(ms: number, expire: () => void): () => void {
  const period = Math.min(ms, TICK_MS);
  let ticks = Math.ceil(ms / period);
  const timer = setInterval(() => {
    if (--ticks > 0) return;
    clearInterval(timer);
    expire();
  }, period).unref();
  return () => clearInterval(timer);
}

/** Rejects with "timed out" unless `work` settles in time. */
export function within<Value>(ms: number, work: Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    const cancel = afterWaiting(ms, () => reject(new Error('timed out')));
    work.then(resolve, reject).finally(cancel);
  });
}
