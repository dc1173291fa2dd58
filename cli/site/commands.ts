import { program, repeated, reporting } from '../program/define.ts';

const CONNECTOR_OPTION = ['--connector <id>', "only this one of the site's connectors"] as const;

export function defineSites(): void {
  const site = program
    .command('site')
    .description('networks that the home cannot dial, and that dial it instead');

  reporting('add <name>', 'make a join token for one connector, and print it this once', site)
    .option('-o, --output <path>', 'write it to a new file with mode 0600')
    .example('For a new site, or for a second connector at one', 'keelson site add plant-7 -o plant-7.token')
    .action(async (name, options) => (await import('./sites.ts')).add(name, options));

  site
    .command('connect <name>')
    .description("at the site: dial the home, and carry its connections to the site's hosts")
    .requiredOption('--url <url>', "the relay on AWS, or an embedded home's listener")
    .requiredOption('--allow <rule>', 'what the home may reach, as in 192.0.2.0/24:22; repeatable', repeated)
    .option('--token-file <path>', 'holds the join token, instead of KEELSON_SITE_TOKEN; needed once')
    .option(
      '--credential-file <path>',
      'where it keeps its credential (default: ~/.local/state/keelson/sites/NAME.json)',
    )
    .option('--install', 'join, and then run as a systemd service')
    .example(
      'On one machine at the site',
      'keelson site connect plant-7 --url https://home.example.com:7444 --token-file plant-7.token --allow 192.0.2.0/24:22 --install',
    )
    .action(async (name, options) => (await import('./connect.ts')).connectSite(name, options));

  reporting('list', 'list sites and their connectors', site)
    .example('Which are online', 'keelson site list')
    .action(async (options) => (await import('./sites.ts')).list(options));

  reporting('rotate <name>', 'have connectors replace their credentials, with no interruption', site)
    .option(...CONNECTOR_OPTION)
    .example("All of a site's", 'keelson site rotate plant-7')
    .action(async (name, options) => (await import('./sites.ts')).change('rotate', name, options));

  reporting('revoke <name>', 'shut connectors out, and end their connections', site)
    .option(...CONNECTOR_OPTION)
    .example('One whose machine was lost', 'keelson site revoke plant-7 --connector 3f9c0a1b2d4e')
    .action(async (name, options) => (await import('./sites.ts')).change('revoke', name, options));
}
