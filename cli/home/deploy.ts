import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { z } from 'zod';
import { deployPolicy } from '../../infra/aws/deploy-policy.ts';
import { deploymentNameSchema, type StackOptions } from '../../infra/aws/options.ts';
import { deploymentRegion, stackOutputs } from '../../infra/aws/stack-outputs.ts';
import { awsTransport } from '../../infra/aws/transport.ts';
import { ApiError, KeelsonClient } from '../../shared/contract/client.ts';
import { confirmQuestion, print, printJson, requireTerminal, table, tell } from '../terminal/output.ts';
import { compareSettings, deployedSettings, optionsFor, type Wishes } from './deployed-settings.ts';
import { describeApiFailure, formatSelfTest, requirePassed, runSelfTest } from './self-test.ts';

interface DeployOptions extends Wishes {
  bootstrap?: boolean;
  dryRun?: boolean;
  printPolicy?: boolean;
  yes?: boolean;
  json?: boolean;
}

interface Cdk {
  /** All that it prints is progress, so it goes to standard error. */
  run(args: string[], advice?: string): Promise<void>;
  read(path: string): Promise<unknown>;
}

const outputsSchema = z.record(z.string(), z.record(z.string(), z.string()));
const templateSchema = z.looseObject({
  Resources: z.record(z.string(), z.looseObject({ Type: z.string() })),
});

/** Runs CDK on the same app as `npx cdk deploy`, in a directory of its own, where no other project's settings are. */
async function withCdk<Result>(
  context: StackOptions,
  env: object,
  work: (cdk: Cdk) => Promise<Result>,
): Promise<Result> {
  const cwd = await mkdtemp(join(tmpdir(), 'keelson-deploy-'));
  const run: Cdk['run'] = async (args, advice = '') => {
    const program = createRequire(import.meta.url).resolve('aws-cdk/bin/cdk');
    const child = spawn(process.execPath, [program, ...args, '--no-notices'], {
      cwd,
      env: { ...process.env, ...env },
      stdio: ['inherit', process.stderr, process.stderr],
    });
    const [code] = await once(child, 'close');
    if (code !== 0) throw new Error(`'cdk ${args[0]}' failed.${advice}`);
  };
  try {
    const app = `"${process.execPath}" "${fileURLToPath(new URL('aws-app.js', import.meta.url))}"`;
    await writeFile(join(cwd, 'cdk.json'), JSON.stringify({ app, context }));
    return await work({ run, read: async (path) => JSON.parse(await readFile(join(cwd, path), 'utf8')) });
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

/** It asks AWS nothing, and so knows only the options that are given. */
async function printOffline(options: DeployOptions): Promise<void> {
  const context = optionsFor({}, options);
  const template = await withCdk(context, {}, async (cdk) => {
    await cdk.run(['synth', '--quiet']);
    return cdk.read(`cdk.out/${context.stackName}.template.json`);
  });
  if (!options.printPolicy) return printJson(template);
  const types = Object.values(templateSchema.parse(template).Resources).map(({ Type }) => Type);
  printJson(deployPolicy(context, types));
}

async function settle(region: string, options: DeployOptions): Promise<StackOptions> {
  const name = deploymentNameSchema.safeParse(options.stackName);
  if (!name.success) throw new Error(`--stack-name: ${name.error.issues[0]?.message}`);
  const outputs = await stackOutputs(region, name.data);
  const context = optionsFor(outputs, options);
  const { lines, differs } = compareSettings(deployedSettings(outputs), context);
  tell(
    `${outputs.Url ? 'Updating' : 'Creating'} the stack ${name.data} in ${region}, with ${lines.length > 0 ? 'these options:' : 'no options.'}`,
  );
  for (const line of lines) tell(line);
  if (outputs.Url && differs && !options.yes) await confirmQuestion('Change these options?');
  return context;
}

/** Whoever deploys may have no way to a private API, or no right to call it. Neither says that the stack is broken. */
async function testDeployment(url: string, isPrivate: boolean): Promise<void> {
  const test = await runSelfTest(new KeelsonClient(awsTransport(url, { patienceMs: 120_000 }))).catch(
    (error: unknown) => {
      const isBarred = error instanceof ApiError ? error.status === 403 : isPrivate;
      if (!isBarred)
        throw new Error(`The stack is deployed, but its API fails: ${describeApiFailure(error)}`);
      tell(`The self-test was NOT run: ${describeApiFailure(error)}\n  Then run 'keelson self-test'.`);
    },
  );
  if (!test) return;
  tell(formatSelfTest(test));
  requirePassed(test);
}

export async function deploy(options: DeployOptions): Promise<void> {
  if (options.dryRun || options.printPolicy) return printOffline(options);
  if (!options.yes) requireTerminal();
  // It is about later releases of the SDK, and ours is pinned.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  const region = await deploymentRegion();
  const context = await settle(region, options);
  const outputs = await withCdk(context, { AWS_REGION: region }, async (cdk) => {
    if (options.bootstrap) await cdk.run(['bootstrap']);
    const approval = ['--require-approval', options.yes ? 'never' : 'broadening'];
    const advice = options.bootstrap
      ? ''
      : ' If CDK was never used in this account and region, add --bootstrap.';
    await cdk.run(['deploy', ...approval, '--outputs-file', 'outputs.json'], advice);
    return outputsSchema.parse(await cdk.read('outputs.json'))[context.stackName] ?? {};
  });
  if (options.json) printJson(outputs);
  else print(table(Object.entries(outputs)));
  tell(`To use it: export KEELSON_URL=${outputs.Url}`);
  await testDeployment(String(outputs.Url), context.privateApi || context.apiEndpoint !== undefined);
}
