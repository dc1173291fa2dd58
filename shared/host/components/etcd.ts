import { call } from '../../base/shell.ts';
import { isOutOfSpace } from '../../model/observation.ts';
import { trustBundle } from '../../pki/cluster-keys.ts';
import { ETCD_CLIENT_PORT, ETCD_PEER_PORT } from '../../spec/ports.ts';
import type { NodeSpec, Spec } from '../../spec/schema.ts';
import { binOf } from '../artifacts.ts';
import {
  type Component,
  commandLine,
  configPath,
  type Flags,
  Folder,
  type RenderInput,
  SERVER_CPU_WEIGHT,
} from './component.ts';

const DATA_DIRECTORY = '/var/lib/etcd';
const JOINED_MARKER = '/var/lib/keelson/etcd-joined';
const JOIN_FILE = '/var/lib/keelson/etcd-join';

export const ETCD_ACCOUNT = 'etcd';
export const LOCAL_ETCD_URL = `https://127.0.0.1:${ETCD_CLIENT_PORT}`;

export function etcdMembers(spec: Spec): NodeSpec[] {
  return spec.nodes
    .filter((node) => node.role.includes('etcd'))
    .sort((a, b) => (a.hostname_override < b.hostname_override ? -1 : 1));
}

export function etcdClientUrl(node: NodeSpec): string {
  return `https://${node.internal_address}:${ETCD_CLIENT_PORT}`;
}

export function peerUrl(node: NodeSpec): string {
  return `https://${node.internal_address}:${ETCD_PEER_PORT}`;
}

export function memberName(node: NodeSpec): string {
  return `etcd-${node.hostname_override}`;
}

export function initialCluster(spec: Spec): string {
  return etcdMembers(spec)
    .map((member) => `${memberName(member)}=${peerUrl(member)}`)
    .join(',');
}

/** The spec's ids, or else those of an account of etcd's own. */
export function etcdAccountOf({ services: { etcd } }: Spec): { user: string; group: string } {
  if (etcd.uid === undefined && etcd.gid === undefined) return { user: ETCD_ACCOUNT, group: ETCD_ACCOUNT };
  return { user: String(etcd.uid ?? 0), group: String(etcd.gid ?? 0) };
}

export function renderEtcd(input: RenderInput): Component {
  const { spec, node, release, keys } = input;
  const { user, group } = etcdAccountOf(spec);
  // systemd's User= would need an entry in /etc/passwd for the spec's ids, which RKE never did.
  const launcher = ['/usr/bin/setpriv', `--reuid=${user}`, `--regid=${group}`, '--clear-groups'];
  const folder = new Folder('etcd', input, '644');
  const ca = folder.add('ca.crt', trustBundle(keys, 'etcd'));
  const { cert, key } = folder.certificate('etcd');
  const bin = binOf('etcd', release.versions.etcd);
  const members = etcdMembers(spec);
  const isJoiner = input.etcd?.joiners.includes(node.hostname_override);
  const flags: Flags = {
    name: memberName(node),
    'data-dir': DATA_DIRECTORY,
    'listen-client-urls': `${LOCAL_ETCD_URL},${etcdClientUrl(node)}`,
    'advertise-client-urls': etcdClientUrl(node),
    'listen-peer-urls': peerUrl(node),
    'initial-advertise-peer-urls': peerUrl(node),
    ...(isJoiner
      ? { 'initial-cluster-state': 'existing' }
      : { 'initial-cluster': input.etcd?.founding ?? initialCluster(spec) }),
    'initial-cluster-token': input.clusterId,
    'cert-file': cert,
    'key-file': key,
    'trusted-ca-file': ca,
    'client-cert-auth': true,
    'peer-cert-file': cert,
    'peer-key-file': key,
    'peer-trusted-ca-file': ca,
    'peer-client-cert-auth': true,
  };

  const etcdctl = [
    `${bin}/etcdctl`,
    `--cacert=${ca}`,
    `--cert=${cert}`,
    `--key=${key}`,
    '--command-timeout=3s',
  ];
  const others = members.filter((member) => member.hostname_override !== node.hostname_override);
  const isFull = isOutOfSpace(input.facts);
  const quorum = Math.floor(members.length / 2) + 1;
  const quorumCheck = call(
    'require_quorum_without_me',
    quorum,
    ...etcdctl,
    `--endpoints=${others.map(etcdClientUrl).join(',')}`,
  );

  const component = folder.unit({
    description: 'etcd',
    phase: 'etcd',
    ports: [`${ETCD_CLIENT_PORT}/tcp`, `${ETCD_PEER_PORT}/tcp`],
    command: [...launcher, ...commandLine(`${bin}/etcd`, flags, spec.services.etcd)],
    environment: spec.services.etcd.extra_env,
    service: [
      'OOMScoreAdjust=-999',
      SERVER_CPU_WEIGHT,
      // The members at the moment of joining, which only the host can know.
      ...(isJoiner ? [`EnvironmentFile=-${JOIN_FILE}`] : []),
      // With its disk missing, a member that has served would otherwise found an empty cluster.
      `ExecStartPre=/usr/bin/test ! -e ${JOINED_MARKER} -o -d ${DATA_DIRECTORY}/member`,
      `ExecStartPre=/usr/bin/install -d -m 700 ${DATA_DIRECTORY}`,
      // /etc/keelson is closed to all but root, so the account is shown its own folder and no other.
      'TemporaryFileSystem=/etc/keelson:ro',
      `BindReadOnlyPaths=${configPath('etcd', '')}`,
      `ExecStartPre=/usr/bin/chown -R ${user}:${group} ${DATA_DIRECTORY}/`,
    ],
    // One or two members cannot restart without a pause, so there is nothing to check.
    beforeRestart: others.length >= quorum ? quorumCheck : undefined,
    // `endpoint health` fails for as long as there is an alarm.
    health: [
      ...etcdctl,
      `--endpoints=${LOCAL_ETCD_URL}`,
      ...(isFull ? ['member', 'list'] : ['endpoint', 'health']),
    ],
  });
  const afterRestart = [
    component.afterRestart,
    ...(isFull ? ['clear_space_alarm'] : []),
    `touch ${JOINED_MARKER}`,
  ].join('\n');
  // etcd reads its certificate for each new connection, so renewing it puts no quorum at risk.
  if (!input.joinThrough) return { ...component, afterRestart, reloads: [cert, key] };
  const member = [input.joinThrough.join(','), peerUrl(node)];
  return {
    ...component,
    beforeRestart: call('join_as_learner', ...member, memberName(node)),
    afterRestart: [call('promote', ...member), afterRestart].join('\n'),
  };
}
