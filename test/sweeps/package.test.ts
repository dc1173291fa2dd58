// Installs the last commit as a user would. It packs in a clone, since packing installs and builds where it runs.
import { execFile } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { describeInLab, succeeded } from '../support/lab.ts';

const WAYS = ['tarball', 'git'] as const;
const root = mkdtempSync(join(tmpdir(), 'keelson-package-'));
const clone = join(root, 'clone');
const { devDependencies: pinned } = JSON.parse(readFileSync('package.json', 'utf8'));

const APP = `import { App, CfnOutput, Stack } from 'aws-cdk-lib';
import { Vpc } from 'aws-cdk-lib/aws-ec2';
import { awsTransport, type HostDiagnosis, Keelson, KeelsonClient, type Spec, specSchema } from 'keelson';

const app = new App({ outdir: 'cdk.out' });
const stack = new Stack(app, 'Platform');
const keelson = new Keelson(stack, 'Keelson', { network: { vpc: new Vpc(stack, 'Vpc') } });
new CfnOutput(stack, 'Url', { value: keelson.url });
app.synth();

const spec: Spec = specSchema.parse({ nodes: [{ address: '192.0.2.1', user: 'ops', role: ['etcd'] }] });
// @ts-expect-error A type that failed to resolve would take anything.
export const port: string = spec.nodes[0].port;
export const diagnosis = (url: string): Promise<HostDiagnosis[]> =>
  new KeelsonClient(awsTransport(url)).history.diagnosis('edge', 'id');
`;

async function run(cwd: string, file: string, ...args: string[]): Promise<string> {
  // Those of an `npm run` around the tests would point npm at the checkout.
  const own = Object.entries(process.env).filter(
    ([name]) => !/^npm_(?!config_)|^npm_config_\w*prefix/.test(name),
  );
  const options = { cwd, env: Object.fromEntries(own), maxBuffer: 2 ** 26 };
  const { stdout } = await promisify(execFile)(file, args, options).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

async function install(way: (typeof WAYS)[number]): Promise<void> {
  let source = `git+file://${clone}`;
  if (way === 'tarball') {
    const [{ filename }] = JSON.parse(await run(clone, 'npm', 'pack', '--json', '--pack-destination', root));
    source = join(root, filename);
  }
  const own = ['aws-cdk-lib', 'constructs', 'typescript', '@types/node'].map(
    (name) => `${name}@${pinned[name]}`,
  );
  mkdirSync(join(root, way));
  writeFileSync(join(root, way, 'package.json'), '{ "private": true, "type": "module" }');
  await run(join(root, way), 'npm', 'install', '--no-audit', '--prefer-offline', source, ...own);
}

const cliOf = (way: string): string => join(root, way, 'node_modules/.bin/keelson');

beforeAll(async () => {
  await run(root, 'git', 'clone', '--quiet', resolve('.'), clone);
  for (const way of WAYS) await install(way);
  // So that nothing can lean on it.
  rmSync(clone, { recursive: true });
});
afterAll(() => rmSync(root, { recursive: true, force: true }));

describe.each(WAYS)('installed from %s', (way) => {
  const folder = join(root, way);
  const installed = join(folder, 'node_modules/keelson');
  const read = (...path: string[]): string => readFileSync(join(...path), 'utf8');

  it('holds the console and the licences of what it bundles, and no path of this machine', () => {
    const files = readdirSync(join(installed, 'dist'), { recursive: true, withFileTypes: true });
    const texts = files.filter((file) => file.isFile()).map((file) => read(file.parentPath, file.name));
    // esbuild heads each module with its path.
    const modules = texts.flatMap((text) => [
      ...text.matchAll(/^\/\/ \S*node_modules\/((?:@[^/]+\/)?[^/]+)\//gm),
    ]);
    const bundled = [...new Set(modules.map(([, name]) => name))];
    const notices = read(installed, 'dist/THIRD-PARTY-NOTICES.txt');

    expect(bundled).toContain('ssh2');
    expect(bundled.filter((name) => !notices.includes(`\n${name} `))).toEqual([]);
    for (const path of [root, resolve('.'), '_cacache'])
      expect(texts.filter((text) => text.includes(`${path}/`)).length, path).toBe(0);
    expect(existsSync(join(installed, 'dist/console/index.html'))).toBe(existsSync('console'));
  });

  it('writes a valid spec, beside the schema that it exports', async () => {
    await run(folder, cliOf(way), 'init');
    const exported = await run(folder, process.execPath, '-p', "require.resolve('keelson/schema.json')");

    expect(await run(folder, cliOf(way), 'validate')).toContain('is valid');
    expect(read(folder, 'keelson.schema.json')).toBe(read(exported.trim()));
  });

  it("type-checks and synthesizes in a CDK app, with the app's own CDK", async () => {
    const compilerOptions = { strict: true, module: 'nodenext', target: 'es2022', types: ['node'] };
    writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: ['app.ts'] }));
    writeFileSync(join(folder, 'app.ts'), APP);

    await run(folder, join(folder, 'node_modules/.bin/tsc'));
    await run(folder, process.execPath, 'app.js');

    expect(read(folder, 'cdk.out/Platform.template.json')).toContain('Platform-converge');
    for (const name of ['aws-cdk-lib', 'constructs'])
      expect(existsSync(join(installed, 'node_modules', name))).toBe(false);
  });

  it('prints the template of `keelson deploy`', async () => {
    expect(await run(folder, cliOf(way), 'deploy', '--dry-run')).toContain('Keelson-converge');
  });
});

describeInLab('the installed CLI', { controlPlanes: 1, workers: 0 }, (world) => {
  it.each(WAYS)('builds a cluster, from %s', async (way) => {
    const me = world.newOperator();
    me.cli = cliOf(way);

    await me.up();

    expect(await me.readyNodes()).toHaveLength(1);
    succeeded(await me.keelson('destroy', 'lab', '--yes'));
  });
});
