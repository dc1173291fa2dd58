/** Pods, Nodes and Keelson's own clusters all say this in the same way. */
export function isReady(conditions: readonly { type: string; status: string }[]): boolean {
  return conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
}
