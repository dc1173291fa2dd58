import {
  CONFIRM_OPTION,
  count,
  NAME_OPTION,
  repeated,
  reporting,
  starting,
  withSpec,
  YES_OPTION,
} from './common.ts';

const load = {
  up: () => import('../commands/up.ts'),
  change: () => import('../commands/change.ts'),
  read: () => import('../commands/read.ts'),
  repair: () => import('../commands/repair.ts'),
  outputs: () => import('../commands/outputs.ts'),
};

const SKIP_OPTION = [
  '--skip-node <node>',
  'leave out a node whose host is down; repeatable',
  repeated,
] as const;

export function defineClusterCommands(): void {
  withSpec(starting('plan', 'show what up would change; exits 2 if there is anything'))
    .option(...NAME_OPTION)
    .option(...SKIP_OPTION)
    .action(async (options) => (await load.up()).plan(options));

  withSpec(starting('up', 'create, link or change a cluster'))
    .option(...NAME_OPTION)
    .option(...YES_OPTION)
    .option(...CONFIRM_OPTION)
    .option(...SKIP_OPTION)
    .option('--plan <id>', 'apply without asking, and do no more than this earlier plan showed')
    .action(async (options) => (await load.up()).up(options));

  starting('destroy <name>', 'remove a cluster from its hosts')
    .option(...YES_OPTION)
    .option('--force', 'forget hosts that cannot be reached, without cleaning them')
    .action(async (name, options) => (await load.change()).destroy(name, options));

  reporting('list', 'list clusters')
    .option('-l, --selector <selector>', 'only those with these labels, as in env=prod,tier!=edge')
    .action(async (options) => (await load.read()).list(options));

  reporting('status <name>', "show a cluster's conditions, nodes and inventory")
    .option('--check', 'look now, and exit 1 unless it is Ready; it repairs nothing')
    .option('--no-wait', 'do not wait for an agent to find this home running again')
    .action(async (name, options) => (await load.read()).status(name, options));

  reporting('outputs <name>', "show a cluster's addresses, hosts and credentials").action(
    async (name, options) => (await load.outputs()).outputs(name, options),
  );

  reporting('executions <name> [id]', "list a cluster's executions, or show one")
    .option('--follow', 'show its progress until it ends')
    .option('--limit <count>', 'how many to list', count, 20)
    .action(async (name, id, options) => (await load.read()).executions(name, id, options));

  reporting('cancel <name> [id]', "stop a cluster's running executions, or one of them").action(
    async (name, id, options) => (await load.change()).cancel(name, id, options),
  );

  starting('reconcile <name>', 'repair drift from the last applied spec now').action(async (name, options) =>
    (await load.change()).reconcile(name, options),
  );

  reporting('suspend <name>', "stop the schedule's checks and repairs of a cluster")
    .option('--node <name>', 'instead, keep repairs off this node; repeatable', repeated)
    .action(async (name, options) => (await load.repair()).suspend(name, options));

  reporting('resume <name>', 'undo suspend, or go on after recurring repairs have halted')
    .option('--node <name>', 'instead, take this node off hold; repeatable', repeated)
    .action(async (name, options) => (await load.repair()).resume(name, options));
}
