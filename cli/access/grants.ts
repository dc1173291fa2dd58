import {
  describeCaps,
  describeGrant,
  EVERY_CLUSTER,
  type Grant,
  grantRoleSchema,
} from '../../shared/contract/access.ts';
import { counted } from '../../shared/contract/counted.ts';
import { kubeRoleSchema } from '../../shared/contract/kubeconfig.ts';
import { connect } from '../connect.ts';
import { choiceOf, durationOf, listOf } from '../program/values.ts';
import { print, printJson, table, tell } from '../terminal/output.ts';

interface AddOptions {
  role: string;
  selector?: string;
  allClusters?: boolean;
  maxRole?: string;
  namespace?: string[];
  maxTtl?: string;
  secret?: string[];
  site?: string[];
  json?: boolean;
}

export async function add(principal: string, options: AddOptions): Promise<void> {
  const { selector, allClusters = false, maxRole, json } = options;
  if (allClusters === (selector !== undefined))
    throw new Error('Say on which clusters: either --selector, as in team=shop, or --all-clusters.');
  const request = {
    principal,
    role: choiceOf('--role', options.role, grantRoleSchema.options),
    selector: selector ?? EVERY_CLUSTER,
    maxRole: maxRole === undefined ? undefined : choiceOf('--max-role', maxRole, kubeRoleSchema.options),
    namespaces: listOf(options.namespace),
    secrets: listOf(options.secret),
    sites: listOf(options.site),
    maxTtlSeconds: durationOf('--max-ttl', options.maxTtl),
  };
  const client = await connect();
  const grant = await client.grants.add(request);
  if (json) printJson(grant);
  else print(describeGrant(grant));
  if (selector && selector !== EVERY_CLUSTER)
    tell(`It covers ${counted((await client.list(selector)).length, 'cluster')} now.`);
  if (grant.kubeconfig?.maxRole === 'edit' && !grant.kubeconfig.namespaces)
    tell(
      "Whoever may edit in every namespace can make themselves the cluster's administrator. --namespace prevents that.",
    );
}

export async function list({ json }: { json?: boolean }): Promise<void> {
  const grants = (await (await connect()).grants.list()).sort((a, b) =>
    a.principal.localeCompare(b.principal),
  );
  if (json) return printJson(grants);
  if (grants.length === 0) return print("There are no grants. 'keelson grant add' gives one.");
  const rows = grants.map(({ id, principal, role, selector, kubeconfig, secrets, sites }) => [
    ...[id, principal, role, selector],
    kubeconfig ? describeCaps(kubeconfig) : 'none',
    secrets?.join(',') ?? 'none',
    sites?.join(',') ?? 'none',
  ]);
  print(table([['ID', 'PRINCIPAL', 'ROLE', 'CLUSTERS', 'KUBECONFIGS', 'SECRETS', 'SITES'], ...rows]));
}

export async function remove(which: string, { json }: { json?: boolean }): Promise<void> {
  const client = await connect();
  const chosen = (await client.grants.list()).filter(({ id, principal }) => [id, principal].includes(which));
  if (chosen.length === 0)
    throw new Error(`No grant has the id or principal "${which}". 'keelson grant list' shows them.`);
  const removed: Grant[] = [];
  for (const { id } of chosen) removed.push(await client.grants.remove(id));
  if (json) printJson(removed);
  else print(removed.map((grant) => `Removed ${describeGrant(grant)}`).join('\n'));
  if (removed.some(({ kubeconfig }) => kubeconfig))
    tell("Certificates that were issued already hold until they expire. 'keelson audit' says when.");
}
