// Writes docs/reference/rke-fields.md from the schema and from the table of fields that have no effect.
import { ANY_KEY, SUPPORTED } from '../../../shared/spec/field-names.ts';
import { UNSUPPORTED } from '../../../shared/spec/unsupported.ts';

/** Keelson's own blocks and fields, which are in the spec's reference alone. */
const NOT_RKES = [
  /^(connection|agent|kube_vip|flux\w*|extensions|source_control\w*|fleet|reconcile|certificates)(\.|$)/,
  /^(artifacts|proxy|node_groups|storage|services\.containerd|authentication\.oidc)\./,
  /^(extends|labels|site|trusted_ca|install_packages|(inline|secret)_fields|ssh_(key|cert|config_path))$/,
  /^((nodes|bastion_host)\.)?(host_key|ssh_client|ssh_agent_key|ssh_key_passphrase)(\.|$)/,
  /^nodes\.(groups|kubelet|kube_vip)(\.|$)/,
  /^network\.(enforce_policy|probe|options\.vxlan_\w+)$/,
  /^system_images\.(haproxy|traefik|local_path\w*)$/,
  /^upgrade_strategy\.(gates|patch_window|reboot_timeout)(\.|$)/,
];

export const isKeelsonsOwn = (field: string): boolean => NOT_RKES.some((pattern) => pattern.test(field));

const EQUIVALENTS: Record<string, string> = {
  addon_job_timeout: 'How long an object may wait for what it depends on. There are no jobs.',
  cert_dir: 'Its CA and service-account key are used. Leaf certificates are issued anew.',
  custom_certs: 'See `cert_dir`.',
  'cloud_provider.name': 'Every provider is external.',
  dind: 'The nodes become hosts of the lab.',
  'dns.linear_autoscaler_params.nodes_per_replica': "Counts the spec's nodes, at each `up`.",
  prefix_path: 'Holds the data of etcd and the kubelet. The usual paths link to it.',
};

const REWRITTEN: Record<string, string> = {
  cluster_yaml: 'A base document, which the other fields override.',
  nodes_conf: 'An older name for `nodes`, with each node as text.',
  'services_<service>': 'An older name for `services.<service>`.',
};

/** What becomes of the values that a field does not take. */
const EXCEPTIONS: Record<string, string> = {
  'dns.provider': '`kube-dns` is refused.',
  'network.plugin': '`weave` is refused.',
  'ingress.provider': 'An unknown provider has no effect.',
  'monitoring.provider': 'An unknown provider has no effect.',
};

export function statusOf(field: string): [status: string, note: string] | undefined {
  const row = UNSUPPORTED.get(field);
  if (row && !row.only) return [row.severity === 'error' ? 'Refused' : 'No effect', row.advice];
  if (REWRITTEN[field]) return ['Applied', REWRITTEN[field]];
  if (!SUPPORTED.includes(field)) return undefined;
  return EQUIVALENTS[field]
    ? ['Equivalent', EQUIVALENTS[field]]
    : ['Applied', row ? `${EXCEPTIONS[field]} ${row.advice}` : ''];
}

function table(rows: string[][]): string {
  const widths = rows[0].map((_, column) => Math.max(3, ...rows.map((row) => row[column].length)));
  const line = (cells: string[]): string =>
    `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`;
  return [line(rows[0]), line(widths.map((width) => '-'.repeat(width))), ...rows.slice(1).map(line)].join(
    '\n',
  );
}

export function fieldReference(): string {
  const all = [...new Set([...SUPPORTED, ...UNSUPPORTED.keys(), ...Object.keys(REWRITTEN)])];
  const leaves = all
    .filter((field) => !isKeelsonsOwn(field) && !all.some((other) => other.startsWith(`${field}.`)))
    .sort();
  const blockOf = (field: string): string =>
    /^(services\.[^.]+|cloud_provider\.\w+Provider|[^.]+)\./.exec(field)?.[1] ?? '';
  const sections = [...new Set(leaves.map(blockOf))].sort().map((block) => {
    const rows = leaves
      .filter((field) => blockOf(field) === block)
      .map((field) => [`\`${field.slice(block ? block.length + 1 : 0)}\``, ...statusOf(field)]);
    return `## ${block ? `\`${block}\`` : 'Top level'}\n\n${table([['Field', 'Status', 'Note'], ...rows])}\n`;
  });
  const introduction = `# RKE's fields

What becomes of each field of RKE's \`cluster.yml\`. Pulumi's spelling of a field has the same status, and \`${ANY_KEY}\` is a key
of your choice. A field with no effect gets a warning, unless it is empty or asks for what happens anyway.
[The reference](spec.md) has the values. \`npm run generate\` writes this page.
`;
  return [introduction, ...sections].join('\n');
}
