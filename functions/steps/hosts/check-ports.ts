import pMap from 'p-map';
import { PermanentError } from '../../../shared/base/errors.ts';
import { counted } from '../../../shared/contract/counted.ts';
import { hasFirewall } from '../../../shared/host/components/firewall.ts';
import { checkPorts } from '../../../shared/host/port-check.ts';
import { isServer } from '../../../shared/plan/guards.ts';
import { chunks } from '../../../shared/plan/waves.ts';
import type { NodeSpec } from '../../../shared/spec/schema.ts';
import * as may from '../../runtime/may.ts';
import { present } from '../../runtime/services.ts';
import { clusterStep } from '../../runtime/step.ts';

const WORKERS_PER_ROUND = 100;

/**
 * Tests the paths to and from new hosts. It runs twice: before anything is written, and again once the hosts are
 * prepared, for those whose firewall was closed until then.
 */
export default clusterStep(
  {
    name: 'check-ports',
    title: 'Check ports',
    needs: [may.dial, may.readPlan],
  },
  async (context) => {
    const { spec } = present(await context.data.candidate(), 'The planned spec');
    if (spec.disable_port_check) return { summary: 'turned off in the spec' };

    const { hosts, skipped = [] } = await context.plan();
    const newNames = new Set(hosts.filter((host) => host.isNew).map((host) => host.name));
    const isNew = (node: NodeSpec): boolean => newNames.has(node.hostname_override);
    const isPrepared = context.run.generation !== undefined;
    const dueOrNot = async (node: NodeSpec): Promise<NodeSpec[]> =>
      hasFirewall((await context.seen(node)).facts) === isPrepared ? [node] : [];
    const dueAmong = async (nodes: NodeSpec[]): Promise<NodeSpec[]> =>
      (await pMap(nodes, dueOrNot, { concurrency: 16 })).flat();
    if (newNames.size === 0) return { summary: 'nothing new to check' };

    const servers = spec.nodes.filter((node) => isServer(node) && !skipped.includes(node.hostname_override));
    const workers = spec.nodes.filter((node) => isNew(node) && !servers.includes(node));
    // A server with something down, or still to be installed, would refuse connections and look blocked.
    const incomplete = hosts.filter(({ changes }) =>
      changes.some(({ action }) => ['install', 'start'].includes(action)),
    );
    const complete = servers.filter(
      (node) => !incomplete.some((host) => host.name === node.hostname_override),
    );
    const [due, serving] = await Promise.all([dueAmong(spec.nodes.filter(isNew)), dueAmong(complete)]);
    if (due.length + serving.length === 0) return { summary: 'nothing new to check' };
    const connections = context.connections(spec);
    for (const round of workers.length > 0 ? chunks(workers, WORKERS_PER_ROUND) : [[]]) {
      const sources = [...servers, ...round];
      const listeners = sources.filter((node) => due.includes(node));
      const faults = await checkPorts(connections, spec, { sources, listeners, serving });
      if (faults.length > 0) throw new PermanentError(faults);
      for (const node of round) connections.release(node);
    }
    return { summary: `${counted(due.length, 'new host is', 'new hosts are')} reachable` };
  },
);
