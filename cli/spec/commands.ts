import { program, reporting, withSpec } from '../program/define.ts';

export function defineSpec(): void {
  program
    .command('init')
    .description('write a spec to start from')
    .option('-f, --file <path>', 'where to write it, or - for standard output', 'cluster.yml')
    .option('--name <name>', "the cluster's name", 'my-cluster')
    .example('Write cluster.yml', 'keelson init')
    .example('Choose the name and the file', 'keelson init --name edge-1 -f edge-1.yml')
    .example("Refresh the editor's schema", 'keelson init -f keelson.schema.json')
    .action(async (options) => (await import('./offline.ts')).init(options));

  withSpec(reporting('validate', 'check a spec, offline'))
    .example('Check cluster.yml, without reading a key or dialling a host', 'keelson validate')
    .example('Get the problems, and the spec with its defaults', 'keelson validate -f edge-1.yml --json')
    .action(async (options) => (await import('./offline.ts')).validate(options));
}
