import { Option } from 'commander';
import { program, renderCommand, reporting, starting, withSpec, YES_OPTION } from '../program/define.ts';

export function defineAgent(): void {
  const agent = program.command('agent').description("manage the credential of a cluster's agent");

  starting('rotate <name>', 'give it a new credential; the old one ends once that is used', agent)
    .example("Replace the agent's credential", 'keelson agent rotate edge-1')
    .action(async (name, options) => (await import('./agent.ts')).rotate(name, options));

  reporting('revoke <name>', 'refuse its heartbeats from now on', agent)
    .option(...YES_OPTION)
    .example('After the credential has leaked', 'keelson agent revoke edge-1')
    .action(async (name, options) => (await import('./agent.ts')).revoke(name, options));
}

export function defineRenderAgent(): void {
  withSpec(reporting('agent', "print the agent's objects", renderCommand()))
    .addOption(
      new Option(
        '--cluster <name>',
        'not offline: issue a credential for an externally managed cluster, and include it',
      ).conflicts('file'),
    )
    .example("The agent's objects, from cluster.yml", 'keelson render agent')
    .example(
      'Install it in a cluster that Keelson cannot dial',
      'keelson render agent --cluster plant | kubectl apply -f -',
    )
    .action(async (options) => (await import('./agent.ts')).renderAgent(options));
}
