// The flags that a spec gives, and the form of what is wrong with one.
import { type Severity, userKeyPath } from '../../spec/problem.ts';
import type { Spec } from '../../spec/schema.ts';

export const PROGRAMS = {
  etcd: 'etcd',
  'kube-api': 'kube-apiserver',
  'kube-controller': 'kube-controller-manager',
  scheduler: 'kube-scheduler',
  kubelet: 'kubelet',
  kubeproxy: 'kube-proxy',
} as const;
export type Service = keyof typeof PROGRAMS;
export const SERVICES = Object.keys(PROGRAMS) as Service[];

export interface GivenFlag {
  service: Service;
  /** As the program reads it. */
  name: string;
  value: string;
  path: string;
  /** As the spec has it, which the path may hide. */
  key: string;
}

/** What `convert` does about a flag. Entries are those of a value that is a list. */
export type Mend =
  | { kind: 'remove' }
  | { kind: 'rename'; name: string }
  | { kind: 'move'; field: string }
  | { kind: 'switch on'; field: string }
  | { kind: 'replace entry'; entry: string; by?: string };

export interface Complaint {
  severity: Severity;
  cause: string;
  remedy: string;
  /** Absent where only the user can decide. */
  mend?: Mend;
}

export interface FlagProblem extends Complaint {
  flag: GivenFlag;
}

export const REMOVE = { remedy: 'Remove it.', mend: { kind: 'remove' } } as const;

type Flags = Partial<Pick<Spec['services']['kubelet'], 'extra_args' | 'extra_args_array'>>;

function flagsIn(service: Service, block: string, flags: Flags = {}): GivenFlag[] {
  return (['extra_args', 'extra_args_array'] as const).flatMap((field) =>
    Object.entries<string | string[]>(flags[field] ?? {}).flatMap(([key, values]) =>
      [values].flat().map((value) => ({
        service,
        // Kubernetes reads an underscore in a flag's name as a dash.
        name: service === 'etcd' ? key : key.replaceAll('_', '-'),
        value,
        key,
        path: userKeyPath(`${block}.${field}`, key),
      })),
    ),
  );
}

/** A flag in `extra_args_array` appears once for each value, and one that many nodes have appears once. */
export function givenFlags({ services, nodes }: Spec): GivenFlag[] {
  const ofNodes = nodes.flatMap(({ kubelet }, index) =>
    flagsIn('kubelet', `nodes[${index}].kubelet`, kubelet),
  );
  return [
    ...SERVICES.flatMap((service) => flagsIn(service, `services.${service}`, services[service])),
    ...new Map(ofNodes.reverse().map((flag) => [`${flag.name}=${flag.value}`, flag])).values(),
  ];
}

export function entriesOf(value: string): string[] {
  return value.split(',').filter((entry) => entry !== '');
}

/** As Go reads a switch. */
export function switchOf(value: string): boolean | undefined {
  if (/^(1|t|T|true|True|TRUE)$/.test(value)) return true;
  return /^(0|f|F|false|False|FALSE)$/.test(value) ? false : undefined;
}
