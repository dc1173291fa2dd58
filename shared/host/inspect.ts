import { faultsOf } from '../base/errors.ts';
import { assign } from '../base/shell.ts';
import { type Observation, parseFacts } from '../model/observation.ts';
import { API_PORT } from '../spec/ports.ts';
import type { NodeSpec } from '../spec/schema.ts';
import type { Connections } from '../ssh/connections.ts';
import { UNIT_NAMES } from './components/component.ts';
import { IMAGE_INSPECTION } from './images.ts';
import { fenced, outputOf, type Writer } from './jobs.ts';
import { REQUIRED_COMMANDS } from './packages.ts';
import { OUTSIDE_FILES } from './render.ts';
import etcdScript from './scripts/etcd.sh?raw';
import etcdDataScript from './scripts/etcd-data.sh?raw';
import healthScript from './scripts/health.sh?raw';
import inspectScript from './scripts/inspect.sh?raw';
import progressScript from './scripts/progress.sh?raw';
import rebootScript from './scripts/reboot.sh?raw';
import { surroundingsInspection } from './surroundings.ts';

const HEALTH = [progressScript, etcdScript, etcdDataScript, healthScript].join('\n');
/** It comes last, since it is compared with the time at which the output arrives. */
const CLOCK = 'echo "clock $(date +%s)"';

/** One round trip. With `fence`, a host that is already ours first stops obeying older runs. */
export async function inspectHost(
  connections: Connections,
  node: NodeSpec,
  writer: Writer,
  { fence, moreFacts = '' }: { fence: boolean; moreFacts?: string },
): Promise<Observation> {
  const variables = assign({
    fence_first: fence ? 'yes' : '',
    internal_address: node.internal_address,
    commands: REQUIRED_COMMANDS,
    units: [...UNIT_NAMES],
    outside_files: OUTSIDE_FILES,
  });
  const surroundings = surroundingsInspection(connections.spec, node);
  try {
    const session = await connections.to(node);
    const [facts, allowsTunnel] = await Promise.all([
      session
        .run(
          [
            fenced(writer),
            variables,
            rebootScript,
            inspectScript,
            IMAGE_INSPECTION,
            surroundings,
            HEALTH,
            moreFacts,
            CLOCK,
          ].join('\n'),
        )
        .then((result) => parseFacts(session.label, outputOf(session.label, result), Date.now())),
      !node.role.includes('controlplane') || session.allowsTunnel(API_PORT),
    ]);
    const bastion = await connections.bastionLogin();
    return {
      facts,
      allowsTunnel,
      hostKey: session.hostKey,
      identity: session.identity,
      bastionHostKey: bastion?.hostKey,
      bastionIdentity: bastion?.identity,
    };
  } catch (error) {
    return { faults: faultsOf(error) };
  }
}
