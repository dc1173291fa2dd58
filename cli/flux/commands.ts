import { renderCommand, reporting, withSpec } from '../program/define.ts';

export function defineFlux(): void {
  reporting('flux <name> [configuration]', "list a cluster's Flux configurations, or show one")
    .example('The compliance of each configuration', 'keelson flux edge-1')
    .example('The objects of one', 'keelson flux edge-1 apps')
    .action(async (name, configuration, options) =>
      (await import('./flux.ts')).flux(name, configuration, options),
    );

  reporting('extensions <name> [extension]', "list a cluster's extensions, or show one")
    .example('The compliance of each extension', 'keelson extensions edge-1')
    .example('The objects of one', 'keelson extensions edge-1 metrics')
    .action(async (name, extension, options) =>
      (await import('./flux.ts')).extensions(name, extension, options),
    );
}

export function defineRenderFlux(): void {
  withSpec(reporting('flux', 'print the objects of the configurations and extensions', renderCommand()))
    .option('--show-secrets', 'resolve what the spec refers to, and print the values of Secrets')
    .example('What Flux would be given', 'keelson render flux -f edge-1.yml')
    .action(async (options) => (await import('./flux.ts')).renderFlux(options));
}
