import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { CLI, runNode } from '../../support/aws/deployment.ts';
import { cfnLint, motoSkipReason } from '../../support/aws/moto.ts';
import { OPTION_SETS, PRIVATE_OPTIONS, synthesize } from '../../support/aws/template.ts';

const skipReason = motoSkipReason();
const AGENT_OPTIONS = { agentEndpoints: 'vpce-0a1b2c3d,vpce-1a1b2c3d', publicAgentApi: 'true' };
const directory = mkdtempSync(join(tmpdir(), 'keelson-template-'));
afterAll(() => rmSync(directory, { recursive: true, force: true }));

describe('the template', () => {
  it("is the same from `npx cdk` and `keelson deploy`, and passes AWS's own validator", async () => {
    const options = Object.entries({ ...PRIVATE_OPTIONS, ...AGENT_OPTIONS, stackName: 'Fleet' });
    const context = options.flatMap(([key, value]) => ['-c', `${key}=${value}`]);
    const flags = options.flatMap(([key, value]) => {
      const flag = `--${key.replace(/[A-Z]/g, '-$&').toLowerCase()}`;
      return value === 'true' ? [flag] : [flag, value];
    });
    const cdk = createRequire(import.meta.url).resolve('aws-cdk/bin/cdk');
    const synth = ['synth', '--quiet', '--strict', '--no-notices', '--no-lookups', '--output', directory];
    const env = { CDK_HOME: join(directory, 'home') };

    const [fromCdk, fromKeelson] = await Promise.all([
      runNode([cdk, ...synth, ...context], env),
      runNode([CLI, 'deploy', '--dry-run', ...flags], env),
    ]);

    expect(fromCdk.code, fromCdk.stderr).toBe(0);
    expect(fromKeelson.code, fromKeelson.stderr).toBe(0);
    const read = (name: string): object => JSON.parse(readFileSync(join(directory, name), 'utf8'));
    expect(JSON.parse(fromKeelson.stdout)).toEqual(read('Fleet.template.json'));
    expect(read('validation-report.json')).toMatchObject({ pluginReports: [] });
  });

  it.concurrent.for(Object.entries(OPTION_SETS))(
    'passes cfn-lint with the %s options',
    async ([name, options], { skip }) => {
      if (skipReason) skip(skipReason);
      const path = join(directory, `${name}.json`);
      writeFileSync(path, JSON.stringify(synthesize(options)));

      // W3005 is a DependsOn that a reference already implies, which CDK writes for every function's role.
      expect(await cfnLint([path, '--ignore-checks', 'W3005'])).toEqual({ ok: true, output: '' });
    },
  );

  it('passes cfn-lint in the example', async ({ skip }) => {
    if (skipReason) skip(skipReason);
    const CDK_OUTDIR = join(directory, 'example');
    const { code, stderr } = await runNode(['examples/aws/app.mjs'], { CDK_OUTDIR });
    const path = join(CDK_OUTDIR, 'Shop.template.json');

    expect(code, stderr).toBe(0);
    expect(readFileSync(path, 'utf8')).toContain('Custom::KeelsonCluster');
    expect(await cfnLint([path, '--ignore-checks', 'W3005'])).toEqual({ ok: true, output: '' });
  });
});
