// What a phase's script gains on a host that RKE built.

import { assign, call } from '../../base/shell.ts';
import type { Phase } from '../../contract/plan.ts';
import type { Facts } from '../../model/observation.ts';
import type { NodeSpec, Spec } from '../../spec/schema.ts';
import type { Component } from '../components/component.ts';
import { etcdClientUrl, etcdMembers } from '../components/etcd.ts';
import { linkedFolders } from '../components/system.ts';
import etcdScript from '../scripts/etcd.sh?raw';
import rkeScript from '../scripts/rke.sh?raw';
import { containersInTheWay, RKE_CONTAINERS } from './containers.ts';

function otherMembers(spec: Spec, node: NodeSpec): string[] {
  return etcdMembers(spec)
    .filter((member) => member.hostname_override !== node.hostname_override)
    .map(etcdClientUrl);
}

export function rkeFunctions(spec: Spec, node: NodeSpec, socket: string): string {
  const variables = assign({
    docker_socket: socket,
    rke_containers: RKE_CONTAINERS,
    other_members: otherMembers(spec, node),
  });
  return [variables, etcdScript, rkeScript].join('\n');
}

export function handoverPreamble(phase: Phase, spec: Spec, node: NodeSpec, { rke }: Facts): string[] {
  if (!rke) return [];
  return [
    rkeFunctions(spec, node, rke.socket),
    ...(phase === 'prepare' ? linkedFolders(spec, node).map((folder) => call('adopt_folder', folder)) : []),
    ...(phase === 'etcd' || phase === 'controlplane' ? ['give_back_on_failure'] : []),
  ];
}

/** Runs once the unit's files are in place, and before it starts. */
export function handoverCommand(component: Component, facts: Facts): string {
  const containers = containersInTheWay(component, facts);
  return containers.length > 0 ? call('hand_over', component.name, ...containers) : '';
}
