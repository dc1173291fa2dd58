import { reporting } from '../program/define.ts';

export function defineStatus(): void {
  reporting('list', 'list clusters')
    .option('-l, --selector <selector>', 'only those with these labels, as in env=prod,tier!=edge')
    .example('Every cluster of this home', 'keelson list')
    .example('Those with a label, as data', 'keelson list -l env=prod --json')
    .action(async (options) => (await import('./status.ts')).list(options));

  reporting('status <name>', "show a cluster's conditions, nodes and inventory")
    .option('--check', 'look now, and exit 1 unless it is Ready; it repairs nothing')
    .option('--no-wait', 'do not wait for an agent to find this home running again')
    .example("As of the last run or check, with the agent's latest inventory", 'keelson status edge-1')
    .example('In a script', 'keelson status edge-1 --json | jq .conditions')
    .action(async (name, options) => (await import('./status.ts')).status(name, options));

  reporting('outputs <name>', "show a cluster's addresses, hosts and credentials")
    .example('Addresses and hosts', 'keelson outputs edge-1')
    .example('Also the CA, and a credential for 24 hours', 'keelson outputs edge-1 --json')
    .action(async (name, options) => (await import('./outputs.ts')).outputs(name, options));
}
