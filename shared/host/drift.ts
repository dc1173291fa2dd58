import { sha256 } from '../base/digest.ts';
import type { Change, Phase } from '../contract/plan.ts';
import { type Facts, isOutOfSpace } from '../model/observation.ts';
import { type Artifact, directoryOf } from './artifacts.ts';
import { type Component, type ComponentName, needsRestart } from './components/component.ts';
import { imageChange } from './images.ts';
import { packagesFor } from './packages.ts';
import { componentOfPath, type HostRendering } from './render.ts';
import { handoverChanges } from './rke/containers.ts';

export function missingArtifacts(
  rendering: HostRendering,
  digests: Record<string, string>,
  facts: Facts,
): Artifact[] {
  return rendering.artifacts.filter((artifact) => {
    const installed = facts.artifacts[directoryOf(artifact)];
    return installed === undefined || installed !== digests[artifact.url];
  });
}

function observedPaths(name: ComponentName, facts: Facts): string[] {
  return Object.keys(facts.files).filter((path) => componentOfPath(path) === name);
}

export function isInstalled({ name }: Component, facts: Facts): boolean {
  return observedPaths(name, facts).length > 0;
}

export function obsoleteFiles(component: Component, facts: Facts): string[] {
  return observedPaths(component.name, facts).filter(
    (path) => !component.files.some((file) => file.path === path),
  );
}

export function obsoleteComponents({ components }: HostRendering, facts: Facts): ComponentName[] {
  const observed = new Set(Object.keys(facts.files).flatMap((path) => componentOfPath(path) ?? []));
  return [...observed].filter((name) => !components.some((component) => component.name === name));
}

/** kube-vip goes before the API server does, or loses the virtual IP from its certificate. */
export function removalPhase(name: ComponentName): Phase {
  if (name === 'keelson-backup' || name === 'firewall') return 'prepare';
  return name === 'kube-vip' ? 'controlplane' : 'node';
}

export function componentChange(component: Component, facts: Facts): Change | undefined {
  const { name, phase, files, isUnit } = component;
  const change = (action: Change['action'], details: string[]): Change => ({
    phase,
    action,
    subject: name,
    details,
  });
  if (!isInstalled(component, facts)) return change('install', []);

  const differing = files.filter((file) => facts.files[file.path]?.digest !== sha256(file.content));
  const restartCauses = [
    ...differing.filter((file) => needsRestart(component, file)).map((file) => file.path),
    ...obsoleteFiles(component, facts).map((path) => `${path} (removed)`),
    ...(facts.owed.includes(name) ? ['an earlier change was not completed'] : []),
  ];
  const unit = facts.units[name];
  // One that is hung serves nobody, so starting it anew interrupts nothing.
  if (facts.ailments?.[name]?.isHung) return change('start', ['it does not answer', ...restartCauses]);
  if (isUnit && !unit?.active) return change('start', ['it is not running', ...restartCauses]);
  if (restartCauses.length > 0) return change(phase === 'prepare' ? 'update' : 'restart', restartCauses);

  const repairs = [
    ...differing.map((file) => file.path),
    ...files
      .filter((file) => facts.files[file.path]?.mode !== file.mode)
      .map((file) => `mode of ${file.path}`),
    ...(name === 'system' && facts.has.includes('forwardingOff') ? ['forwarding was turned off'] : []),
    ...(name === 'etcd' && isOutOfSpace(facts) ? ['its NOSPACE alarm, after making room'] : []),
    ...(name === 'keelson-backup' && facts.has.includes('backupTimerOff') ? ['its timer is off'] : []),
    ...(name === 'kube-vip' && facts.has.includes('kubeVipLinkLost') ? ['the link at kubeconfig_path'] : []),
    ...(isUnit && !unit?.enabled ? ['it does not start at boot'] : []),
  ];
  return repairs.length > 0 ? change('update', repairs) : undefined;
}

/** The difference between what a host should hold and what it does. */
export function hostChanges(
  rendering: HostRendering,
  digests: Record<string, string>,
  facts: Facts,
): Change[] {
  const downloads = missingArtifacts(rendering, digests, facts).map(
    ({ name, version }) => `${name} ${version}`,
  );
  const changes = Object.entries({ packages: packagesFor(rendering.lacks), programs: downloads })
    .filter(([, details]) => details.length > 0)
    .map(([subject, details]): Change => ({ phase: 'prepare', action: 'install', subject, details }));
  changes.push(...[imageChange(rendering.images, facts) ?? []].flat());
  changes.push(...rendering.components.flatMap((component) => componentChange(component, facts) ?? []));
  changes.push(...handoverChanges(rendering.components, facts));
  for (const subject of obsoleteComponents(rendering, facts)) {
    changes.push({ phase: removalPhase(subject), action: 'remove', subject, details: [] });
  }
  return changes;
}
