import type { Policy } from '../../shared/contract/staged.ts';
import { connect, remoteHome } from '../connect.ts';
import type { RunOptions } from '../executions/see-through.ts';
import { print, printJson, table, tell } from '../terminal/output.ts';
import { formatSeconds, type PaceOptions, paceOf } from './pace.ts';

function formatPolicies(policies: Policy[]): string {
  if (policies.length === 0) return "There is no policy. 'keelson fleet policy set' creates one.";
  const rows = policies.map(({ name, selector = '-', waves, soakSeconds, approveAfter, requestedBy }) => [
    name,
    selector,
    waves.join(' '),
    formatSeconds(soakSeconds),
    approveAfter.join(' ') || '-',
    requestedBy,
  ]);
  return table([['NAME', 'SELECTOR', 'WAVES', 'SOAK', 'APPROVAL AFTER', 'BY'], ...rows]);
}

export async function set(
  name: string,
  options: RunOptions & PaceOptions & { selector?: string },
): Promise<void> {
  const request = { ...paceOf(options), selector: options.selector };
  const policy = await (await connect()).policies.put(name, request);
  if (options.json) printJson(policy);
  else print(formatPolicies([policy]));
  tell(
    `The schedule follows it${remoteHome() ? '' : " while 'keelson serve' runs"}, for the clusters whose kubernetes_version is a minor alone.`,
  );
}

export async function list({ json }: RunOptions): Promise<void> {
  const policies = await (await connect()).policies.list();
  if (json) printJson(policies);
  else print(formatPolicies(policies));
}

export async function remove(name: string, { json }: RunOptions): Promise<void> {
  const policy = await (await connect()).policies.remove(name);
  if (json) printJson(policy);
  else print(`The policy ${name} is removed.`);
}
