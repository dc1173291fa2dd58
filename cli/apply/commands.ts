import { withBundle } from '../bundle/commands.ts';
import { CONFIRM_OPTION, NAME_OPTION, repeated, starting, withSpec, YES_OPTION } from '../program/define.ts';

const SKIP_OPTION = [
  '--skip-node <node>',
  'leave out a node whose host is down; repeatable',
  repeated,
] as const;

export function defineApply(): void {
  withBundle(withSpec(starting('plan', 'show what up would change; exits 2 if there is anything')))
    .option(...NAME_OPTION)
    .option(...SKIP_OPTION)
    .example('Check every host, and see what would change; it writes nothing to them', 'keelson plan')
    .example('Keep the plan of another spec as data', 'keelson plan -f edge-1.yml --json > plan.json')
    .action(async (options) => (await import('./up.ts')).plan(options));

  withBundle(withSpec(starting('up', 'create, link or change a cluster')))
    .option(...NAME_OPTION)
    .option(...YES_OPTION)
    .option(...CONFIRM_OPTION)
    .option(...SKIP_OPTION)
    .option('--plan <id>', 'apply without asking, and do no more than this earlier plan showed')
    .example('See the plan of cluster.yml, and approve it', 'keelson up')
    .example('In a script', 'keelson up -f edge-1.yml --yes')
    .example('Remove the node w2, as planned against generation 7', 'keelson up --yes --confirm w2@7')
    .action(async (options) => (await import('./up.ts')).up(options));
}

export function defineDestroy(): void {
  starting('destroy <name>', 'remove a cluster from its hosts')
    .option(...YES_OPTION)
    .option('--force', 'forget hosts that cannot be reached, without cleaning them')
    .example("Clean every host, and delete the cluster's spec and keys", 'keelson destroy edge-1')
    .example('Without a question, although a host is gone', 'keelson destroy edge-1 --yes --force')
    .action(async (name, options) => (await import('./destroy.ts')).destroy(name, options));
}
