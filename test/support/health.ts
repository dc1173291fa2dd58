/** A cluster's stored health, with one check. */
export function healthOf(isWell, message = '', observedAt = new Date().toISOString()) {
  const [status, reason] = isWell ? ['True', 'Healthy'] : ['False', 'Degraded'];
  return { checkedAt: observedAt, checks: [{ type: 'Nodes', status, reason, message, observedAt }] };
}
