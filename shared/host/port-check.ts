import type { Fault } from '../base/errors.ts';
import { call } from '../base/shell.ts';
import { grouped } from '../contract/grouped.ts';
import { type InboundPort, inboundPorts } from '../spec/ports.ts';
import type { NodeSpec, Spec } from '../spec/schema.ts';
import { type Connections, labelOf } from '../ssh/connections.ts';
import { outputOf } from './jobs.ts';
import portsScript from './scripts/ports.sh?raw';

interface Path extends InboundPort {
  from: NodeSpec;
  to: NodeSpec;
}

export interface PortCheck {
  /** Hosts on which nothing runs yet, so that listeners can stand in. */
  listeners: NodeSpec[];
  /** Hosts that already serve. Their TCP ports are tested from `sources`; the kernel holds their UDP port. */
  serving: NodeSpec[];
  sources: NodeSpec[];
}

/** A full mesh would grow with the square of the cluster: workers are tested against one other worker only. */
function pathsOf(spec: Spec, { listeners, serving, sources }: PortCheck): Path[] {
  const isWorkerOnly = (node: NodeSpec): boolean => node.role.every((role) => role === 'worker');
  const workers = sources.filter(isWorkerOnly);
  const isTested = (from: NodeSpec, to: NodeSpec): boolean =>
    from !== to &&
    (!isWorkerOnly(from) ||
      !isWorkerOnly(to) ||
      workers[(workers.indexOf(to) + 1) % workers.length] === from);
  return [...listeners, ...serving].flatMap((to) =>
    inboundPorts(spec, to)
      .filter(({ port }) => listeners.includes(to) || port.endsWith('/tcp'))
      .flatMap((inbound) =>
        sources
          .filter((from) => inbound.usedBy(from) && isTested(from, to))
          .map((from) => ({ ...inbound, from, to })),
      ),
  );
}

function targetOf({ to, port }: Path): string {
  return `${to.internal_address}/${port}`;
}

function faultsFor(blocked: Path[]): Fault[] {
  return [...grouped(blocked, targetOf).values()].flatMap((paths) =>
    paths.slice(0, 1).map(({ to, port, purpose }) => ({
      host: labelOf(to),
      cause: `Port ${port} (${purpose}) cannot be reached from ${paths.map(({ from }) => from.hostname_override).join(', ')}.`,
      remedy: `Open it to the other nodes on ${to.internal_address}, or set disable_port_check if you know better.`,
    })),
  );
}

/** Tests that the nodes can reach each other on the ports that their roles need. */
export async function checkPorts(connections: Connections, spec: Spec, check: PortCheck): Promise<Fault[]> {
  const paths = pathsOf(spec, check);
  const run = async (node: NodeSpec, command: string, whileHeld?: () => Promise<void>): Promise<string[]> => {
    const session = await connections.to(node);
    const result = await session.run(`${portsScript}\n${command}`, { whileHeld, timeoutMs: 150_000 });
    return outputOf(session.label, result).split('\n');
  };
  const probe = async (from: NodeSpec): Promise<[NodeSpec, string[]]> => {
    const targets = paths.filter((path) => path.from === from).map(targetOf);
    return [from, await run(from, call('probe', from.hostname_override, ...targets))];
  };

  const listeners = check.listeners.filter((node) => paths.some((path) => path.to === node));
  let stopListening = (): void => {};
  const probed = new Promise<void>((resolve) => {
    stopListening = resolve;
  });
  const heard = new Map<NodeSpec, Promise<string[]>>();
  const listen = (node: NodeSpec): Promise<unknown> =>
    new Promise((listening, failed) => {
      const ports = inboundPorts(spec, node).map(({ port }) => port);
      const output = run(node, call('listen', node.internal_address, ...ports), () => {
        listening(undefined);
        return probed;
      });
      heard.set(node, output);
      output.then(listening, failed);
    });

  let answered: Map<NodeSpec, string[]>;
  try {
    await Promise.all(listeners.map(listen));
    answered = new Map(await Promise.all([...new Set(paths.map((path) => path.from))].map(probe)));
  } finally {
    stopListening();
    await Promise.allSettled(heard.values());
  }

  const blocked: Path[] = [];
  for (const path of paths) {
    const isOpen = path.port.endsWith('/udp')
      ? (await heard.get(path.to))?.includes(path.from.hostname_override)
      : answered.get(path.from)?.includes(targetOf(path));
    if (!isOpen) blocked.push(path);
  }
  return faultsFor(blocked);
}
