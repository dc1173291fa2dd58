import { renderCommand, reporting, withSpec } from '../program/define.ts';

export function defineRenderKubeVip(): void {
  withSpec(reporting('kube-vip', "print kube-vip's static Pod", renderCommand()))
    .option('--node <name>', 'the control plane, instead of the first')
    .option('--rbac', 'also print the roles and bindings that it needs')
    .example('For one control plane, with its roles', 'keelson render kube-vip --node c2 --rbac')
    .action(async (options) => (await import('./kube-vip.ts')).renderKubeVip(options));
}
