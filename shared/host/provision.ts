import { sha256 } from '../base/digest.ts';
import { assign, call, escaped } from '../base/shell.ts';
import type { Phase } from '../contract/plan.ts';
import { controlPlanesOf, type Generation } from '../model/generation.ts';
import type { Facts } from '../model/observation.ts';
import { BALANCER_STATUS_PORT } from '../spec/ports.ts';
import { type Artifact, directoryOf, mirrored } from './artifacts.ts';
import { type Component, type ComponentName, needsRestart, staticPodPath } from './components/component.ts';
import { downloader } from './download.ts';
import {
  componentChange,
  isInstalled,
  missingArtifacts,
  obsoleteComponents,
  obsoleteFiles,
  removalPhase,
} from './drift.ts';
import { imageChange, importCommands } from './images.ts';
import { packagesFor } from './packages.ts';
import { proxyEnvironment } from './proxy.ts';
import { pruningFunctions } from './prune.ts';
import type { HostRendering } from './render.ts';
import { handoverCommand } from './rke/handover.ts';
import bundleScript from './scripts/bundle.sh?raw';
import componentsScript from './scripts/components.sh?raw';
import etcdScript from './scripts/etcd.sh?raw';
import etcdDataScript from './scripts/etcd-data.sh?raw';
import firewallScript from './scripts/firewall.sh?raw';
import kubeVipScript from './scripts/kube-vip.sh?raw';
import netfilterScript from './scripts/netfilter.sh?raw';
import packagesScript from './scripts/packages.sh?raw';
import progressScript from './scripts/progress.sh?raw';
import rollbackScript from './scripts/rollback.sh?raw';
import systemScript from './scripts/system.sh?raw';

export function downloadCommands({ spec, digests, bundle }: Generation, artifacts: Artifact[]): string[] {
  const installs = artifacts.map((artifact) => {
    const { url, name, members } = artifact;
    const source = bundle ? (digests[url] ?? '') : mirrored(url, spec.artifacts.mirror);
    return `${call('install_artifact', directoryOf(artifact), source, digests[url] ?? '', name, ...members)} &\ndownloads+=($!)`;
  });
  const functions = [downloader(spec), ...(bundle ? [bundleScript] : [])];
  // biome-ignore lint/suspicious/noTemplateCurlyInString: the braces are the shell's.
  return [...functions, 'downloads=()', ...installs, 'wait_for_downloads "${downloads[@]}"'];
}

function packageCommands(
  { spec }: Generation,
  { lacks }: HostRendering,
  { packageManager }: Facts,
): string[] {
  if (lacks.length === 0 || !packageManager) return [];
  const commands = lacks.filter(({ kind }) => kind === 'command').map(({ name }) => name);
  return [
    assign({ proxy_environment: proxyEnvironment(spec) }),
    packagesScript,
    call('install_packages', packageManager, ...packagesFor(lacks)),
    call('require_installed', ...commands),
  ];
}

/** A firewall that is off for now keeps its rules, for when it is on again. */
function removalCommands(name: ComponentName): string[] {
  const undoing =
    name === 'keelson-policy'
      ? [`systemctl stop ${name} || true`, netfilterScript, 'remove_policy_rules']
      : [];
  return [...undoing, call('remove_component', name)];
}

function fileCommands(component: Component): string[] {
  return component.files.map((file) =>
    call(
      'put_file',
      needsRestart(component, file) ? component.name : '',
      file.path,
      file.mode,
      sha256(file.content),
      escaped(file.content),
    ),
  );
}

/** What follows one of these reaches the API through it, and would back off or exit if it came first. */
const API_GATES: ComponentName[] = ['kube-apiserver', 'haproxy'];

/** Components that are all new interrupt nothing, so they start side by side. Each still has to become healthy. */
function installCommands(components: Component[], imports: string[]): string[] {
  const units = components.filter(({ isUnit }) => isUnit).map(({ name }) => name);
  const commands = [...components.flatMap(fileCommands), 'commit_files', call('load_units', ...units)];
  const kubelet = components.find(({ name }) => name === 'kubelet');
  const checks: string[] = [];
  for (const { name, isUnit, afterRestart = '' } of components) {
    if (isUnit) commands.push(call('start_loaded_unit', name));
    checks.push(afterRestart, call('settle', name));
    if (name === 'keelson-containerd' && imports.length > 0) commands.push(...checks.splice(0), ...imports);
    if (API_GATES.includes(name)) commands.push(...checks.splice(0));
    // The kubelet has backed off from the API for as long as it took to start the balancer, and would for as long again.
    if (name === 'haproxy' && kubelet) {
      commands.push(call('start_loaded_unit', kubelet.name));
      checks.push(kubelet.afterRestart ?? '');
    }
  }
  return [...commands, ...checks];
}

/** The kubelet starts a static pod again by itself. */
function wakeCommand({ name, isUnit }: Component): string {
  return isUnit ? call('owe_restart', name) : call('end_listener', BALANCER_STATUS_PORT);
}

