import { call } from '../base/shell.ts';
import type { Session } from '../ssh/session.ts';
import { outputOf, tagged } from './jobs.ts';

const PRINT_FILES = `print_files() {
  local path
  for path; do
    [[ ! -f $path ]] || echo "::file:: $path $(base64 -w 0 "$path")"
  done
}`;

/** The text of those that exist, by path. No path may hold a space. */
export async function readFiles(
  session: Session,
  paths: string[],
  maxBytes?: number,
): Promise<Map<string, string>> {
  const script = `${PRINT_FILES}\n${call('print_files', ...paths)}`;
  const output = outputOf(session.label, await session.run(script, { maxOutput: maxBytes && 2 * maxBytes }));
  const files = tagged(output, 'file').map((line): [string, string] => {
    const [path = '', base64 = ''] = line.split(' ');
    return [path, Buffer.from(base64, 'base64').toString()];
  });
  return new Map(files);
}
