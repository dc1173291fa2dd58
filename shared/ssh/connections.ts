import { PermanentError } from '../base/errors.ts';
import type { SiteDialer } from '../site/dialer.ts';
import type { BastionSpec, NodeSpec, Spec } from '../spec/schema.ts';
import { credentialsOf } from './credentials.ts';
import { dial, forward, isForwardingProhibited, type OpenStream, openDirectly } from './dial.ts';
import { Session } from './session.ts';
import type { Spares } from './spares.ts';
import type { Dialled, Target } from './target.ts';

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
  private readonly spares?: Spares;
  private bastion?: Promise<Dialled>;

  constructor(
    readonly spec: Spec,
    private readonly pins: Pins,
    /** The socket of the owner's SSH agent, in a home that can reach one. */
    private readonly agent?: string,
    /** For a spec that names a site. It is closed with these. */
    readonly site?: SiteDialer,
    spares?: Spares,
  ) {
    // One through a bastion or a site ends with that.
    if (!spec.bastion_host && !site) this.spares = spares;
  }

  to(node: NodeSpec): Promise<Session> {
    const session = this.sessions.get(node.hostname_override) ?? this.connect(node);
    this.sessions.set(node.hostname_override, session);
    return session;
  }

  async bastionLogin(): Promise<Omit<Dialled, 'client'> | undefined> {
    return this.bastion;
  }

  /** For steps that visit more hosts than they could hold open. */
  release(node: NodeSpec): void {
    this.sessions.get(node.hostname_override)?.then((session) => session.close(), ignore);
    this.sessions.delete(node.hostname_override);
  }

  /** Does not wait for a host that is still being dialled. */
  close(): void {
    const closed = [...this.sessions.values()].map((session) =>
      session.then((open) => open.close(this.spares), ignore),
    );
    const bastion = this.bastion;
    void Promise.all(closed).then(() => bastion?.then(({ client }) => client.end(), ignore));
    this.site?.close();
    this.sessions.clear();
    this.bastion = undefined;
  }

  private async targetOf(
    label: string,
    host: BastionSpec,
    pinned: () => Promise<string | undefined>,
  ): Promise<Target> {
    const { address, port, user, ssh_client: known } = host;
    return {
      label,
      address,
      port,
      user,
      ...(await credentialsOf(this.spec, host, label, this.agent)),
      hostKey: host.host_key ?? (await pinned()),
      knownKeys: known?.known_host_keys ?? (known?.strict_host_key_checking ? [] : undefined),
      revokedKeys: this.spec.ssh_client?.revoked_host_keys,
    };
  }

  private async connect(node: NodeSpec): Promise<Session> {
    const target = await this.targetOf(labelOf(node), node, () => this.pins.node(node.hostname_override));
    // Every step that calls the Kubernetes API does so through a control plane.
    const isShared = node.role.includes('controlplane') && this.spec.nodes.length > 1;
    const dialled = (await this.spares?.take(target)) ?? (await dial({ ...target, isShared }, this.opener()));
    return new Session(target, dialled);
  }

  private opener(): OpenStream {
    const host = this.spec.bastion_host;
    const { site } = this;
    const open: OpenStream = site ? (target) => site.open(target) : openDirectly;
    if (!host) return open;
    const label = `bastion (${host.address})`;
    this.bastion ??= this.targetOf(label, host, () => this.pins.bastion(host)).then((target) =>
      dial({ ...target, isShared: true }, open),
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
