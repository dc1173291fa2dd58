import { statSync } from 'node:fs';
import { count, type KeelsonCommand, program, reporting, YES_OPTION } from '../program/define.ts';

function choosing(command: KeelsonCommand): KeelsonCommand {
  return command
    .option('--confirm <name@version...>', 'allow a removal, as the plan names it; --yes alone does not')
    .option('--skip <cluster...>', 'leave these clusters alone this time');
}

function rollingOut(command: KeelsonCommand): KeelsonCommand {
  return choosing(command)
    .option(...YES_OPTION)
    .option('--no-wait', 'print the rollout and leave it running');
}

function withFile(command: KeelsonCommand): KeelsonCommand {
  return command.requiredOption(
    '-f, --file <path>',
    'the fleet file, a folder of specs, or - for standard input',
  );
}

function paced(command: KeelsonCommand, soak = '10m'): KeelsonCommand {
  return command
    .option('--waves <size...>', 'counts, percentages or selectors; by default 1, then 25% at a time')
    .option('--soak <duration>', `how long each cluster has to stay healthy; by default ${soak}`)
    .option('--approve-after <wave...>', "wait for 'fleet approve' after these waves");
}

const SELECTOR_OPTION = [
  '-l, --selector <terms>',
  'only the clusters with these labels, such as env=prod',
] as const;
const WINDOWS_OPTION = ['--ignore-windows', "do not wait for the clusters' windows"] as const;

function staging(usage: string, description: string, fleet: KeelsonCommand): KeelsonCommand {
  return paced(reporting(usage, description, fleet))
    .option(...SELECTOR_OPTION)
    .option('--only <cluster...>', 'only these clusters')
    .option('--skip <cluster...>', 'leave these clusters alone')
    .option(...WINDOWS_OPTION)
    .option('--dry-run', 'only show the waves; exits 2 if there are any')
    .option(...YES_OPTION)
    .option('--no-wait', 'print the rollout and leave it running');
}

const ID = '20270104-093000123-4f2a';

function defineStaged(fleet: KeelsonCommand): void {
  staging('upgrade', 'upgrade Kubernetes on many clusters, in waves', fleet)
    .requiredOption('--to <version>', 'a release, or a minor for its newest known patch')
    .option('--via <version...>', 'releases for the minors in between; by default their newest known patches')
    .option('--patch', 'also patch the hosts, while they are drained')
    .option('--ignore-removed-apis', 'go on although an API that a new minor removes has been asked for')
    .example('See the waves, and start', 'keelson fleet upgrade --to 1.37 --selector env=prod')
    .example(
      'A canary for a day, and an approval',
      'keelson fleet upgrade --to v1.37.3 --waves ring=canary 25% --soak 1d --approve-after 1',
    )
    .action(async (options) => (await import('./staged.ts')).upgrade(options));

  staging('patch', "upgrade many clusters' packages, and reboot the hosts that need it, in waves", fleet)
    .example('See the waves, and start', 'keelson fleet patch --selector env=prod')
    .action(async (options) => (await import('./staged.ts')).patch(options));

  reporting('rollouts', 'list the staged rollouts, newest first', fleet)
    .option('--limit <count>', 'how many', count, 20)
    .example('See which are unfinished', 'keelson fleet rollouts')
    .action(async (options) => (await import('./staged.ts')).list(options));

  reporting('pause <id>', 'have a staged rollout start nothing more', fleet)
    .example('Executions under way go on to their ends', `keelson fleet pause ${ID}`)
    .action(async (id, options) => (await import('./staged.ts')).stop(id, 'pause', options));

  reporting('resume <id>', 'go on after a pause or a halt, and look again at the clusters that wait', fleet)
    .option('--skip <cluster...>', 'go on without these clusters')
    .option('--no-wait', 'print the rollout and leave it running')
    .example('Try again where it failed', `keelson fleet resume ${ID}`)
    .action(async (id, options) =>
      (await import('./staged.ts')).goOn(id, { action: 'resume', skip: options.skip }, options),
    );

  reporting('approve <id>', 'let a staged rollout start its next wave', fleet)
    .option('--no-wait', 'print the rollout and leave it running')
    .example('After the canary', `keelson fleet approve ${ID}`)
    .action(async (id, options) => (await import('./staged.ts')).goOn(id, { action: 'approve' }, options));
}

