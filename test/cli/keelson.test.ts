import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { describe, expect, it, vi } from 'vitest';
import { runningEngine } from '../../infra/embedded/launcher.ts';
import { checkSupport } from '../../shared/spec/support.ts';
import { DEFAULT_KUBERNETES_VERSION } from '../../shared/spec/version-table.ts';
import { specWith } from '../support/fixtures.ts';

import { CLI, failure, nodes, PATIENTLY, SSH_KEY, workspace } from '../support/workspace.ts';

const NOBODY = 65_534;

describe('without an engine', () => {
  it('says that a minor is out of support and has a newer patch, and still accepts it', async () => {
    const { keelson, write } = workspace();
    write('old.yml', JSON.stringify({ kubernetes_version: 'v1.31.2', nodes }));
    const { code, stdout } = await keelson('validate', '-f', 'old.yml');
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(/:1.*out of support since 2025-11-11.*:1.*v1\.31\.14/s),
    ]);
  });

  it('writes a valid spec, and never over a file', async () => {
    const { keelson, home } = workspace();
    expect(await keelson('init', '--name', 'shop')).toMatchObject({ code: 0, stdout: '' });
    expect(await keelson('init')).toMatchObject(failure('exists already'));
    const { code, stdout } = await keelson('validate', '--json');
    expect([code, JSON.parse(stdout)]).toMatchObject([
      0,
      // What is said of the version depends on the date.
      {
        ok: true,
        problems: checkSupport(specWith({ kubernetes_version: DEFAULT_KUBERNETES_VERSION }), Date.now()),
        spec: { cluster_name: 'shop' },
      },
    ]);
    expect(fs.existsSync(home.directory)).toBe(false);
  });

  it('reports problems as JSON with paths and lines, masks secrets, and exits 1', async () => {
    const { keelson, write } = workspace();
    write(
      'cluster.yml',
      `ssh_key: ${JSON.stringify(SSH_KEY)}\nnodes: ${JSON.stringify(nodes)}\nkubernetes_version: latest\n`,
    );
    const { code, stdout } = await keelson('validate', '--json');
    expect(code).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject({
      ok: false,
      problems: [{ severity: 'error', path: 'kubernetes_version', line: 3 }],
      spec: { ssh_key: '********' },
    });
  });

  it.each([
    ['up --yes -f unnamed.yml', 'has no cluster_name'],
    ['up --yes -f edge.yml --name core', '--name says "core"'],
    ['up --yes -f missing.yml', 'no such file'],
    ['up --yes -f edge.yml --confirm n2', 'NODE@GENERATION'],
    ['up -f edge.yml', 'Add --yes'],
    ['destroy edge', 'Add --yes'],
    ['export edge --yes -o file', 'Give a passphrase'],
    ['kubeconfig edge -o edge.yml', 'is not a kubeconfig for edge alone'],
    ['kubeconfig edge -o .', 'is not a kubeconfig for edge alone'],
    ['upp', 'unknown command'],
  ])('refuses "%s" before it touches the home', async (command, words) => {
    const { keelson, write, home } = workspace();
    write('unnamed.yml', JSON.stringify({ ssh_key_path: 'key', nodes }));
    expect(await keelson(...command.split(' '))).toMatchObject(failure(words));
    expect(fs.existsSync(home.directory)).toBe(false);
  });
});

describe('with an engine', () => {
  it('shares one among simultaneous first commands, and keeps its files to their owner', async () => {
    const { keelson, home, enginePids } = workspace();
    const results = await Promise.all([1, 2, 3].map(() => keelson('list', '--json')));
    expect(results).toMatchObject(Array(3).fill({ code: 0, stdout: '[]\n' }));
    expect(fs.readFileSync(home.log, 'utf8').match(/Engine started/g)).toHaveLength(1);
    const pid = (await runningEngine(home))?.pid;
    await vi.waitFor(() => expect(enginePids()).toEqual([pid]), PATIENTLY);

    const { directory, key, log, table, sockets, apiSocket, tableSocket, workflowSocket } = home;
    const paths = [directory, key, log, table, sockets, apiSocket, tableSocket, workflowSocket];
    expect(paths.filter((path) => fs.statSync(path).mode & 0o077)).toEqual([]);
  });

  it('exits 1 with host, cause and remedy, and still has the record after the engine is killed', async () => {
    const { keelson, stopEngines } = workspace();
    const { code, stdout, stderr } = await keelson('up', '--yes', '-f', 'edge.yml');
    expect([code, stdout]).toEqual([1, '']);
    expect(stderr).toMatch(/failed at "Plan":\n +n1 \(127.0.0.2\): It is unreachable.*\n +Next: /);
    expect(await keelson('plan', '-f', 'edge.yml')).toMatchObject(failure('unreachable'));

    await stopEngines();
    expect(JSON.parse((await keelson('executions', 'edge', '--json')).stdout)).toMatchObject([
      { operation: 'plan', status: 'FAILED' },
      { operation: 'converge', status: 'FAILED' },
    ]);
    expect(await keelson('destroy', 'edge', '--yes')).toMatchObject({
      code: 0,
      stdout: 'edge is destroyed.\n',
    });
    expect(await keelson('status', 'edge')).toMatchObject(failure('no cluster named "edge"'));
  });

  it('makes no new key for a home that has lost its own', async () => {
    const { keelson, home } = workspace();
    fs.mkdirSync(home.table, { recursive: true });
    expect(await keelson('list')).toMatchObject(failure(`${home.key} is missing`));
    expect(fs.existsSync(home.key)).toBe(false);
  });

  it('runs a machine as a user who is not root', async ({ skip }) => {
    const user = process.getuid?.() === 0 ? NOBODY : undefined;
    try {
      execFileSync(process.execPath, ['--check', CLI], { uid: user, gid: user, cwd: '/', stdio: 'ignore' });
    } catch {
      skip('only root can reach this Node or this checkout');
    }
    const { keelson, home } = workspace(user);
    expect(await keelson('plan', '-f', 'edge.yml')).toMatchObject(failure('unreachable'));
    expect(fs.statSync(home.key).uid).not.toBe(0);
  });
});
