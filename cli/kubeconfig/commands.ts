import { reporting } from '../program/define.ts';

export function defineKubeconfig(): void {
  reporting('kubeconfig <name>', "issue a kubeconfig; by default an administrator's, in your name")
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
    .example("Issue a node's own", 'keelson kubeconfig edge-1 --type worker --node w1')
    .action(async (name, options) => (await import('./kubeconfig.ts')).kubeconfig(name, options));
}
