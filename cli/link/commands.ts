import { repeated, starting, YES_OPTION } from '../program/define.ts';

export function defineLink(): void {
  starting('link <name>', 'link a cluster that exists already; KUBE_ variables fill in what is not given')
    .option(...YES_OPTION)
    .option('--confirm <name@generation...>', 'allow the removal of what an earlier spec applied')
    .optionsGroup('Connection:')
    .option('--kubeconfig <path>', 'a kubeconfig; repeat it to merge several', repeated)
    .option('--context <name>', "the kubeconfig's context, instead of its current one")
    .option('--cluster <name>', "the kubeconfig's cluster, instead of the context's")
    .option('--user <name>', "the kubeconfig's user, instead of the context's")
    .option('--host <url>', 'the API server')
    .option('--certificate-authority <path>', "the API server's CA")
    .option('--tls-server-name <name>', 'the name that its certificate is checked for')
    .option('--insecure', 'do not check its certificate')
    .option('--proxy-url <url>', 'an HTTP or SOCKS5 proxy')
    .option('--site <name>', "dial it through this site's connector")
    .option('--token-file <path>', 'holds a bearer token')
    .option('--username <name>', 'for basic authentication')
    .option('--password-file <path>', 'holds its password')
    .option('--client-certificate <path>', 'a client certificate')
    .option('--client-key <path>', 'its private key')
    .option('--exec-command <command>', 'a credential plugin')
    .option('--exec-arg <argument>', 'an argument of the plugin; repeatable', repeated)
    .option('--exec-env <name=value>', 'a variable of the plugin; repeatable', repeated)
    .option('--exec-api-version <version>', 'what it speaks (default: client.authentication.k8s.io/v1)')
    .optionsGroup('Agent:')
    .option('--external', 'never dial the cluster; you apply the agent yourself')
    .option('--no-agent', 'install no agent')
    .option('--label <name=value>', 'a label of the cluster; repeatable', repeated)
    .option('--endpoint <url>', 'embedded: the URL by which the cluster reaches this machine')
    .option('--listen <address:port>', "embedded: where to listen, if not at the endpoint's address")
    .option('--image <image>', 'a Node.js image')
    .option('--agent-env <name=value>', 'a variable of the agent; repeatable', repeated)
    .option('--heartbeat-interval <duration>', 'how often the agent looks for news (default: 60s)')
    .option('--timeout <duration>', 'how long to wait for the first (default: 10m)')
    .example(
      'From a context of your kubeconfig',
      'keelson link shop --kubeconfig ~/.kube/config --context shop --label env=prod',
    )
    .example('A cluster that Keelson cannot dial', 'keelson link plant --external')
    .action(async (name, options) => (await import('./link.ts')).link(name, options));

  starting('unlink <name>', "take Keelson's objects out of a linked cluster, and forget it")
    .option(...YES_OPTION)
    .option('--force', 'forget it even if it is gone or cannot be reached')
    .example('Let a linked cluster go', 'keelson unlink shop')
    .example('Forget one that no longer exists', 'keelson unlink shop --yes --force')
    .action(async (name, options) => (await import('./link.ts')).unlink(name, options));
}