/** `stepsAside` moves the virtual IP to another control plane for as long as the restart takes. */
function componentCommands(component: Component, facts: Facts, stepsAside: boolean): string[] {
  const { name, beforeReplacing } = component;
  const isReplaced = componentChange(component, facts)?.action !== 'update';
  return [
    ...(beforeReplacing && isReplaced ? [beforeReplacing] : []),
    ...fileCommands(component),
    'commit_files',
    ...obsoleteFiles(component, facts).map((path) => call('drop_file', name, path)),
    facts.ailments?.[name]?.isHung ? wakeCommand(component) : '',
    component.beforeRestart ?? '',
    handoverCommand(component, facts),
    stepsAside ? 'step_aside' : '',
    component.isUnit ? call('start_unit', name) : '',
    component.afterRestart ?? '',
    call('settle', name),
    stepsAside ? 'step_back_in' : '',
  ];
}

/** An API server depends on the etcd member beside it. */
function interruptsApi(component: Component, facts: Facts): boolean {
  const isOnPath = ['etcd', 'kube-apiserver'].includes(component.name);
  return isOnPath && componentChange(component, facts)?.action === 'restart';
}

/** The system's settings follow every download, for the new programs' SELinux labels. A firewall may have rules to close. */
function isDue(component: Component, facts: Facts): boolean {
  return (
    ['system', 'firewall'].includes(component.name) ||
    componentChange(component, facts) !== undefined ||
    handoverCommand(component, facts) !== ''
  );
}

function startsAfresh(phase: Phase, due: Component[], facts: Facts): boolean {
  const isNew = (component: Component): boolean =>
    !isInstalled(component, facts) && handoverCommand(component, facts) === '';
  return ['controlplane', 'node'].includes(phase) && due.length > 1 && due.every(isNew);
}

interface ScriptOptions {
  /** The components to leave as they are. */
  deferred?: string[];
  /** Whether etcd or a control plane that fails gets its previous files back. */
  rollsBack?: boolean;
  /** Shell that goes before the first change. */
  preamble?: string[];
  /** With these, the programs of the applied generation, a download first removes older ones. */
  previousPrograms?: Artifact[];
}

/** The script for one phase on one host. It touches only what the plan, made from the same facts, has shown. */
export function phaseScript(
  phase: Phase,
  generation: Generation,
  rendering: HostRendering,
  facts: Facts,
  { deferred = [], rollsBack = false, preamble = [], previousPrograms }: ScriptOptions = {},
): string {
  const obsolete = obsoleteComponents(rendering, facts).filter(
    (name) => removalPhase(name) === phase && !deferred.includes(name),
  );
  const losesKubeVip = obsolete.includes('kube-vip');
  const canStepAside =
    staticPodPath('kube-vip') in facts.files && !losesKubeVip && controlPlanesOf(generation.spec).length > 1;
  const commands = [progressScript, componentsScript, ...preamble];
  if (phase === 'etcd') commands.push(etcdScript, etcdDataScript);
  if (phase === 'kube-vip' || canStepAside || losesKubeVip) commands.push(kubeVipScript);
  const keepsPrevious = rollsBack && (phase === 'etcd' || phase === 'controlplane');
  if (keepsPrevious) commands.push(rollbackScript);
  // A containerd that runs takes them in before any pod is changed, and a new one before the kubelet starts.
  const imports = imageChange(rendering.images, facts)
    ? [importCommands(rendering.images, generation.release)]
    : [];
  if (phase === 'prepare') {
    commands.push(
      systemScript,
      firewallScript,
      ...packageCommands(generation, rendering, facts),
      ...(previousPrograms
        ? [pruningFunctions(rendering.artifacts, previousPrograms), 'prune_programs']
        : []),
      ...downloadCommands(generation, missingArtifacts(rendering, generation.digests, facts)),
      ...imports,
    );
  }
  if (losesKubeVip) commands.push('retire_kube_vip');
  const due = rendering.components
    .filter((component) => component.phase === phase && !deferred.includes(component.name))
    .filter((component) => isDue(component, facts));
  if (startsAfresh(phase, due, facts)) {
    commands.push(...installCommands(due, imports));
  } else {
    const balancer = due.find(({ name }) => name === 'haproxy');
    for (const component of due) {
      // A kubelet that has just started waits two minutes for the volume of a static pod that is then replaced.
      if (component.name === 'kubelet' && balancer) commands.push(...fileCommands(balancer));
      if (keepsPrevious && componentChange(component, facts)?.action === 'restart')
        commands.push(call('keep_previous', component.name));
      commands.push(...componentCommands(component, facts, canStepAside && interruptsApi(component, facts)));
      if (component.name === 'keelson-containerd') commands.push(...imports);
    }
  }
  if (phase === 'node') commands.push(call('report_start_time', 'kubelet'));
  commands.push(...obsolete.flatMap(removalCommands));
  return commands.join('\n');
}
