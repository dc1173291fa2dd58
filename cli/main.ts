import { messageOf } from '../shared/errors.ts';
import { defineAgentCommands } from './definitions/agent.ts';
import {
  CONFIRM_OPTION,
  count,
  NAME_OPTION,
  program,
  repeated,
  reporting,
  starting,
  withSpec,
  YES_OPTION,
} from './definitions/common.ts';
import { defineConsoleCommands } from './definitions/console.ts';
import { defineFleetCommands } from './definitions/fleet.ts';
import { defineFluxCommands } from './definitions/flux.ts';
import { defineKubeVipCommands } from './definitions/kube-vip.ts';
import { defineKubeconfigCommand } from './definitions/kubeconfig.ts';
import { defineOperationCommands } from './definitions/operations.ts';
import { defineScopeCommands } from './definitions/scopes.ts';
import { defineTakeoverCommand } from './definitions/takeover.ts';
import { tell } from './output.ts';

// Each command loads only what it needs, which keeps --help and validate quick.
const load = {
  offline: () => import('./commands/offline.ts'),
  convert: () => import('./commands/convert.ts'),
  artifacts: () => import('./commands/artifacts.ts'),
  up: () => import('./commands/up.ts'),
  change: () => import('./commands/change.ts'),
  read: () => import('./commands/read.ts'),
  repair: () => import('./commands/repair.ts'),
  outputs: () => import('./commands/outputs.ts'),
  transfer: () => import('./commands/transfer.ts'),
  serve: () => import('./commands/serve.ts'),
  deploy: () => import('./commands/deploy.ts'),
  lab: () => import('./commands/lab.ts'),
};

program
  .command('init')
  .description('write a spec to start from')
  .option('-f, --file <path>', 'where to write it, or - for standard output', 'cluster.yml')
  .option('--name <name>', "the cluster's name", 'my-cluster')
  .action(async (options) => (await load.offline()).init(options));

withSpec(reporting('validate', 'check a spec, offline')).action(async (options) =>
  (await load.offline()).validate(options),
);

withSpec(program.command('convert'))
  .description("print RKE's cluster.yml with its retired settings replaced, offline")
  .action(async (options) => (await load.convert()).convert(options));

withSpec(reporting('artifacts', 'list the files and images that a spec needs, or download the files'))
  .option('-o, --output <folder>', 'download them into this folder, laid out as a mirror')
  .option('--arch <name>', 'amd64, which is the default, or arm64; repeatable', repeated)
  .option('--old-glibc', 'add the containerd for hosts with a glibc before 2.35')
  .option('--from <url>', 'read from this mirror instead of upstream')
  .action(async (options) => (await load.artifacts()).artifacts(options));

withSpec(starting('plan', 'show what up would change; exits 2 if there is anything'))
  .option(...NAME_OPTION)
  .action(async (options) => (await load.up()).plan(options));

withSpec(starting('up', 'create, link or change a cluster'))
  .option(...NAME_OPTION)
  .option(...YES_OPTION)
  .option(...CONFIRM_OPTION)
  .action(async (options) => (await load.up()).up(options));

starting('destroy <name>', 'remove a cluster from its hosts')
  .option(...YES_OPTION)
  .option('--force', 'forget hosts that cannot be reached, without cleaning them')
  .action(async (name, options) => (await load.change()).destroy(name, options));

reporting('list', 'list clusters')
  .option('-l, --selector <selector>', 'only those with these labels, as in env=prod,tier!=edge')
  .action(async (options) => (await load.read()).list(options));

reporting('status <name>', "show a cluster's conditions, nodes and inventory")
  .option('--no-wait', 'do not wait for an agent to find this home running again')
  .action(async (name, options) => (await load.read()).status(name, options));

reporting('outputs <name>', "show a cluster's addresses, hosts and credentials").action(
  async (name, options) => (await load.outputs()).outputs(name, options),
);

defineKubeconfigCommand();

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

defineOperationCommands();
defineTakeoverCommand();
defineConsoleCommands();
defineAgentCommands();
defineKubeVipCommands();
defineFluxCommands();
defineFleetCommands();
defineScopeCommands();

const PASSPHRASE_OPTION = [
  '--passphrase-file <path>',
  'holds the passphrase, instead of KEELSON_PASSPHRASE',
] as const;

reporting('export <name>', 'give a cluster up, into an encrypted file for another home')
  .requiredOption('-o, --output <path>', 'the file to create')
  .option(...PASSPHRASE_OPTION)
  .option(...YES_OPTION)
  .action(async (name, options) => (await load.transfer()).exportCluster(name, options));

starting('import', 'take over a cluster that another home exported')
  .requiredOption('-f, --file <path>', 'the exported file')
  .option(...PASSPHRASE_OPTION)
  .action(async (options) => (await load.transfer()).importCluster(options));

program
  .command('serve')
  .description('stay running: resume unfinished executions, and repair drift on a schedule')
  .option('--tick <duration>', 'how often to look for clusters that are due', '5m')
  .action(async (options) => (await load.serve()).serve(options));

reporting('deploy', 'deploy Keelson to the AWS account and region of your credentials')
  .option('--stack-name <name>', 'the stack, and the start of the names in it', 'Keelson')
  .option('--vpc <id>', 'run the steps that connect to hosts in this VPC')
  .option('--subnets <ids>', "the VPC's private subnets, separated by commas")
  .option('--security-groups <ids>', 'for those steps, instead of a new group')
  .option('--private-api', 'serve the API only through a new endpoint in those subnets')
  .option('--api-endpoint <id>', 'serve the API only through this execute-api VPC endpoint')
  .option('--agent-endpoints <ids>', "execute-api VPC endpoints for the agents' private API, with commas")
  .option('--public-agent-api', 'let agents call from the internet although the API is private')
  .option('--alarm-topic <arn>', 'the SNS topic that alarms notify')
  .option('--keep-account-log-role', "leave API Gateway's logging role for the region as it is")
  .option('--bootstrap', 'first prepare the account and region for CDK, which is needed once')
  .option('--dry-run', 'print the CloudFormation template, and deploy nothing')
  .option(...YES_OPTION)
  .action(async (options) => (await load.deploy()).deploy(options));

const lab = program.command('lab').description('local machines to try Keelson on (needs root)');

reporting('up', 'start the machines, and print the path of a spec for them', lab)
  .option('--control-planes <count>', 'control-plane hosts', count, 3)
  .option('--workers <count>', 'worker hosts; with 0 the control planes do the work', count, 2)
  .option('--etcd <count>', 'hosts for etcd alone; with 0 it runs on the control planes', count, 0)
  .option('--bastion', 'put the nodes behind a bastion')
  .option('--kubernetes-version <version>', 'the version in the mirror and the spec')
  .action(async (options) => (await load.lab()).up(options));

lab
  .command('down')
  .description('remove the machines and all that is on them')
  .action(async () => (await load.lab()).down());

lab
  .command('exec <command...>')
  .description("run a command in the lab's network, with keelson and kubectl on the path")
  .action(async (command) => (await load.lab()).exec(command));

// As in `keelson list | head -1`.
process.stdout.on('error', () => process.exit(1));

try {
  await program.parseAsync();
} catch (error) {
  tell(messageOf(error));
  process.exitCode = 1;
}
