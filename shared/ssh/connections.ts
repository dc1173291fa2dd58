import { PermanentError } from '../errors.ts';
import { sshIdentityOf } from '../spec/resolved.ts';
import type { BastionSpec, NodeSpec, Spec } from '../spec/schema.ts';
import { usesAgent } from '../spec/ssh-hosts.ts';
import {
  type Dialled,
  dial,
  forward,
  isForwardingProhibited,
  type OpenStream,
  openDirectly,
  type Target,
} from './dial.ts';
import { Session } from './session.ts';

/** Host keys from earlier contact. A `host_key` in the spec overrides them. */
export interface Pins {
  node(name: string): Promise<string | undefined>;
  bastion(host: BastionSpec): Promise<string | undefined>;
}

export function endpointOf(host: { address: string; port: number }): string {
  return `${host.address}:${host.port}`;
}

export function labelOf({ hostname_override: name, address }: NodeSpec): string {
  return name === address ? name : `${name} (${address})`;
}

/** A failure to connect has already reached whoever asked for the connection. */
function ignore(): void {}

/** The SSH connections of one step: one per host, opened when first needed. */
export class Connections {
  private readonly sessions = new Map<string, Promise<Session>>();
  private bastion?: Promise<Dialled>;

  constructor(
    readonly spec: Spec,
    private readonly pins: Pins,
    /** The socket of the owner's SSH agent, in a home that can reach one. */
    private readonly agent?: string,
  ) {}

  to(node: NodeSpec): Promise<Session> {
    const session = this.sessions.get(node.hostname_override) ?? this.connect(node);
    this.sessions.set(node.hostname_override, session);
    return session;
  }

  async bastionHostKey(): Promise<string | undefined> {
    return (await this.bastion)?.hostKey;
  }

  /** For steps that visit more hosts than they could hold open. */
  release(node: NodeSpec): void {
    this.sessions.get(node.hostname_override)?.then((session) => session.close(), ignore);
    this.sessions.delete(node.hostname_override);
  }

  /** Does not wait for a host that is still being dialled. */
  close(): void {
    const closed = [...this.sessions.values()].map((session) => session.then((open) => open.close(), ignore));
    const bastion = this.bastion;
    void Promise.all(closed).then(() => bastion?.then(({ client }) => client.end(), ignore));
    this.sessions.clear();
    this.bastion = undefined;
  }

  private async targetOf(
    label: string,
    host: BastionSpec,
    pinned: () => Promise<string | undefined>,
  ): Promise<Target> {
    const { address, port, user } = host;
    const hasKey = Boolean(host.ssh_key ?? this.spec.ssh_key);
    const agent = usesAgent(this.spec, host) ? this.agent : undefined;
    if (!hasKey && !agent) {
      throw new PermanentError({
        host: label,
        cause: 'It has no key but in your SSH agent, which a deployment on AWS cannot reach.',
        remedy: 'Set ssh_key_path, and ssh_key_passphrase if the key has one.',
      });
    }
    return {
      label,
      address,
      port,
      user,
      ...(hasKey && { ...sshIdentityOf(this.spec, host), certificate: host.ssh_cert ?? this.spec.ssh_cert }),
      agent,
      hostKey: host.host_key ?? (await pinned()),
    };
  }

  private async connect(node: NodeSpec): Promise<Session> {
    const target = await this.targetOf(labelOf(node), node, () => this.pins.node(node.hostname_override));
    return new Session(target, await dial(target, this.opener()));
  }

  private opener(): OpenStream {
    const host = this.spec.bastion_host;
    if (!host) return openDirectly;
    const label = `bastion (${host.address})`;
    this.bastion ??= this.targetOf(label, host, () => this.pins.bastion(host)).then((target) =>
      dial(target, openDirectly),
    );
    const bastion = this.bastion;
    return async (node) =>
      forward((await bastion).client, node.address, node.port).catch((error: unknown) => {
        if (!isForwardingProhibited(error)) throw error;
        throw new PermanentError({
          host: label,
          cause: 'Its sshd does not forward connections to the nodes.',
          remedy: 'Set `AllowTcpForwarding local` in its sshd_config, and lift any limit on the key.',
        });
      });
  }
}
