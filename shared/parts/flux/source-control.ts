// Translates Azure's SourceControlConfiguration, which describes Flux 1, into a configuration.
import { sha256 } from '../../base/digest.ts';
import { secondsOfGoDuration } from '../../base/duration.ts';
import type { FluxConfiguration, Kustomization, SourceControl } from '../../spec/blocks/flux.ts';
import { MAX_NAME_LENGTH, seconds, sourcePath } from '../../spec/blocks/flux-values.ts';
import { error, type Finding, isPrintable, warning } from '../../spec/problem.ts';
import type { Legacy } from './render-configuration.ts';

const DURATIONS = {
  'git-poll-interval': '5m',
  'git-timeout': '20s',
  'sync-interval': '5m',
  'sync-timeout': '1m',
};
const WITH_VALUE = ['git-branch', 'git-path', ...Object.keys(DURATIONS)];
const SWITCHES = ['sync-garbage-collection', 'git-readonly'];
/** Going on without these would apply what Flux 1 did not. */
const UNSAFE_TO_DROP =
  /^(manifest-generation|git-verify-signatures(-mode)?|git-secret|sops|k8s-(allow-namespace|namespace-whitelist|default-namespace))$/;

const ROOT_KEY = 'root';

type Flags = [name: string, value: string | undefined][];

/** Takes `--a=b` and `--a b`, with either kind of quotes. A word that belongs to no flag has an empty name. */
export function parseFlags(text: string): Flags {
  const words = (text.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) =>
    word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'),
  );
  const flags: Flags = [];
  for (const word of words) {
    const [, name, value] = /^--([^=]+)(?:=(.*))?$/s.exec(word) ?? [];
    const last = flags.at(-1);
    if (name) flags.push([name, value]);
    else if (last && last[1] === undefined) last[1] = word;
    else flags.push(['', word]);
  }
  return flags;
}

const isOn = (value: string | undefined): boolean => /^(true|t|1)$/i.test(value ?? 'true');
const isOff = (value: string | undefined): boolean => /^(false|f|0)$/i.test(value ?? '');
const wholeSeconds = (duration: string): number => Math.ceil(secondsOfGoDuration(duration));

function flagFinding(path: string, [name, value]: Flags[number]): Finding | undefined {
  if (name === '') return error(path, 'Must be flags, such as "--git-branch=main --git-path=apps".');
  if (WITH_VALUE.includes(name) && !value) return error(path, `--${name} needs a value.`);
  if (Object.hasOwn(DURATIONS, name) && !seconds.safeParse(wholeSeconds(value ?? '')).success) {
    return error(path, `--${name} must be a duration, such as 5m.`);
  }
  if (name === 'git-path' && !value?.split(',').every((each) => sourcePath.safeParse(each).success)) {
    return error(path, '--git-path must name paths inside the repository.');
  }
  if (SWITCHES.includes(name) && !isOn(value) && !isOff(value))
    return error(path, `--${name} must be true or false.`);
  if (UNSAFE_TO_DROP.test(name) && !isOff(value)) {
    return error(
      path,
      `--${name} cannot be translated, and without it Flux would apply something else. Describe the repository under "flux".`,
    );
  }
  if (name === 'git-readonly' && isOff(value))
    return warning(path, 'Flux 2 does not write to the repository, whatever --git-readonly says.');
  if ([...WITH_VALUE, ...SWITCHES].includes(name) || UNSAFE_TO_DROP.test(name)) return undefined;
  return warning(
    path,
    `${isPrintable(name) ? `--${name}` : 'One flag'} has no effect, since Flux 2 has nothing like it.`,
  );
}

export function checkOperatorParams(path: string, text = ''): Finding[] {
  return parseFlags(text).flatMap((flag) => flagFinding(path, flag) ?? []);
}

/** Follows from the path alone, so that adding or reordering paths renames no Kustomization. */
function keyOf(path: string, room: number): string {
  if (path === '') return ROOT_KEY;
  const slug = path
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^-|-$/g, '');
  if (slug === path && slug !== ROOT_KEY && slug.length <= room) return slug;
  return `${slug.slice(0, Math.max(room - 7, 0))}-${sha256(path).slice(0, 6)}`.replace(/^-/, '');
}

export function translateSourceControl(
  name: string,
  given: SourceControl,
): { configuration: FluxConfiguration; legacy: Legacy } {
  const flags = parseFlags(given.operator_params ?? '');
  const last = new Map(flags);
  const duration = (flag: keyof typeof DURATIONS): number => wholeSeconds(last.get(flag) ?? DURATIONS[flag]);
  const instance = given.operator_instance_name ?? name;
  const paths = flags
    .flatMap(([flag, value = '']) => (flag === 'git-path' ? value.split(',') : []))
    .map((path) => path.replace(/^\.?\/+|\/+$|^\.$/g, ''));
  const kustomizationFor = (path: string): [string, Kustomization] => [
    keyOf(path, MAX_NAME_LENGTH - instance.length - 1),
    {
      path: `./${path}`,
      depends_on: [],
      sync_interval_in_seconds: duration('sync-interval'),
      timeout_in_seconds: duration('sync-timeout'),
      prune: last.has('sync-garbage-collection') && isOn(last.get('sync-garbage-collection')),
      force: false,
      wait: false,
    },
  ];
  return {
    configuration: {
      scope: given.operator_scope,
      namespace: given.operator_namespace,
      git_repository: {
        url: given.repository_url,
        repository_ref: { branch: last.get('git-branch') ?? 'master' },
        ssh_known_hosts: given.ssh_known_hosts_contents,
        sync_interval_in_seconds: duration('git-poll-interval'),
        timeout_in_seconds: duration('git-timeout'),
      },
      kustomizations: Object.fromEntries((paths.length > 0 ? paths : ['']).map(kustomizationFor)),
      configuration_protected_settings: given.configuration_protected_settings,
      suspend: false,
      wait_for_reconciliation: false,
    },
    legacy: {
      instance,
      properties: {
        operatorInstanceName: instance,
        enableHelmOperator: String(given.enable_helm_operator),
        'helmOperatorProperties.chartVersion': given.helm_operator_properties?.chart_version,
      },
    },
  };
}
