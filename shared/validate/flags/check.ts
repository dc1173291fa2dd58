import type { Fault } from '../../base/errors.ts';
import { error, type Finding } from '../../spec/problem.ts';
import { hasExternalEtcd, type Spec } from '../../spec/schema.ts';
import { VERSION_TABLE } from '../../spec/version-table.ts';
import { type Release, resolveRelease } from '../../spec/versions.ts';
import { againstPaths, OUR_CREDENTIALS } from './against-paths.ts';
import { againstRelease } from './against-release.ts';
import { againstSettings } from './against-settings.ts';
import { betweenApiServerFlags } from './api-server.ts';
import { type FlagProblem, type GivenFlag, givenFlags } from './given.ts';

/** Where a spec names no version: is it that of a new cluster, or will the planner find it in a stored one? */
export type UnsetVersion = 'default' | 'stored';

function flagsInUse(spec: Spec): GivenFlag[] {
  return givenFlags(spec).filter(({ service }) => service !== 'etcd' || !hasExternalEtcd(spec));
}

/** The flags that Keelson refuses in any release are spared the release's own complaints. */
function sorted(spec: Spec): { problems: FlagProblem[]; rest: GivenFlag[] } {
  const judged = flagsInUse(spec).map((flag) => ({
    flag,
    complaint: againstSettings(flag, spec) ?? againstPaths(flag),
  }));
  const rest = judged.filter(({ complaint }) => complaint?.severity !== 'error').map(({ flag }) => flag);
  const own = judged.flatMap(({ flag, complaint }) => (complaint ? { ...complaint, flag } : []));
  return { problems: [...own, ...betweenApiServerFlags(rest, spec)], rest };
}

export function flagProblems(spec: Spec): FlagProblem[] {
  const { problems, rest } = sorted(spec);
  return [...problems, ...againstRelease(rest, resolveRelease(spec))];
}

/** A cluster whose spec names no version may run any minor, so what suits one of them is not yet wrong. */
function againstUnsetVersion(flags: GivenFlag[], spec: Spec, unset: UnsetVersion): FlagProblem[] {
  const problems = againstRelease(flags, resolveRelease(spec));
  if (problems.length === 0) return [];
  const byMinor = Object.keys(VERSION_TABLE).map((minor) =>
    againstRelease(flags, resolveRelease({ ...spec, kubernetes_version: `v${minor}.0` })),
  );
  const entryOf = ({ mend }: FlagProblem): unknown => mend?.kind === 'replace entry' && mend.entry;
  return problems.flatMap((problem) => {
    const isSame = (other: FlagProblem): boolean =>
      other.flag === problem.flag && entryOf(other) === entryOf(problem);
    if (byMinor.every((others) => others.some(isSame))) return problem;
    const remedy = `${problem.remedy} If the cluster runs an older release, set kubernetes_version instead.`;
    return unset === 'default' ? { ...problem, remedy } : [];
  });
}

/** etcd takes every flag from the environment too, and exits if it gets one both ways. */
function* checkEtcdVariables(spec: Spec): Generator<Finding> {
  const flags = flagsInUse(spec).filter(({ service }) => service === 'etcd');
  for (const [index, entry] of spec.services.etcd.extra_env.entries()) {
    const [, variable, value = ''] = /^ETCD_(\w+)=(.+)/.exec(entry) ?? [];
    if (!variable) continue;
    const [name, path] = [variable.toLowerCase().replaceAll('_', '-'), `services.etcd.extra_env[${index}]`];
    const flag = { service: 'etcd', name, key: name, value, path } as const;
    const complaint = againstSettings(flag, spec);
    const isOurs = OUR_CREDENTIALS.test(`etcd.${name}`) || /^(peer-)?client-cert-auth$/.test(name);
    if (complaint) yield findingOf({ ...complaint, flag });
    else if (isOurs || flags.some((each) => each.name === name))
      yield error(
        path,
        `etcd would not start, since it also gets the flag ${name}. Set that in extra_args alone.`,
      );
  }
}

function findingOf({ severity, flag: { path }, cause, remedy }: FlagProblem): Finding {
  return { severity, path, message: `${cause} ${remedy}` };
}

/** Without `unset`, the spec's version was rejected, and no release is asked. */
export function checkFlags(spec: Spec, unset: UnsetVersion | undefined): Finding[] {
  const { problems, rest } = sorted(spec);
  if (spec.kubernetes_version) problems.push(...againstRelease(rest, resolveRelease(spec)));
  else if (unset) problems.push(...againstUnsetVersion(rest, spec, unset));
  // The values of one flag in extra_args_array may each give the same.
  const findings = new Map(problems.map(findingOf).map((each) => [each.path + each.message, each]));
  return [...findings.values(), ...checkEtcdVariables(spec)];
}

/** What this release cannot start with. No spec that has run on it has any. */
export function flagFaults(spec: Spec, release: Release): Fault[] {
  return againstRelease(flagsInUse(spec), release)
    .filter(({ severity }) => severity === 'error')
    .map(({ flag, cause, remedy }) => ({ cause: `${flag.path}: ${cause}`, remedy }));
}
