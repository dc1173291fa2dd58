import { dirname, join } from 'node:path/posix';
import { kindOfInclude } from './blocks/addons.ts';
import type { Place } from './problem.ts';

const always = (): boolean => true;

/** The fields that may name a file on the user's machine, each with the test of whether a value does. */
export const LOCAL_PATHS = new Map<string, (text: string) => boolean>([
  ...['', 'nodes.', 'node_groups.<name>.', 'bastion_host.'].flatMap((block) =>
    ['ssh_key_path', 'ssh_cert_path'].map((name) => [block + name, always] as const),
  ),
  ['cert_dir', always],
  ['connection.config_path', always],
  ['connection.config_paths', always],
  ['connection.exec.command', (text) => text.includes('/')],
  ['ssh_config_path', (text) => text.trim() !== 'none'],
  ['addons_include', (text) => kindOfInclude(text) === 'path'],
]);

/** A relative path means what it does in the file that has it, whichever spec extends that. */
export function besideItsFile(path: string, { file }: Pick<Place, 'file'>): string {
  const given = path.trim();
  if (file === undefined || /^[/~]/.test(given)) return given;
  const moved = join(dirname(file), given);
  return given.startsWith('./') && !/^[./~]/.test(moved) ? `./${moved}` : moved;
}
