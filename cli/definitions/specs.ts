import { Option } from 'commander';
import { program, repeated, reporting, withSpec } from './common.ts';

const load = {
  offline: () => import('../commands/offline.ts'),
  convert: () => import('../commands/convert.ts'),
  artifacts: () => import('../commands/artifacts.ts'),
};

export function defineSpecCommands(): void {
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
    .option(
      '--from <url>',
      "read from this mirror alone; by default from the spec's, and what that lacks from upstream",
    )
    .addOption(new Option('--upstream', 'read from upstream alone').conflicts('from'))
    .action(async (options) => (await load.artifacts()).artifacts(options));
}
