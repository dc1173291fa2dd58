import { program, reporting } from '../program/define.ts';

const DECISIONS = {
  approve: [
    'Approved',
    'let agents call through a VPC endpoint',
    'Allow an endpoint',
    'keelson scope approve plant vpce-0a1b2c3d --description "The VPC of the plant"',
  ],
  reject: [
    'Rejected',
    'refuse the agents that call through a VPC endpoint',
    'Refuse an endpoint',
    'keelson scope reject plant vpce-0a1b2c3d',
  ],
  request: [
    'Pending',
    'put a VPC endpoint on the list, undecided',
    'List an endpoint for someone else to decide',
    'keelson scope request plant vpce-0a1b2c3d',
  ],
} as const;

export function defineScopes(): void {
  const scope = program.command('scope').description('private link scopes: from where agents may call');

  reporting('list', 'list scopes', scope)
    .example('Every scope', 'keelson scope list')
    .action(async (options) => (await import('./scopes.ts')).list(options));

  reporting('show <scope> [connection]', 'show a scope, or one of its endpoint connections', scope)
    .example('Its clusters and endpoint connections', 'keelson scope show plant')
    .action(async (name, connection, options) =>
      (await import('./scopes.ts')).show(name, connection, options),
    );

  reporting('set <scope>', 'create or change a scope', scope)
    .option('--public-network-access <setting>', 'Enabled or Disabled; a new scope has it Disabled')
    .option('--description <text>', 'what it is for')
    .example('Create a scope', 'keelson scope set plant')
    .example(
      'Let its agents call from the internet too',
      'keelson scope set plant --public-network-access Enabled',
    )
    .action(async (name, options) => (await import('./scopes.ts')).set(name, options));

  reporting('delete <scope>', 'delete a scope that holds no cluster', scope)
    .example('Once its clusters are out', 'keelson scope delete plant')
    .action(async (name, options) => (await import('./scopes.ts')).deleteScope(name, options));

  reporting('add <scope> <cluster>', 'put a cluster in a scope, even before it exists', scope)
    .example('Put edge-1 in the scope', 'keelson scope add plant edge-1')
    .action(async (name, cluster, options) => (await import('./scopes.ts')).add(name, cluster, options));

  reporting('remove <scope> <cluster>', 'take a cluster out of a scope', scope)
    .example('Take edge-1 out of it', 'keelson scope remove plant edge-1')
    .action(async (name, cluster, options) => (await import('./scopes.ts')).remove(name, cluster, options));

  for (const [verb, [status, description, purpose, line]] of Object.entries(DECISIONS)) {
    reporting(`${verb} <scope> <connection>`, description, scope)
      .option('--vpc-endpoint <id>', 'for a new connection that is not named after its endpoint')
      .option('--description <text>', 'why')
      .option('--actions-required <text>', "what the endpoint's owner has to do")
      .example(purpose, line)
      .action(async (name, connection, options) =>
        (await import('./scopes.ts')).decide(name, connection, { ...options, status }),
      );
  }

  reporting('disconnect <scope> <connection>', 'delete an endpoint connection', scope)
    .example('Forget an endpoint', 'keelson scope disconnect plant vpce-0a1b2c3d')
    .action(async (name, connection, options) =>
      (await import('./scopes.ts')).disconnect(name, connection, options),
    );
}
