import { withSources } from '../artifacts/commands.ts';
import { type KeelsonCommand, program, repeated, reporting, withSpec } from '../program/define.ts';

export function withBundle(command: KeelsonCommand): KeelsonCommand {
  return command
    .option('--bundle <path>', 'send the hosts their programs and images from this bundle, now and later')
    .option('--no-bundle', 'have the hosts download for themselves again');
}

export function defineBundle(): void {
  const bundle = program
    .command('bundle')
    .description('programs and images in one file, for hosts that can download nothing');

  withSources(withSpec(reporting('create', 'pack all that a spec needs', bundle)))
    .requiredOption('-o, --output <path>', 'the file to write')
    .option('--image <name>', 'an image of your own for every node to have; repeatable', repeated)
    .example('On a machine with internet access', 'keelson bundle create -f edge-1.yml -o edge-1.bundle')
    .action(async (options) => (await import('./create.ts')).create(options));

  reporting('verify <path>', 'check every byte of a bundle, offline, and list what it holds', bundle)
    .option('--id <id>', "refuse any bundle but the one for which 'bundle create' printed this")
    .example('After it was carried to the site', 'keelson bundle verify edge-1.bundle')
    .action(async (path, options) => (await import('./verify.ts')).verify(path, options));

  reporting('upload <name> <path>', 'give the home a bundle for a cluster, and change nothing', bundle)
    .example('Ahead of a staged upgrade', 'keelson bundle upload edge-1 edge-1.bundle')
    .action(async (name, path, options) => (await import('./upload.ts')).upload(name, path, options));

  reporting('push <path>', "put a bundle's files on a mirror, and its images in a registry", bundle)
    .option('--mirror <folder>', 'the folder that the mirror serves')
    .option('--registry <url>', 'as in private_registries')
    .example(
      'For a site that has both',
      'keelson bundle push edge-1.bundle --mirror /srv/mirror --registry registry.example.com',
    )
    .action(async (path, options) => (await import('./push.ts')).push(path, options));
}
