// What runs on a host that RKE built.

import { assign, call } from '../../base/shell.ts';
import { type BackupInput, backupFunctions } from '../../host/backup-script.ts';
import { cleaningFunctions } from '../../host/clean.ts';
import { etcdClientUrl } from '../../host/components/etcd.ts';
import { RKE_CONTAINERS } from '../../host/rke/containers.ts';
import { rkeFunctions } from '../../host/rke/handover.ts';
import handBackScript from '../../host/scripts/hand-back.sh?raw';
import inspectRkeScript from '../../host/scripts/inspect-rke.sh?raw';
import { RKE_SNAPSHOT_FOLDER, type Takeover } from '../../model/takeover.ts';
import type { NodeSpec, Spec } from '../../spec/schema.ts';

/** Adds to the host's facts. */
export function inspectionScript({ inheritance, snapshot }: Takeover, node: NodeSpec): string {
  if (snapshot) return `! ${call('test', '-f', snapshot)} || echo 'has rkeSnapshot'`;
  const socket = inheritance.nodes.find(({ name }) => name === node.hostname_override)?.dockerSocket;
  if (!socket) return '';
  return [assign({ docker_socket: socket, rke_containers: RKE_CONTAINERS }), inspectRkeScript].join('\n');
}

export function snapshotScript(input: BackupInput, socket: string, name: string): string {
  const { spec, node } = input;
  return [
    backupFunctions(input),
    rkeFunctions(spec, node, socket),
    call('save_before_takeover', etcdClientUrl(node), name, RKE_SNAPSHOT_FOLDER),
  ].join('\n');
}

export function handBackCommands(spec: Spec, node: NodeSpec, socket: string): string {
  return [
    cleaningFunctions({ isEtcd: false }),
    rkeFunctions(spec, node, socket),
    handBackScript,
    call('hand_back', etcdClientUrl(node)),
  ].join('\n');
}

export function removalCommands(spec: Spec, node: NodeSpec, socket: string): string {
  return `${rkeFunctions(spec, node, socket)}\nremove_rke`;
}
