import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { environmentFile, unitFile } from '../../../shared/host/systemd.ts';
import { hasProgram, hostileLine, hostileText, SEEDED } from '../../support/fixtures.ts';

const ESCAPES: Record<string, string> = { n: '\n', t: '\t', r: '\r' };

/** systemd dumps a command as words, in double quotes and with C escapes where needed. */
function dumpedWords(line: string): string[] {
  return [...line.matchAll(/"((?:\\.|[^"\\])*)"|[^ ]+/g)].map(
    ([word, quoted]) =>
      quoted?.replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
        code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
      ) ?? word,
  );
}

it('writes Exec words that systemd reads back one for one', ({ skip }) => {
  skip(!hasProgram('systemd-analyze'), 'systemd-analyze is not installed');
  const directory = mkdtempSync(join(tmpdir(), 'keelson-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const command = ['/bin/true', '', ';', '%n', 'a\\', ...fc.sample(hostileText, { ...SEEDED, numRuns: 300 })];
  const path = join(directory, 'words.service');
  writeFileSync(path, unitFile({ description: 'Words', command, environmentPath: '/dev/null' }));

  const { stdout, stderr } = spawnSync('systemd-analyze', ['verify', '--man=no', path], {
    env: { ...process.env, SYSTEMD_LOG_LEVEL: 'debug' },
    encoding: 'utf8',
    maxBuffer: 2 ** 26,
  });

  const dumped = /Command Line: (\/bin\/true .*)/.exec(stdout + stderr)?.[1] ?? '';
  // `$$` becomes `$` only when the command runs.
  expect(dumpedWords(dumped)).toEqual(command.map((word) => word.split('$').join('$$')));
});

it("writes environment files that keep their values under the POSIX shell's quoting, as systemd.exec specifies", () => {
  const property = fc.property(hostileLine, hostileLine, (overridden, value) => {
    const input = `${environmentFile([`A=${overridden}`, `A=${value}`])}printf %s "$A"`;
    expect(execFileSync('sh', { input, encoding: 'utf8' })).toBe(value);
  });
  fc.assert(property, SEEDED);
});
