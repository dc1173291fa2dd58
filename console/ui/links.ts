import type { Execution } from '../../shared/contract/execution.ts';

export function clusterLink(name: string, ...rest: string[]): string {
  return ['#/clusters', ...[name, ...rest].map(encodeURIComponent)].join('/');
}

export function executionLink({ cluster, id }: Pick<Execution, 'cluster' | 'id'>): string {
  return clusterLink(cluster, 'executions', id);
}

export function rolloutLink(id: string): string {
  return `#/rollouts/${encodeURIComponent(id)}`;
}

export function fleetLink(query: string): string {
  return `#/?${new URLSearchParams({ q: query })}`;
}

export function go(link: string): void {
  location.hash = link;
}
