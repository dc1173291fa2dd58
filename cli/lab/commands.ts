import { count, program, reporting } from '../program/define.ts';

export function defineLab(): void {
  const lab = program.command('lab').description('local machines to try Keelson on (needs root)');

  reporting('up', 'start the machines, and print the path of a spec for them', lab)
    .option(
      '--control-planes <count>',
      'control-plane hosts; with 0 the virtual machines have every role',
      count,
      3,
    )
    .option(
      '--workers <count>',
      'worker hosts; with 0 the control planes do the work (default: 2, or 0 with no control planes)',
      count,
    )
    .option('--etcd <count>', 'hosts for etcd alone; with 0 it runs on the control planes', count, 0)
    .option('--vms <count>', 'virtual machines with kernels of their own, as more workers', count, 0)
    .option('--bastion', 'put the nodes behind a bastion')
    .option(
      '--current',
      "Keelson's default versions, with NetworkPolicy enforced; built with Go the first time",
    )
    .option('--kubernetes-version <version>', 'the version in the mirror and the spec')
    .example('Two machines, and a spec for them', 'keelson lab up --control-planes 1 --workers 1')
    .example(
      'The default versions, on one virtual machine',
      'keelson lab up --current --vms 1 --control-planes 0',
    )
    .action(async (options) => (await import('./lab.ts')).up(options));

  lab
    .command('down')
    .description('remove the machines and all that is on them')
    .example('Remove the lab', 'keelson lab down')
    .action(async () => (await import('./lab.ts')).down());

  lab
    .command('console')
    .description("serve the web console for the lab's home, to a browser outside the lab")
    .option('--port <number>', 'instead of any free one', count, 0)
    .example('After npm start', 'keelson lab console')
    .action(async (options) => (await import('./lab.ts')).showConsole(options));

  lab
    .command('exec <command...>')
    .description("run a command in the lab's network, with keelson and kubectl on the path")
    .example('Build a cluster from the spec that lab up printed', 'keelson lab exec -- keelson up -f "$spec"')
    .action(async (command) => (await import('./lab.ts')).exec(command));
}
