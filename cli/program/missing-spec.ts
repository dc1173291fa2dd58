import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { DEFAULT_SPEC, pathOf } from './define.ts';

const ADVICE = "Write one with 'keelson init', or name another file with -f.";
/** The first writes the file, and the others want that of a cluster which exists. */
const NOT_FROM_INIT = ['init', 'convert', 'takeover', 'recover'];

function lacksSpec(command: Command): boolean {
  // `render agent --cluster` reads no spec.
  const { file, cluster } = command.opts();
  const takesSpec = command.options.some(({ defaultValue }) => defaultValue === DEFAULT_SPEC);
  if (!takesSpec || NOT_FROM_INIT.includes(pathOf(command))) return false;
  return file === DEFAULT_SPEC && !cluster && !existsSync(file);
}

/** `validate` goes ahead, since programs read its report of the problem. */
export function adviseOnMissingSpec(program: Command): void {
  program
    .hook('preAction', (_, command) => {
      if (pathOf(command) !== 'validate' && lacksSpec(command))
        throw new Error(`Cannot read ${DEFAULT_SPEC}: there is no such file in this folder.\n${ADVICE}`);
    })
    .hook('postAction', (_, command) => {
      if (pathOf(command) === 'validate' && lacksSpec(command)) process.stderr.write(`${ADVICE}\n`);
    });
}
