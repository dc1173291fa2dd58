import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { z } from 'zod';
import { readOptions } from '../../infra/aws/options.ts';
import { print, printJson, requireTerminal, table, tell } from '../terminal/output.ts';

interface DeployOptions extends Record<string, unknown> {
  bootstrap?: boolean;
  dryRun?: boolean;
  yes?: boolean;
  json?: boolean;
}

const outputsSchema = z.record(z.string(), z.record(z.string(), z.string()));

function flagOf(key: string): string {
  return `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

/** All that CDK prints is progress, so it goes to standard error. */
async function cdk(directory: string, args: string[], advice = ''): Promise<void> {
  const program = createRequire(import.meta.url).resolve('aws-cdk/bin/cdk');
  const child = spawn(process.execPath, [program, ...args], {
    cwd: directory,
    stdio: ['inherit', process.stderr, process.stderr],
  });
  const [code] = await once(child, 'close');
  if (code !== 0) throw new Error(`'cdk ${args[0]}' failed.${advice}`);
}

/** Runs CDK on the same app as `npx cdk deploy`, in a directory of its own, where no other project's settings are. */
export async function deploy(options: DeployOptions): Promise<void> {
  const context = readOptions((key) => options[key], flagOf);
  if (!options.yes && !options.dryRun) requireTerminal();
  const directory = await mkdtemp(join(tmpdir(), 'keelson-deploy-'));
  const read = async (path: string): Promise<unknown> =>
    JSON.parse(await readFile(join(directory, path), 'utf8'));
  try {
    const app = `"${process.execPath}" "${fileURLToPath(new URL('aws-app.js', import.meta.url))}"`;
    await writeFile(join(directory, 'cdk.json'), JSON.stringify({ app, context }));
    if (options.dryRun) {
      await cdk(directory, ['synth', '--quiet', '--no-notices']);
      return printJson(await read(`cdk.out/${context.stackName}.template.json`));
    }

    if (options.bootstrap) await cdk(directory, ['bootstrap', '--no-notices']);
    const approval = ['--require-approval', options.yes ? 'never' : 'broadening'];
    const advice = options.bootstrap
      ? ''
      : ' If CDK was never used in this account and region, add --bootstrap.';
    await cdk(directory, ['deploy', '--no-notices', ...approval, '--outputs-file', 'outputs.json'], advice);
    const outputs = outputsSchema.parse(await read('outputs.json'))[context.stackName] ?? {};
    if (options.json) printJson(outputs);
    else print(table(Object.entries(outputs)));
    tell(`To use it: export KEELSON_URL=${outputs.Url}`);
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}
