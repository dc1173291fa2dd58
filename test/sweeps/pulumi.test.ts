// Pulumi's own engine, with its state in a folder, on simulated hosts. The program is inline, since conda-forge's
// build has no language host.
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { LocalWorkspace, PulumiCommand } from '@pulumi/pulumi/automation/index.js';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { Simulation } from '../../bench/simulation/simulation.ts';
import { installFromConda, motoSkipReason } from '../support/aws/moto.ts';
import { linesOfKeys, placesHolding } from '../support/cluster/secret-search.ts';
import { succeeded } from '../support/lab.ts';
import { workspace } from '../support/workspace.ts';

const skipReason = motoSkipReason();

describe.skipIf(skipReason)(`keelson/pulumi${skipReason ? ` (skipped: ${skipReason})` : ''}`, () => {
  let simulation;
  let engine;

  beforeAll(async () => {
    simulation = new Simulation();
    engine = await installFromConda('pulumi-core=3.125.0');
  });
  afterAll(() => {
    vi.unstubAllEnvs();
    return simulation.close();
  });

  it('previews, builds, repairs, keeps and imports a cluster, and stores no secret in the clear', async () => {
    const { directory, keelson, home } = workspace();
    const { Cluster } = await import('keelson/pulumi');
    const given = await simulation.addCluster('shop', { nodes: 5 });
    for (const folder of ['bin', 'state']) mkdirSync(join(directory, folder));
    symlinkSync(resolve('dist/pulumi-provider.js'), join(directory, 'bin', 'pulumi-resource-keelson'));
    vi.stubEnv('PULUMI_SKIP_UPDATE_CHECK', 'true');
    let wanted = { args: { name: 'shop', spec: given }, options: {} };
    const program = async () => {
      if (!wanted) return {};
      const { kubeconfig, generation } = new Cluster('shop', wanted.args, wanted.options);
      return { kubeconfig, generation };
    };
    const stack = await LocalWorkspace.createStack(
      { projectName: 'shop', stackName: 'test', program },
      {
        pulumiCommand: await PulumiCommand.get({ root: engine, skipVersionCheck: true }),
        workDir: directory,
        pulumiHome: join(directory, 'pulumi'),
        // As docs/guides/resources.md has it.
        projectSettings: {
          name: 'shop',
          runtime: 'nodejs',
          plugins: { providers: [{ name: 'keelson', path: join(directory, 'bin') }] },
        },
        envVars: {
          KEELSON_HOME: home.directory,
          PULUMI_BACKEND_URL: `file://${join(directory, 'state')}`,
          PULUMI_CONFIG_PASSPHRASE: 'a passphrase for tests',
          PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: 'true',
        },
      },
    );
    const names = async () => JSON.parse(succeeded(await keelson('list', '--json'))).map(({ name }) => name);

    expect((await stack.preview()).stdout).toContain('Plan for shop');
    expect(await names()).toEqual([]);

    const { outputs } = await stack.up();
    expect(outputs).toMatchObject({
      kubeconfig: { secret: true, value: expect.stringContaining('client-key-data') },
      generation: { value: 1 },
    });
    await stack.preview({ expectNoChanges: true });
    const files = readdirSync(join(directory, 'state'), { recursive: true }).filter((name) =>
      name.endsWith('.json'),
    );
    const stored = Object.fromEntries(
      files.map((name) => [name, readFileSync(join(directory, 'state', name), 'utf8')]),
    );
    expect(Object.values(stored).join()).toContain('keelson:index:Cluster');
    expect(placesHolding(stored, [...linesOfKeys(given.ssh_key), 'client-key-data'])).toEqual([]);

    await simulation.stopUnit('shop', 'w2', 'kubelet');
    expect(await stack.preview()).toMatchObject({
      changeSummary: { update: 1 },
      stdout: expect.stringContaining('kubelet'),
    });
    await stack.up({ refresh: true });
    await stack.preview({ expectNoChanges: true });

    const whole = wanted;
    wanted = { ...whole, args: { name: 'shop', spec: { ...given, nodes: given.nodes.slice(0, 4) } } };
    await expect(stack.up()).rejects.toThrow('set confirm: ["w2@1"]');
    wanted = { ...whole, args: { name: 'shop', spec: { ...given, nodez: [] } } };
    await expect(stack.preview()).rejects.toThrow('nodez: Unknown field');

    wanted = undefined;
    await stack.up();
    expect(await names()).toEqual(['shop']);
    wanted = whole;
    await expect(stack.up()).rejects.toThrow('give the option import');

    wanted = { ...whole, options: { import: 'shop', retainOnDelete: false } };
    expect((await stack.up()).summary.resourceChanges).toMatchObject({ import: 1 });
    wanted = undefined;
    await stack.up();
    expect(await names()).toEqual([]);
  });
});
