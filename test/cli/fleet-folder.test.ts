// The built CLI, on simulated hosts.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { Simulation } from '../../bench/simulation/simulation.ts';
import { workspace } from '../support/workspace.ts';

it('builds, changes and upgrades the clusters of a folder of specs', async () => {
  const simulation = new Simulation();
  onTestFinished(() => simulation.close());
  const { directory, write, keelson } = workspace();
  mkdirSync(join(directory, 'sites'));
  const nodesOf = {};
  const writeSite = (name) =>
    write(
      `sites/${name}.yml`,
      stringify({ extends: ['base.yml'], cluster_name: name, nodes: nodesOf[name] }),
    );
  for (const name of ['north', 'south']) {
    const { nodes, ssh_key } = await simulation.addCluster(name, { nodes: 2, servers: 1 });
    nodesOf[name] = nodes;
    write('sites/key', ssh_key);
    writeSite(name);
  }
  const writeBase = (text) =>
    write('sites/base.yml', `ssh_key_path: key\nkubernetes_version: 1.36\nlabels: {env: prod}\n${text}`);

  writeBase('reconcile: {interval: soon}');
  const refused = await keelson('fleet', 'plan', '-f', 'sites');
  expect([
    refused.code,
    refused.stderr.match(/^sites\/base.yml:4: error: reconcile.interval/gm)?.length,
  ]).toEqual([1, 1]);

  writeBase('');
  const built = await keelson('fleet', 'apply', '-f', 'sites', '--yes');
  expect(built.stdout, built.stderr).toContain('2 clusters passed');
  expect(built.stderr).toMatch(/Wave 1 of 2: north Passed[\s\S]*Wave 2 of 2: south Passed/);

  nodesOf.south.pop();
  writeSite('south');
  const unconfirmed = await keelson('fleet', 'apply', '-f', 'sites', '--yes');
  expect([unconfirmed.code, unconfirmed.stderr]).toEqual([
    1,
    expect.stringContaining('Add --confirm south/w1@1'),
  ]);
  await simulation.set('north', 'c1', 'refusing');
  expect((await keelson('fleet', 'plan', '-f', 'sites')).stderr).toContain(
    'go on without them: --skip north',
  );
  expect(
    (await keelson('fleet', 'apply', '-f', 'sites', '--yes', '--confirm', 'south/w1@1', '--skip', 'north'))
      .code,
  ).toBe(0);
  await simulation.set('north', 'c1', 'up');
  expect((await keelson('list')).stdout).toMatch(
    /BEHIND .* BACKUP[\s\S]*south +Ready +v1.36.8 +v1.37.4 +1 +2 +\d+ minutes?/,
  );

  const first = await keelson(
    'fleet',
    'upgrade',
    '--to',
    '1.37',
    '-l',
    'env=prod',
    '--soak',
    '0',
    '--approve-after',
    '1',
    '--yes',
  );
  const [, id] = /fleet approve (\S+)'/.exec(first.stdout) ?? [];
  expect(first.code, first.stderr).toBe(2);
  expect((await keelson('fleet', 'show', id)).stdout).toMatch(/north +Passed[\s\S]*south +Pending/);
  expect((await keelson('fleet', 'approve', id)).code).toBe(0);

  const after = await keelson('fleet', 'plan', '-f', 'sites');
  expect([after.code, after.stdout.match(/Change kubernetes_version from v1.36 to "1.37"/g)?.length]).toEqual(
    [0, 2],
  );
});
