import { basename } from 'node:path/posix';
import { assign } from '../base/shell.ts';
import { type Artifact, directoryOf, PROGRAM_NAMES } from './artifacts.ts';
import pruneScript from './scripts/prune.sh?raw';

/** Defines `prune_programs`. `previous` are those of the last generation that was applied whole. */
export function pruningFunctions(wanted: Artifact[], previous: Artifact[]): string {
  const foldersOf = (artifacts: Artifact[]): string[] => artifacts.map((each) => basename(directoryOf(each)));
  const variables = assign({
    program_names: [...PROGRAM_NAMES],
    wanted_folders: foldersOf(wanted),
    previous_folders: foldersOf(previous),
  });
  return `${variables}\n${pruneScript}`;
}
