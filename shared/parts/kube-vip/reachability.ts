import { type Fault, faultsOf } from '../../base/errors.ts';
import { call } from '../../base/shell.ts';
import { configPath, curl } from '../../host/components/component.ts';
import { logPatternOf } from '../../host/components/kube-vip.ts';
import { outputOf, tagged } from '../../host/jobs.ts';
import kubeVipScript from '../../host/scripts/kube-vip.sh?raw';
import type { KubeVipSpec } from '../../spec/blocks/kube-vip.ts';
import { API_PORT } from '../../spec/ports.ts';
import type { NodeSpec } from '../../spec/schema.ts';
import { type Connections, labelOf } from '../../ssh/connections.ts';
import { withoutPasswords } from './passwords.ts';

interface View {
  node: NodeSpec;
  /** Why its kube-vip is not at work. */
  problem?: string;
  holds: boolean;
  /** Why the API did not answer it on the virtual IP. */
  unanswered?: string;
  log: string[];
}

function readinessProbe(address: string): string[] {
  const file = (name: string): string => configPath('kube-apiserver', name);
  return curl(
    `https://${address}:${API_PORT}/readyz`,
    ...['--cacert', file('ca.crt')],
    ...['--cert', file('apiserver-kubelet-client.crt')],
    ...['--key', file('apiserver-kubelet-client.key')],
  );
}

async function viewFrom(connections: Connections, node: NodeSpec, settings: KubeVipSpec): Promise<View> {
  const { cp_enable, address } = settings;
  const script = [
    kubeVipScript,
    call('report_kube_vip', logPatternOf(settings)),
    cp_enable && address ? call('report_virtual_ip', address, ...readinessProbe(address)) : '',
  ];
  try {
    const session = await connections.to(node);
    const output = outputOf(session.label, await session.run(script.join('\n')));
    return {
      node,
      problem: tagged(output, 'problem')[0],
      holds: tagged(output, 'holds').length > 0,
      unanswered: tagged(output, 'unanswered')[0],
      log: tagged(output, 'log').map((line) => withoutPasswords(line, settings).slice(0, 400)),
    };
  } catch (error) {
    return { node, problem: faultsOf(error)[0]?.cause, holds: false, log: [] };
  }
}

function faultOf({ node, log }: View, cause: string, remedy: string): Fault {
  return { host: labelOf(node), cause: [cause, ...log.map((line) => `    ${line}`)].join('\n'), remedy };
}

/** Asks each control plane. Returns the first thing that is wrong, from cause to effect. */
export async function reachabilityFault(
  connections: Connections,
  controlPlanes: NodeSpec[],
  settings: KubeVipSpec,
): Promise<Fault | undefined> {
  const views = await Promise.all(controlPlanes.map((node) => viewFrom(connections, node, settings)));
  const readLog = "Correct what its log names, in /var/log/pods on the host, and run 'keelson up' again.";
  const ailing = views.find((view) => view.problem);
  if (ailing) return faultOf(ailing, ailing.problem ?? '', readLog);
  const [first] = views;
  if (!settings.cp_enable || !first) return undefined;

  const holders = views.filter((view) => view.holds);
  if (holders.length === 0) {
    return faultOf(
      first,
      `kube-vip runs, and no control plane has taken the virtual IP ${settings.address}.`,
      readLog,
    );
  }
  // Under BGP, a node that does not hold the address reaches it only if the routers send it back.
  const cutOff = (settings.vip_arp ? views : holders).find((view) => view.unanswered);
  if (!cutOff) return undefined;
  const names = holders.map(({ node }) => node.hostname_override).join(', ');
  return faultOf(
    cutOff,
    `The API does not answer it on the virtual IP ${settings.address}, which is on ${names}: ${cutOff.unanswered}`,
    `Check that no other machine has the address, and that the network lets port ${API_PORT} and addresses other than a machine's own through; most clouds do not.`,
  );
}
