import { counted } from '../../shared/contract/counted.ts';
import { type Conversion, convertSpec } from '../../shared/operations/convert/convert.ts';
import { parseFile } from '../spec/parse-file.ts';
import { formatProblems, tell } from '../terminal/output.ts';

export async function convert({ file }: { file: string }): Promise<void> {
  const { ok, problems, text, changes = [] }: Conversion = await parseFile(file, convertSpec);
  for (const { path, line, message } of changes)
    tell(`${file}${line ? `:${line}` : ''}: ${path}: ${message}`);
  for (const line of formatProblems(text === undefined ? file : '(output)', problems)) tell(line);
  if (text !== undefined) process.stdout.write(text);
  if (text !== undefined)
    tell(
      `${counted(changes.length, 'change')}. ${ok ? 'The output is valid.' : 'The errors above are left for you to decide.'}`,
    );
  process.exitCode = ok ? 0 : 1;
}
