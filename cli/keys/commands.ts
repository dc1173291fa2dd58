import { Argument } from 'commander';
import { ROTATION_KINDS } from '../../shared/contract/rotation-names.ts';
import { repeated, reporting, starting, YES_OPTION } from '../program/define.ts';

export function defineKeys(): void {
  starting('rotate', 'replace certificates, the CAs or a key')
    .addArgument(new Argument('<what>', 'what to replace').choices(ROTATION_KINDS))
    .argument('<name>', 'the cluster')
    .option('--service <name>', "only this service's certificates, such as kubelet; repeatable", repeated)
    .option('--finish', 'stop trusting the old CA or service-account key')
    .option('--force', 'finish although pods or tokens may still depend on it')
    .option(...YES_OPTION)
    .example("Renew the kubelets' certificates", 'keelson rotate certificates edge-1 --service kubelet')
    .example('Bring in new CAs', 'keelson rotate ca edge-1')
    .example('Then stop trusting the old ones', 'keelson rotate ca edge-1 --finish')
    .action(async (kind, name, options) => (await import('./keys.ts')).rotate(kind, name, options));

  reporting('trust <name> [node]', "accept a node's new SSH host key, or without a node the bastion's")
    .requiredOption('--fingerprint <SHA256:...>', "from 'ssh-keygen -l' on the machine's own console")
    .example('After w1 was rebuilt', 'keelson trust edge-1 w1 --fingerprint "$fingerprint"')
    .action(async (name, node, options) => (await import('./keys.ts')).trust(name, node, options));
}
