import { count, program, repeated, reporting } from '../program/define.ts';

export function defineGrants(): void {
  const grant = program.command('grant').description('who may do what to which clusters');

  reporting('add <principal>', "give a role to a token's name, or on AWS to an IAM ARN", grant)
    .requiredOption('--role <role>', 'viewer, user, operator or admin')
    .option('-l, --selector <selector>', 'on the clusters whose labels match, as in team=shop')
    .option('--all-clusters', "on every cluster, and on the home's own routes")
    .option(
      '--max-role <role>',
      "the widest role of a user's kubeconfig: view, edit or admin (default: view)",
    )
    .option('--namespace <name>', "the only namespaces of a user's kubeconfig; repeatable", repeated)
    .option('--max-ttl <duration>', 'the longest life of a kubeconfig (default: 24h)')
    .option(
      '--secret <pattern>',
      'on AWS, stored secrets that their specs may name, as in ssm:/shop/*; repeatable',
      repeated,
    )
    .option('--site <name>', 'a site that their specs may name; repeatable', repeated)
    .example(
      "Let someone run a team's clusters",
      'keelson grant add shop-ci --role operator --selector team=shop',
    )
    .example(
      'Let someone work in one namespace',
      'keelson grant add shop-dev --role user --selector team=shop --max-role edit --namespace shop',
    )
    .action(async (principal, options) => (await import('./grants.ts')).add(principal, options));

  reporting('list', 'list all grants, or your own unless you administer the home', grant)
    .example('What you may do', 'keelson grant list')
    .action(async (options) => (await import('./grants.ts')).list(options));

  reporting('remove <id|principal>', "take away one grant, or all of a principal's", grant)
    .example('All that someone has', 'keelson grant remove shop-dev')
    .action(async (which, options) => (await import('./grants.ts')).remove(which, options));
}

export function defineTokens(): void {
  const token = program
    .command('token')
    .description('the tokens by which a shared embedded home knows its callers');

  reporting('create <name>', 'make a token, and print it this once', token)
    .option('--ttl <duration>', 'how long it is valid, up to 365d', '30d')
    .option('-o, --output <path>', 'write it to a new file with mode 0600')
    .example('For a pipeline', 'keelson token create shop-ci --ttl 90d -o shop-ci.token')
    .action(async (name, options) => (await import('./tokens.ts')).create(name, options));

  reporting('list', 'list tokens, without their secrets', token)
    .example('Who has one, and until when', 'keelson token list')
    .action(async (options) => (await import('./tokens.ts')).list(options));

  reporting('revoke <id|name>', 'end one token, or all of a name', token)
    .example('All that someone has', 'keelson token revoke shop-ci')
    .action(async (which, options) => (await import('./tokens.ts')).revoke(which, options));
}

export function defineAudit(): void {
  reporting('audit [name]', 'show who did what and who was refused, in the home or to one cluster')
    .option('--by <caller>', "only this caller's")
    .option('--limit <count>', 'how many of the newest entries to show', count, 50)
    .example('All that you may see', 'keelson audit')
    .example('What one caller did to one cluster', 'keelson audit edge-1 --by shop-ci')
    .action(async (name, options) => (await import('./audit.ts')).audit(name, options));
}
