// The tables of the reference that come straight from the product's data.
import { routes } from '../../shared/contract/routes.ts';
import { VERSION_TABLE } from '../../shared/spec/version-table.ts';

function table(headings: string[], rows: string[][]): string {
  return [headings, headings.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |\n`).join('');
}

const REACHES = {
  any: 'any cluster',
  all: 'every cluster',
  spec: 'the cluster and the spec',
  history: 'the cluster',
  'fleet file': 'the configuration and the file',
};

export function routeTable(): string {
  const rows = Object.values(routes).map(({ at, permission, grant: [role, reach], summary }) => [
    `\`${at}\``,
    permission,
    `${role} on ${REACHES[reach] ?? `the ${reach}`}`,
    summary,
  ]);
  return table(['Route', 'Permission', 'Grant', 'Purpose'], rows);
}

const TITLES = {
  endOfSupport: 'End of support',
  newestPatch: 'Newest known patch',
  cni_plugins: 'CNI plugins',
  kube_router: 'kube-router',
  coredns: 'CoreDNS',
  haproxy: 'HAProxy',
  calico: 'Calico and canal',
  metrics_server: 'metrics-server',
  traefik: 'Traefik',
  local_path: 'local-path provisioner',
  busybox: 'BusyBox',
};

export function versionTable(): string {
  const minors = Object.values(VERSION_TABLE);
  const rows = Object.keys(minors[0]).map((key) => [
    TITLES[key] ?? key,
    ...minors.map((minor) => minor[key]),
  ]);
  return table(['Kubernetes', ...Object.keys(VERSION_TABLE)], rows);
}
