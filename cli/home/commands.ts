import { program, repeated, reporting, starting, YES_OPTION } from '../program/define.ts';

const PASSPHRASE_OPTION = [
  '--passphrase-file <path>',
  'holds the passphrase, instead of KEELSON_PASSPHRASE',
] as const;

export function defineHomes(): void {
  program
    .command('serve')
    .description('stay running: resume unfinished executions, and repair drift on a schedule')
    .option('--tick <duration>', 'how often to look for clusters that are due', '5m')
    .option('--listen <host:port>', 'also serve the API there over TLS, to those who have a token')
    .option('--tls-cert <path>', "with --listen: a certificate chain to serve, instead of the home's own")
    .option('--tls-key <path>', 'its private key')
    .option('--metrics <host:port>', 'serve Prometheus metrics there')
    .option('--webhook <url>', 'post notices and ended executions to it, as JSON')
    .option('--webhook-file <path>', 'holds that URL, which keeps it out of your shell history')
    .option('--install', 'run it as a systemd service with these options, now and at every boot')
    .option('--dry-run', 'with --install: print the unit, and install nothing')
    .example('Keep the embedded home running', 'keelson serve')
    .example('Share it with a team', 'keelson serve --listen 0.0.0.0:7444')
    .example('Look for due clusters every minute', 'keelson serve --tick 1m')
    .example(
      'As a service that can raise an alarm',
      'keelson serve --install --metrics 127.0.0.1:9464 --webhook-file hook.txt',
    )
    .action(async (options) => {
      // The title replaces the arguments in every list of processes. Loading the command would delay that.
      if (options.webhook !== undefined) process.title = 'keelson serve';
      await (await import('./serve.ts')).serve(options);
    });

  reporting('deploy', 'deploy Keelson to the AWS account and region of your credentials')
    .option('--stack-name <name>', 'the stack, and the start of the names in it', 'Keelson')
    .option('--vpc <id>', 'run the steps that connect to hosts in this VPC')
    .option('--subnets <ids>', "the VPC's private subnets, separated by commas")
    .option('--security-groups <ids>', 'for those steps, instead of a new group')
    .option('--private-api', 'serve the API only through a new endpoint in those subnets')
    .option('--api-endpoint <id>', 'serve the API only through this execute-api VPC endpoint')
    .option('--agent-endpoints <ids>', "execute-api VPC endpoints for the agents' private API, with commas")
    .option('--public-agent-api', 'let agents call from the internet')
    .option('--sites', 'add the public relay that the connectors of sites dial')
    .option('--alarm-topic <arn>', 'the SNS topic that alarms notify')
    .option('--keep-account-log-role', "leave API Gateway's logging role for the region as it is")
    .option('--secrets <patterns>', 'what specs may refer to, as in secrets_manager:keelson/*,ssm:/keelson/*')
    .option('--key <arn>', 'a KMS key of your own, or the one that another stack kept')
    .option('--table <name>', "with --key and --bucket: adopt another stack's state")
    .option('--bucket <name>', 'the bucket of that state')
    .option('--permissions-boundary <arn>', 'a managed policy that bounds every role')
    .option('--tags <pairs>', 'for the stack and all that is in it, as in team=platform,env=prod')
    .option('--domain <name>', 'a name of your own for the API')
    .option('--certificate <arn>', "that name's certificate in ACM")
    .option('--web-acl <arn>', 'a regional web ACL for every API')
    .option('--reserved-concurrency <pairs>', 'by function, as in api=10,agent-api=5')
    .option('--machine-logs', 'log each state of each execution')
    .option('--tracing', 'send X-Ray traces')
    .option('--unset <option>', 'drop an option that the stack has, as in private-api; repeatable', repeated)
    .option('--reset', 'keep none of the options that the stack has')
    .option('--bootstrap', 'first prepare the account and region for CDK, which is needed once')
    .option('--dry-run', 'print the template for just these options, and deploy nothing')
    .option('--print-policy', 'print the IAM policy with which CloudFormation can deploy that')
    .option(...YES_OPTION)
    .example('The first time in an account and region', 'keelson deploy --bootstrap')
    .example(
      'For hosts that only a VPC reaches',
      'keelson deploy --vpc vpc-0a1b2c3d --subnets subnet-0a1b,subnet-2c3d',
    )
    .example('Read the template first', 'keelson deploy --dry-run')
    .action(async (options) => (await import('./deploy.ts')).deploy(options));

  reporting('self-test', 'try each part of a home on AWS, with no host')
    .example('After a deployment, or a change to the network', 'keelson self-test')
    .action(async (options) => (await import('./self-test.ts')).selfTest(options));

  const home = program.command('home').description('back up, restore and check the embedded home');

  reporting('backup', 'write the whole home to an encrypted file, even while it runs', home)
    .requiredOption('-o, --output <path>', 'the file to create')
    .option(...PASSPHRASE_OPTION)
    .example('After each change', 'keelson home backup -o home.backup --passphrase-file passphrase.txt')
    .action(async (options) => (await import('./home.ts')).backup(options));

  reporting('restore', 'make a new home from such a file', home)
    .requiredOption('-f, --file <path>', 'the backup')
    .option(...PASSPHRASE_OPTION)
    .example('Into a new home', 'keelson home restore -f home.backup --passphrase-file passphrase.txt')
    .action(async (options) => (await import('./home.ts')).restore(options));

  reporting('check', 'read every file of the home, and name those that are damaged', home)
    .option('--discard', 'go on without those that the home can spare')
    .example('Look for damage', 'keelson home check')
    .example('Give up a damaged history', 'keelson home check --discard')
    .action(async (options) => (await import('./home.ts')).check(options));

  reporting('export <name>', 'give a cluster up, into an encrypted file for another home')
    .requiredOption('-o, --output <path>', 'the file to create')
    .option(...PASSPHRASE_OPTION)
    .option(...YES_OPTION)
    .example('In the old home', 'keelson export edge-1 -o edge-1.keelson --passphrase-file passphrase.txt')
    .action(async (name, options) => (await import('./transfer.ts')).exportCluster(name, options));

  starting('import', 'take over a cluster that another home exported')
    .requiredOption('-f, --file <path>', 'the exported file')
    .option(...PASSPHRASE_OPTION)
    .example('In the new home', 'keelson import -f edge-1.keelson --passphrase-file passphrase.txt')
    .action(async (options) => (await import('./transfer.ts')).importCluster(options));
}
