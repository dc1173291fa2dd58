// What inspection asks about the things around Keelson's components that are not Keelson's.

import { assign } from '../base/shell.ts';
import { admissionConfiguration } from '../spec/admission.ts';
import { firstRangeOf } from '../spec/cidr.ts';
import type { NodeSpec, Role, Spec } from '../spec/schema.ts';
import { kubeletOf } from '../spec/schema.ts';
import { type ComponentName, UNIT_NAMES } from './components/component.ts';
import surroundingsScript from './scripts/inspect-surroundings.sh?raw';

export const RESOLVER_FILE = '/etc/resolv.conf';

const ROLE_OF: Partial<Record<ComponentName, Role>> = {
  etcd: 'etcd',
  'keelson-backup': 'etcd',
  'kube-apiserver': 'controlplane',
  'kube-controller-manager': 'controlplane',
  'kube-scheduler': 'controlplane',
};

const SERVICES = [
  ['etcd', 'etcd'],
  ['kube-api', 'kube-apiserver'],
  ['kube-controller', 'kube-controller-manager'],
  ['scheduler', 'kube-scheduler'],
  ['kubelet', 'kubelet'],
  ['kubeproxy', 'kube-proxy'],
] as const;

const NAMES_A_FILE = /(file|config|-conf|-bin-dir|-client-(certificate|key)|-certificate-authority)$/;
/** The program makes these, or does without them. */
const NEED_NOT_EXIST = /^(log[-_]file|lock-file|bootstrap-kubeconfig)$/;
const OWN_PATH = /^\/(etc|opt|run|var\/lib)\/keelson\//;

export interface NamedFile {
  path: string;
  /** Where the spec names it. */
  field: string;
  component: ComponentName;
}

function runsOn({ role }: NodeSpec, component: ComponentName): boolean {
  const needed = ROLE_OF[component];
  return needed === undefined || role.includes(needed);
}

function admissionFiles(value: unknown, key = ''): string[] {
  if (typeof value === 'string') return ['path', 'kubeConfigFile'].includes(key) ? [value] : [];
  return Object.entries(value ?? {}).flatMap(([name, child]) => admissionFiles(child, name));
}

/** The files that the spec tells this node's components to read, and that Keelson does not write. */
export function namedFilesOf(spec: Spec, node: NodeSpec): NamedFile[] {
  const inFlags = SERVICES.flatMap(([service, component]) => {
    const { extra_args, extra_args_array = {} } =
      service === 'kubelet' ? kubeletOf(spec, node) : spec.services[service];
    return Object.entries({ extra_args, extra_args_array }).flatMap(([block, flags]) =>
      Object.entries<string | string[]>(flags)
        .filter(([flag]) => NAMES_A_FILE.test(flag) && !NEED_NOT_EXIST.test(flag))
        .flatMap(([flag, values]) =>
          [values].flat().map((path) => ({ path, field: `services.${service}.${block}.${flag}`, component })),
        ),
    );
  });
  const inAdmission = admissionFiles(admissionConfiguration(spec)).map(
    (path): NamedFile => ({
      path,
      field: 'services.kube-api.admission_configuration',
      component: 'kube-apiserver',
    }),
  );
  return [...inFlags, ...inAdmission].filter(
    ({ path, component }) => /^\/.*$/.test(path) && !OWN_PATH.test(path) && runsOn(node, component),
  );
}

/** `root` is the folder that stands for the host's own. */
export function surroundingsInspection(spec: Spec, node: NodeSpec, root = ''): string {
  const services = [...UNIT_NAMES, 'keelson-backup' as const].filter((name) => runsOn(node, name));
  const variables = assign({
    root,
    watched_units: [
      ...services.map((name) => `${name}.service`),
      ...(runsOn(node, 'keelson-backup') ? ['keelson-backup.timer'] : []),
    ],
    named_files: [RESOLVER_FILE, ...namedFilesOf(spec, node).map(({ path }) => path)],
    pod_range: firstRangeOf(spec.services['kube-controller'].cluster_cidr),
    service_range: firstRangeOf(spec.services['kube-api'].service_cluster_ip_range),
  });
  return `${variables}\n${surroundingsScript}`;
}
