// What keeps a host's components from running as they are rendered, and is not Keelson's to remove.

import { call } from '../base/shell.ts';
import type { Facts } from '../model/observation.ts';
import type { DropIn } from '../model/surroundings.ts';
import type { NodeSpec, Spec } from '../spec/schema.ts';
import { kubeletOf } from '../spec/schema.ts';
import { resolverFile } from './components/kubelet.ts';
import { namedFilesOf, RESOLVER_FILE } from './surroundings.ts';

export interface Hindrance {
  /** The kind of the warning about it. */
  kind: 'UnitOverridden' | 'FileMissing';
  cause: string;
  remedy: string;
  /** What would fail, or run as something else, if it were started now. */
  component?: string;
}

interface Host {
  spec: Spec;
  node: NodeSpec;
  facts: Facts;
}

/** These decide which program runs, as whom and where, or whether it can be started at all. */
const DISPLACING =
  /^(Type|User|Group|DynamicUser|Root(Directory|Image)|Private(Network|Users)|NetworkNamespacePath|RefuseManual\w+|Unit)$/;
/** An empty value takes away what Keelson's unit has set. */
const NOT_TO_BE_EMPTIED = /^(EnvironmentFile|On\w+Sec|OnCalendar)$/;

function objectionTo({ unit, settings }: DropIn): string | undefined {
  const keysWhere = (test: (setting: DropIn['settings'][number]) => boolean): string =>
    [...new Set(settings.filter(test).map(([key]) => key))].join(', ');
  const displacing = keysWhere(
    ([key, value]) =>
      key === 'ExecStart' ||
      (key === 'WorkingDirectory' && unit === 'kubelet.service') ||
      (value === 'empty' ? NOT_TO_BE_EMPTIED.test(key) : value !== 'plain' && DISPLACING.test(key)),
  );
  if (displacing) return `overrides ${displacing} of Keelson's ${unit}`;
  const unmet = keysWhere(([, value]) => value === 'absent');
  return unmet ? `keeps ${unit} from starting, since the host lacks what it names in ${unmet}` : undefined;
}

function* overrides({ surroundings, owner }: Facts): Generator<Hindrance> {
  const found = [
    ...(surroundings?.shadows ?? []).map((file) => ({ ...file, objection: `hides Keelson's ${file.unit}` })),
    ...(surroundings?.dropIns ?? []).map((file) => ({ ...file, objection: objectionTo(file) })),
  ];
  for (const { unit, path, objection } of found) {
    if (!objection) continue;
    const word = /^[\w./-]+$/.test(path) ? `rm ${path}` : call('rm', path);
    const restart = owner ? ` && systemctl try-restart ${unit}` : '';
    yield {
      kind: 'UnitOverridden',
      component: unit.replace(/\.\w+$/, ''),
      cause: `${path} ${objection}.`,
      remedy: `Remove the package that owns it, or run there: ${word} && systemctl daemon-reload${restart}`,
    };
  }
}

function* missingFiles({ spec, node, facts }: Host): Generator<Hindrance> {
  const absent = facts.surroundings?.absentFiles ?? [];
  const usesOwnResolvers = 'resolv-conf' in kubeletOf(spec, node).extra_args;
  if (!usesOwnResolvers && absent.includes(resolverFile(facts))) {
    yield {
      kind: 'FileMissing',
      cause: `${RESOLVER_FILE} is missing, or is a link to nothing, and the kubelet starts no pod without it.`,
      remedy: 'Create it with a line such as "nameserver ADDRESS", or start the service that writes it.',
    };
  }
  for (const { path, field, component } of absent.length > 0 ? namedFilesOf(spec, node) : []) {
    if (!absent.includes(path)) continue;
    yield {
      kind: 'FileMissing',
      component,
      cause: `It lacks ${path}, which ${field} tells ${component} to read.`,
      remedy: 'Put the file there, since Keelson does not copy it, or correct the spec.',
    };
  }
}

export function hindrancesOf(host: Host): Hindrance[] {
  return [...overrides(host.facts), ...missingFiles(host)];
}

/** Distributions ship drop-ins for all services at once, which are not worth a word. */
export function dropInNotes({ surroundings }: Facts): string[] {
  return (surroundings?.dropIns ?? [])
    .filter((dropIn) => !/\/(service|timer)\.d\//.test(dropIn.path) && !objectionTo(dropIn))
    .map(({ path, settings }) => {
      const keys = [...new Set(settings.map(([key]) => key))].join(', ');
      return `The drop-in ${path} sets ${keys}, and is left as it is`;
    });
}
