import { Option } from 'commander';
import { type KeelsonCommand, repeated, reporting, withSpec } from '../program/define.ts';

export function withSources(command: KeelsonCommand): KeelsonCommand {
  return command
    .option('--arch <name>', 'amd64, which is the default, or arm64; repeatable', repeated)
    .option('--old-glibc', 'add the containerd for hosts with a glibc before 2.35')
    .option(
      '--from <url>',
      "read from this mirror alone; by default from the spec's, and what that lacks from upstream",
    )
    .addOption(new Option('--upstream', 'read from upstream alone').conflicts('from'));
}

export function defineArtifacts(): void {
  withSources(
    withSpec(reporting('artifacts', 'list the files and images that a spec needs, or download the files')),
  )
    .option('-o, --output <folder>', 'download them into this folder, laid out as a mirror')
    .example('List the files and images', 'keelson artifacts')
    .example(
      'Fill a mirror for a site with no internet',
      'keelson artifacts -o mirror --arch amd64 --arch arm64',
    )
    .action(async (options) => (await import('./artifacts.ts')).artifacts(options));
}
