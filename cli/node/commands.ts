import type { Maintenance } from '../../shared/contract/maintenance.ts';
import { NAME_OPTION, program, starting, withSpec, YES_OPTION } from '../program/define.ts';

const MAINTENANCE: Record<Maintenance, [description: string, example: string]> = {
  drain: ['cordon nodes, and evict their pods', 'Take a node out of service until you uncordon it'],
  uncordon: ['let nodes take pods again', 'Put a node back into service'],
  reboot: ['drain nodes, reboot their hosts, and wait until they serve again', 'Reboot one host'],
  patch: ["upgrade hosts' packages, and reboot those that need it", 'Patch one host'],
};

export function defineNode(): void {
  const node = program.command('node').description("work on a cluster's hosts");

  for (const [action, [description, purpose]] of Object.entries(MAINTENANCE)) {
    const command = starting(`${action} <name> [nodes...]`, description, node)
      .option('--all', 'every node that is not on hold, in waves')
      .example(purpose, `keelson node ${action} edge-1 w2`)
      .action(async (name, nodes, options) =>
        (await import('./maintain.ts')).maintain(action as Maintenance, name, nodes, options),
      );
    if (action === 'reboot' || action === 'patch')
      command
        .option(...YES_OPTION)
        .example('The whole cluster, in a script', `keelson node ${action} edge-1 --all --yes`);
  }

  withSpec(starting('reset <node>', 'clean a host that no home can, of whichever cluster it holds', node))
    .option(...NAME_OPTION)
    .option('-y, --yes', 'do not ask; without --confirm, only show what the host holds')
    .option('--confirm <node@mark>', 'erase what was shown with that mark; --yes alone does not')
    .example('See what the host of w2 holds, and confirm its cleaning by name', 'keelson node reset w2')
    .example(
      'In a script, with the mark that was shown',
      'keelson node reset -f old.yml w2 --confirm w2@3fa81c07',
    )
    .action(async (name, options) => (await import('./node.ts')).reset(name, options));
}
