import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { importsOf, installedForUsers, packageOf } from './imports.mjs';

/**
 * Writes the declarations that the package's entry points lead to. tsc also emits those of every private module.
 * @param {string} folder
 */
export function buildTypes(folder) {
  const all = mkdtempSync(join(tmpdir(), 'keelson-types-'));
  try {
    const tsc = ['node_modules/typescript/bin/tsc', '-p', 'scripts/tsconfig.types.json', '--outDir', all];
    execFileSync(process.execPath, tsc, { stdio: ['ignore', process.stderr, process.stderr] });
    const available = installedForUsers();
    const reached = new Set(['index.d.ts', 'infra/resource/pulumi.d.ts']);
    for (const file of reached) {
      cpSync(join(all, file), join(folder, file));
      for (const specifier of importsOf(join(all, file))) {
        const name = packageOf(specifier);
        if (name && !available.includes(name))
          throw new Error(`${file} needs the types of ${name}, which is not installed with the package.`);
        if (specifier.startsWith('.')) reached.add(join(dirname(file), specifier.replace(/\.ts$/, '.d.ts')));
      }
    }
  } finally {
    rmSync(all, { recursive: true, force: true });
  }
}
