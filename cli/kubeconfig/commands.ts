import { type KeelsonCommand, program, repeated, reporting } from '../program/define.ts';

function narrowing(command: KeelsonCommand): KeelsonCommand {
  return command
    .option('--role <role>', 'view, edit or admin')
    .option('--namespace <name>', 'hold the role only there; repeatable', repeated);
}

export function defineKubeconfig(): void {
  narrowing(
    reporting('kubeconfig <name>', 'issue a kubeconfig in your name, with the widest role that you may have'),
  )
    .option('--exec', 'put no key in it: kubectl then asks Keelson for a certificate of 15 minutes')
    .option('--oidc', "put no key in it: kubectl then signs in through the spec's authentication.oidc")
    .option('--type <type>', 'admin, worker, kube-proxy, kube-controller-manager or kube-scheduler')
    .option('--node <name>', 'the node whose identity a worker kubeconfig has')
    .option('--ttl <duration>', 'how long it is valid, up to 365d (default: 24h)')
    .option(
      '--server <address>',
      "the API's URL or address, instead of the virtual IP or first control plane",
    )
    .option('-o, --output <path>', 'write it to a file with mode 0600')
    .option('--merge', 'add it to the file of --output, or else to the one that kubectl uses')
    .option('--ca <path>', 'with --cert and --key: issue nothing, and render these PEM files offline')
    .option('--cert <path>', 'the client certificate')
    .option('--key <path>', 'its private key')
    .example("Add a credential for 24 hours to kubectl's file", 'keelson kubeconfig edge-1 --merge')
    .example('Write a short-lived one to a file', 'keelson kubeconfig edge-1 --ttl 30m -o edge-1.kubeconfig')
    .example(
      'One that renews itself, for one namespace',
      'keelson kubeconfig edge-1 --exec --role edit --namespace shop --merge',
    )
    .example("Issue a node's own", 'keelson kubeconfig edge-1 --type worker --node w1')
    .action(async (name, options) => (await import('./kubeconfig.ts')).kubeconfig(name, options));
}

export function defineCredential(): void {
  narrowing(
    program.command('credential <name>').description('what kubectl runs for a kubeconfig from --exec'),
  )
    .option('--ttl <duration>', 'how long the certificate is valid, up to 15m', '15m')
    .example(
      'Print the certificate and its key, as kubectl reads them',
      'keelson credential edge-1 --role view',
    )
    .action(async (name, options) => (await import('./exec.ts')).credential(name, options));
}
