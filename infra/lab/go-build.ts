// Builds Go programs from their modules, once, into the lab's cache.
import { join } from 'node:path';
import { cachedLayer, confined, type Log } from './layer.ts';
import goPrograms from './recipes/go-programs.sh?raw';
import { installMissing, onPath } from './requirements.ts';
import type { Command } from './run.ts';

export interface GoBuild {
  label: string;
  /** Without the `v`. */
  version: string;
  /** Each program's package, by the name to give it. A name that ends in `.test` gets the package's tests. */
  programs: Record<string, string>;
  /** Versions to force, by module. A module's own `replace` lines do not apply to those who import it. */
  pins?: Record<string, string>;
  /** The programs' module, where that takes its libraries from `./staging`, as Kubernetes does. */
  stagedModule?: string;
  /** Values for the linker to give to variables, by their full names. */
  stamps?: Record<string, string>;
  /** Links statically against the C library and libseccomp. */
  withSeccomp?: boolean;
}

export function goUnavailableReason(): string | undefined {
  return onPath('go')
    ? undefined
    : 'These programs are built from their Go modules, and go is not on PATH. Install it (https://go.dev/doc/install) and try again.';
}

function inputsOf({
  version,
  programs,
  pins = {},
  stagedModule = '',
  stamps = {},
  withSeccomp,
}: GoBuild): string[] {
  const linkerFlags = Object.entries(stamps).map(([name, value]) => `-X ${name}=${value}`);
  if (withSeccomp) linkerFlags.push('-linkmode external -extldflags -static');
  return [
    version,
    stagedModule,
    Object.entries(pins)
      .map(([module, pin]) => `${module}@${pin}`)
      .join(' '),
    ...(withSeccomp ? ['1', 'seccomp,netgo,osusergo'] : ['0', '']),
    linkerFlags.join(' '),
    ...Object.entries(programs).map(([name, path]) => `${name}=${path}`),
  ];
}

/** Returns the folder that holds the static programs. */
export async function buildGoPrograms(build: GoBuild, log: Log = () => {}): Promise<string> {
  const prepare = async (): Promise<void> => {
    const reason = goUnavailableReason();
    if (reason) throw new Error(`The lab has no ${build.label} ${build.version} yet. ${reason}`);
    if (build.withSeccomp) await installMissing('seccomp', log);
  };
  const recipe = {
    name: `go-${build.label}-${build.version}`,
    script: goPrograms,
    inputs: inputsOf(build),
    prepare,
  };
  // Some tests run these programs on loopback, and without root.
  const wrap = process.getuid?.() === 0 ? confined : (command: Command): Command => command;
  return join(await cachedLayer(recipe, log, wrap), 'bin');
}
