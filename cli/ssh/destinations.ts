// Gives a spec's hosts the names, ports, users and jump host of the user's SSH configuration.

import { userInfo } from 'node:os';
import { messageOf } from '../../shared/base/errors.ts';
import { someOf } from '../../shared/contract/plan-text.ts';
import { error, type Finding, warning } from '../../shared/spec/problem.ts';
import type { SpecFields } from '../../shared/spec/schema.ts';
import * as value from '../../shared/spec/values.ts';
import { type Destination, type HostSettings, SshConfig, SshMissing } from './config.ts';

const OPT_OUT = 'To do without that file, set `ssh_config_path: none`.';
const JUMP =
  /^(?:ssh:\/\/)?(?:(?<user>[^,]+)@)?(?:\[(?<bracketed>[^\]]+)\]|(?<name>[^:,]+))(?::(?<port>\d+))?$/;
const MAX_HOSTS_NAMED = 3;

const CONSEQUENCES: Record<string, string> = {
  ProxyCommand:
    'since Keelson runs no command to connect. It dials the address in the spec, directly or through bastion_host',
  IdentityAgent: 'since Keelson uses the agent in SSH_AUTH_SOCK. Export that socket there',
  ProxyJump:
    'since Keelson takes one jump host, which is the same for all nodes. Name it in bastion_host, or they are dialled directly',
};
const OTHER_CONSEQUENCE = 'since Keelson has no such setting';

interface Placed {
  path: string;
  host: Destination;
  settings: HostSettings;
}

function jumpHostOf(nodes: Placed[], config: SshConfig): Placed | undefined {
  const jumps = new Set(nodes.map(({ settings }) => settings.proxyJump));
  const { user, bracketed, name = bracketed, port } = JUMP.exec([...jumps][0] ?? '')?.groups ?? {};
  if (jumps.size > 1 || !name) return undefined;
  const settings = config.settingsOf({ address: name, port: Number(port) || undefined, user });
  const isLastHop = !settings.proxyJump && !settings.notHonoured.includes('ProxyCommand');
  const host = { address: name, user: settings.user ?? userInfo().username };
  return isLastHop ? { path: 'bastion_host', host, settings } : undefined;
}

function* unhonoured(file: string | undefined, hosts: Placed[], jumping: Placed[]): Generator<Finding> {
  const found = [
    ...hosts.flatMap((placed) => placed.settings.notHonoured.map((option) => ({ option, ...placed }))),
    ...jumping
      .filter(({ settings }) => settings.proxyJump)
      .map((placed) => ({ option: 'ProxyJump', ...placed })),
  ];
  const consequenceOf = ({ option }: { option: string }): string => CONSEQUENCES[option] ?? OTHER_CONSEQUENCE;
  for (const consequence of new Set(found.map(consequenceOf))) {
    const group = found.filter((each) => consequenceOf(each) === consequence);
    const options = [...new Set(group.map(({ option }) => option))].join(', ');
    const names = [...new Set(group.map(({ host }) => host.address))];
    const message = `${file} sets ${options} for ${someOf(names, MAX_HOSTS_NAMED)}. That is not honoured, ${consequence}.`;
    yield warning(`${group[0]?.path}.address`, message);
  }
}

function* adopt(file: string | undefined, { path, host, settings }: Placed): Generator<Finding> {
  const { address, port, user = host.user } = settings;
  const checks = { HostName: value.host.safeParse(address), User: value.userName.optional().safeParse(user) };
  for (const [option, { error: failure }] of Object.entries(checks)) {
    if (failure) yield error(`${path}.address`, `Its ${option} in ${file}: ${failure.issues[0]?.message}`);
  }
  Object.assign(host, { address, port, user });
}

export class Destinations {
  /** By each host's path in the spec. */
  readonly settings = new Map<string, HostSettings>();
  private config?: SshConfig;

  constructor(private readonly directory: string) {}

  /** It changes the fields. */
  resolve(fields: SpecFields): Finding[] {
    const path = fields.ssh_config_path;
    delete fields.ssh_config_path;
    if ([fields, ...fields.nodes, fields.bastion_host].some((holder) => holder?.ssh_client))
      return [error('ssh_client', 'The CLI fills ssh_client in from ~/.ssh. Remove it from the file.')];
    if (fields.dind) return [];
    this.config ??= SshConfig.at(path, this.directory);
    try {
      return [...this.resolveWith(fields, this.config)];
    } catch (cause) {
      const finding =
        cause instanceof SshMissing
          ? warning(
              'ssh_config_path',
              `${this.config.file} is not read, since ssh is not installed. ${OPT_OUT}`,
            )
          : error('ssh_config_path', `ssh cannot read ${this.config.file}: ${messageOf(cause)}. ${OPT_OUT}`);
      return [finding, ...this.resolveWith(fields, new SshConfig())];
    }
  }

  private *resolveWith(fields: SpecFields, config: SshConfig): Generator<Finding> {
    // An address that was rejected is empty.
    const place = (path: string, host?: Destination): Placed[] =>
      host?.address ? [{ path, host, settings: config.settingsOf(host) }] : [];
    const nodes = fields.nodes.flatMap((node, index) => place(`nodes[${index}]`, node));
    if (nodes.length === 0) return;
    const [bastion = jumpHostOf(nodes, config)] = place('bastion_host', fields.bastion_host);
    const hosts = bastion ? [...nodes, bastion] : nodes;
    yield* unhonoured(config.file, hosts, bastion ? [bastion] : nodes);

    for (const [index, node] of fields.nodes.entries()) {
      const { address } = nodes.find(({ path }) => path === `nodes[${index}]`)?.settings ?? node;
      if (address !== node.address) node.hostname_override ??= node.address.toLowerCase().replace(/\.$/, '');
    }
    fields.bastion_host ??= bastion?.host;
    for (const placed of hosts) {
      yield* adopt(config.file, placed);
      this.settings.set(placed.path, placed.settings);
    }
  }
}

/** For commands that dial nothing. They ask ssh only about a spec that is incomplete without it. */
export function completeOffline(fields: SpecFields, directory: string): Finding[] {
  const hosts = [...fields.nodes, ...(fields.bastion_host ? [fields.bastion_host] : [])];
  return hosts.every(({ user }) => user) ? [] : new Destinations(directory).resolve(fields);
}
