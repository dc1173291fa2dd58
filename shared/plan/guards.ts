import type { Fault } from '../base/errors.ts';
import type { Confirmation } from '../contract/requests.ts';
import { restoreToken } from '../contract/snapshots.ts';
import type { Generation } from '../model/generation.ts';
import { encryptionFaults } from '../pki/encryption.ts';
import { fixedSettingsOf } from '../spec/fixed-settings.ts';
import { isLinked, type NodeSpec, type Spec } from '../spec/schema.ts';
import { type Pairing, resolveRelease } from '../spec/versions.ts';
import { labelOf } from '../ssh/connections.ts';
import { flagFaults } from '../validate/flags/check.ts';
import { UNRENDERED } from './rendering-digest.ts';
import { versionFaults } from './upgrade.ts';

export function fixedSettingFaults(before: Record<string, string | undefined>, draft: Spec): Fault[] {
  return Object.entries(fixedSettingsOf(draft))
    .filter(([path, value]) => value !== before[path])
    .map(([path, value]) => ({
      cause: `${path} cannot change on a cluster that exists (from ${before[path] ?? 'unset'} to ${value ?? 'unset'}).`,
      remedy: 'Put it back, or build a new cluster.',
    }));
}

function addressesOf(spec: Spec): string[] {
  return spec.nodes.flatMap((node) => [node.address.toLowerCase(), node.internal_address]);
}

function linkFaults(previous: Spec, next: Spec): Fault[] {
  const remedy = 'If it is another cluster, give it another name.';
  if (!isLinked(previous))
    return [{ cause: 'Keelson built the stored cluster of this name, and this spec has no nodes.', remedy }];
  if (!isLinked(next))
    return [{ cause: 'The stored cluster of this name is linked, and this spec would build one.', remedy }];
  if (!previous.connection || next.connection) return [];
  return [
    {
      cause: 'Keelson would keep its access to a cluster that is to be externally managed.',
      remedy: 'Unlink it first.',
    },
  ];
}

/**
 * Why `draft` cannot follow the stored generation. It needs no host. Versions are compared with the last generation
 * that was applied whole, so that an upgrade which failed can be taken back.
 */
export function transitionFaults(
  previous: Generation | undefined,
  draft: Spec,
  applied?: Generation,
  imposed?: Pairing,
): Fault[] {
  if (!previous) return isLinked(draft) ? [] : flagFaults(draft, resolveRelease(draft));
  if (isLinked(previous.spec) || isLinked(draft)) return linkFaults(previous.spec, draft);
  const known = new Set(addressesOf(previous.spec));
  if (!addressesOf(draft).some((address) => known.has(address))) {
    return [
      {
        cause: 'This spec shares no host with the stored cluster of the same name.',
        remedy:
          'If it is another cluster, give it another name. To replace the stored one, destroy that first.',
      },
    ];
  }
  const release = resolveRelease(draft, previous.release, imposed);
  return [
    ...fixedSettingFaults(fixedSettingsOf(previous.spec), draft),
    ...encryptionFaults((applied ?? previous).spec, draft),
    ...versionFaults({ from: (applied ?? previous).release, to: release }),
    ...flagFaults(draft, release),
  ];
}

/** Checked once addresses are resolved. */
export function addressFaults(previous: Spec, next: Spec): Fault[] {
  const before = new Map(previous.nodes.map((node) => [node.hostname_override, node.internal_address]));
  return next.nodes
    .filter((node) => (before.get(node.hostname_override) ?? node.internal_address) !== node.internal_address)
    .map((node) => ({
      host: labelOf(node),
      cause: `Its internal address cannot change from ${before.get(node.hostname_override)} to ${node.internal_address}.`,
      remedy: 'Put it back, or remove the node and add the machine under another name.',
    }));
}

export function isServer({ role }: Pick<NodeSpec, 'role'>): boolean {
  return role.some((each) => each !== 'worker');
}

/** Half of a spec is never applied, since a repair would go on to apply the rest. */
export function updateOnlyFaults(
  applied: Generation,
  next: Pick<Generation, 'spec' | 'hostDigests'>,
): Fault[] {
  const serversOf = ({ spec, hostDigests }: typeof next): Map<string, string | undefined> =>
    new Map(
      spec.nodes.flatMap((node, index) =>
        isServer(node) ? [[node.hostname_override, hostDigests[index]]] : [],
      ),
    );
  const [before, after] = [serversOf(applied), serversOf(next)];
  const differs = (name: string): boolean => {
    const digests = [before.get(name), after.get(name)];
    return (
      before.has(name) !== after.has(name) || (digests[0] !== digests[1] && !digests.includes(UNRENDERED))
    );
  };
  const names = [...new Set([...before.keys(), ...after.keys()])].filter(differs);
  if (names.length === 0) return [];
  return [
    {
      cause: `update_only allows changes to workers alone, and this spec would change ${names.join(', ')}.`,
      remedy: "Take that change out, or unset update_only and look at 'keelson plan'.",
    },
  ];
}

export function confirmationToken(node: string, generation: number): string {
  return `${node}@${generation}`;
}

/** A run removes only what was confirmed by name, against the generation that it starts from. */
export function confirmationFaults(removals: string[], generation: number, confirm?: Confirmation): Fault[] {
  const confirmed = confirm?.generation === generation ? confirm.remove : [];
  const unconfirmed = removals.filter((name) => !confirmed.includes(name));
  if (unconfirmed.length === 0) return [];
  const isStale = confirm !== undefined && confirm.generation !== generation;
  const flags = removals.map((name) => `--confirm ${confirmationToken(name, generation)}`).join(' ');
  const notConfirmed = `and that was not confirmed${isStale ? ` against generation ${generation}` : ''}.`;
  const removed = unconfirmed.filter((name) => !name.startsWith(restoreToken('')));
  if (removals.some((name) => name.startsWith(restoreToken('')))) {
    const besides = removed.length > 0 ? ` and removes ${removed.join(', ')}` : '';
    const cause = `This restore replaces etcd's data${besides}, ${notConfirmed}`;
    return [{ cause, remedy: `Run the command with ${flags}.` }];
  }
  // A member that has lost its data is replaced although the spec is as it was.
  const wayBack = removed.every((name) => name.startsWith('etcd/'))
    ? 'If that is meant,'
    : 'Put it back in the spec, or';
  return [
    {
      cause: `This spec removes ${removed.join(', ')}, which erases data, ${notConfirmed}`,
      remedy: `${wayBack} run the command with ${flags}.`,
    },
  ];
}
