import { type KeelsonCommand, program, reporting, YES_OPTION } from '../program/define.ts';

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
  return command.requiredOption('-f, --file <path>', 'the fleet file, or - for standard input');
}

export function defineFleet(): void {
  const fleet = program
    .command('fleet')
    .description('Flux configurations for every cluster whose labels match');

  choosing(
    withFile(reporting('plan', 'show what apply would do to each cluster; exits 2 if anything', fleet)),
  )
    .example('See which clusters would change', 'keelson fleet plan -f platform.yml')
    .action(async (options) => (await import('./fleet.ts')).plan(options));

  rollingOut(
    withFile(reporting('apply', 'create or change a configuration, and roll it out in waves', fleet)),
  )
    .example('See the plan, and roll it out', 'keelson fleet apply -f platform.yml')
    .example('In a script, without one cluster', 'keelson fleet apply -f platform.yml --yes --skip edge-2')
    .action(async (options) => (await import('./fleet.ts')).apply(options));

  reporting('list', 'list the configurations', fleet)
    .example('Every configuration, with its revision', 'keelson fleet list')
    .action(async (options) => (await import('./fleet.ts')).list(options));

  reporting('show <name>', "show a configuration's clusters and its latest rollout", fleet)
    .example('See how far a rollout has come', 'keelson fleet show platform')
    .action(async (name, options) => (await import('./fleet.ts')).show(name, options));

  reporting('cancel <name>', "stop a configuration's rollout", fleet)
    .example('Stop a rollout', 'keelson fleet cancel platform')
    .action(async (name, options) => (await import('./fleet.ts')).cancel(name, options));

  rollingOut(
    reporting('remove <name>', 'withdraw a configuration, and take it from confirmed clusters', fleet),
  )
    .example('Withdraw it, with a question for each cluster', 'keelson fleet remove platform')
    .action(async (name, options) => (await import('./fleet.ts')).remove(name, options));
}