function definePolicies(fleet: KeelsonCommand): void {
  const policy = fleet
    .command('policy')
    .description('keep clusters that name a minor alone on its newest patch');

  paced(reporting('set <name>', 'create or replace a policy', policy))
    .option(...SELECTOR_OPTION)
    .example('With a day for each wave', 'keelson fleet policy set prod --selector env=prod --soak 1d')
    .action(async (name, options) => (await import('./policies.ts')).set(name, options));

  reporting('list', 'list the policies', policy)
    .example('Each, with its waves', 'keelson fleet policy list')
    .action(async (options) => (await import('./policies.ts')).list(options));

  reporting('remove <name>', 'remove a policy; a rollout that it has started goes on', policy)
    .example('Stop following patches', 'keelson fleet policy remove prod')
    .action(async (name, options) => (await import('./policies.ts')).remove(name, options));
}

/** A configuration could have such a name, and nobody gives it one. */
function isRolloutId(name: string): boolean {
  return /^\d{8}-\d{9}-[0-9a-f]{4}$/.test(name);
}

function isFolder(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
}

export function defineFleet(): void {
  const fleet = program
    .command('fleet')
    .description('change many clusters in waves: Flux configurations, specs, upgrades and patches');

  choosing(
    withFile(
      paced(reporting('plan', 'show what apply would do to each cluster; exits 2 if anything', fleet), '0s'),
    ),
  )
    .example('See which clusters would change', 'keelson fleet plan -f platform.yml')
    .example('The same for a folder of specs', 'keelson fleet plan -f clusters/')
    .action(async (options) =>
      (await (isFolder(options.file) ? import('./folder.ts') : import('./fleet.ts'))).plan(options),
    );

  rollingOut(
    withFile(
      paced(reporting('apply', 'roll out a configuration, or a folder of specs, in waves', fleet), '0s'),
    ),
  )
    .option(...WINDOWS_OPTION)
    .example('See the plan, and roll it out', 'keelson fleet apply -f platform.yml')
    .example('In a script, without one cluster', 'keelson fleet apply -f platform.yml --yes --skip edge-2')
    .example('A folder of specs', 'keelson fleet apply -f clusters/ --waves ring=canary 5 --soak 10m')
    .action(async (options) =>
      (await (isFolder(options.file) ? import('./folder.ts') : import('./fleet.ts'))).apply(options),
    );

  defineStaged(fleet);

  reporting('list', 'list the configurations', fleet)
    .example('Every configuration, with its revision', 'keelson fleet list')
    .action(async (options) => (await import('./fleet.ts')).list(options));

  reporting(
    'show <name>',
    'show a configuration with its latest rollout, or a staged rollout by its id',
    fleet,
  )
    .example('See how far a rollout has come', 'keelson fleet show platform')
    .action(async (name, options) =>
      (await (isRolloutId(name) ? import('./staged.ts') : import('./fleet.ts'))).show(name, options),
    );

  reporting('cancel <name>', "stop a configuration's rollout, or a staged rollout by its id", fleet)
    .example('Stop a rollout', 'keelson fleet cancel platform')
    .action(async (name, options) =>
      isRolloutId(name)
        ? (await import('./staged.ts')).stop(name, 'cancel', options)
        : (await import('./fleet.ts')).cancel(name, options),
    );

  rollingOut(
    reporting('remove <name>', 'withdraw a configuration, and take it from confirmed clusters', fleet),
  )
    .example('Withdraw it, with a question for each cluster', 'keelson fleet remove platform')
    .action(async (name, options) => (await import('./fleet.ts')).remove(name, options));

  definePolicies(fleet);
}
