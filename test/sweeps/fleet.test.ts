// Three linked clusters on loopback, each a real API server with Flux's real controllers, and one Git server.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { stopEngine } from '../../infra/embedded/launcher.ts';
import { everythingWritten, placesHolding } from '../support/cluster/secret-search.ts';
import { configMap } from '../support/flux/cluster.ts';
import { connectionTo, runFluxPods } from '../support/flux/processes.ts';
import { FLUX_VERSION, fluxSkipReason, publishFluxManifest } from '../support/flux/programs.ts';
import { eventually, LocalOperator, succeeded } from '../support/lab.ts';
import { type ApiServer, apiServerSkipReason, startApiServer } from '../support/servers/api-server.ts';
import { type Daemon, LOOPBACK } from '../support/servers/daemon.ts';
import { type GitServer, startGitServer } from '../support/servers/git-server.ts';

/** The canary is not the first by name. */
const LABELS = {
  north: { env: 'prod', 'site.id': 'n-1' },
  south: { env: 'prod', ring: 'canary' },
  west: { env: 'prod', 'site.id': 'w-3' },
};
type Name = keyof typeof LABELS;
const NAMES = Object.keys(LABELS) as Name[];

const reason = apiServerSkipReason() ?? fluxSkipReason();

describe.skipIf(reason)(reason ? `a fleet (skipped: ${reason})` : 'a fleet', () => {
  const servers = {} as Record<Name, ApiServer>;
  const pods: Daemon[] = [];
  let git: GitServer;
  let me: LocalOperator;

  async function release(tag: string, files: Record<string, string | object>): Promise<void> {
    await git.commit('apps', files);
    await git.git('apps', 'tag', tag);
  }

  function site(version: string): object {
    const data = Object.fromEntries(
      ['cluster_name', 'label_env', 'label_site_id'].map((name) => [name, `\${${name}}`]),
    );
    return configMap('site', 'apps', { ...data, version });
  }

  beforeAll(async () => {
    git = await startGitServer(LOOPBACK);
    me = new LocalOperator({});
    me.env = { GIT_TOKEN: git.password };
    await publishFluxManifest(git.webRoot);
    await release('v1', { 'web/site.yaml': site('v1'), 'extra/extra.yaml': configMap('extra', 'apps') });
    await release('broken', { 'web/site.yaml': configMap('Not_A_Name', 'apps') });
    for (const name of NAMES) {
      servers[name] = await startApiServer({ controllerManager: true });
      pods.push(await runFluxPods(servers[name]));
    }
  });

  afterAll(async () => {
    await me?.dispose();
    await Promise.all(pods.map((each) => each.stop()));
    await Promise.all([git, ...Object.values(servers)].map((each) => each?.stop()));
  });

  function written(name: string, document: object): string[] {
    const path = join(me.directory, `${name}.yml`);
    writeFileSync(path, stringify(document));
    return ['-f', path];
  }

  function clusterFile(name: Name, labels: object = LABELS[name]): string[] {
    const path = join(me.directory, `${name}.key`);
    const { client_key: key, ...connection } = connectionTo(servers[name]);
    writeFileSync(path, key);
    return written(name, {
      cluster_name: name,
      connection: { ...connection, client_key: { file: path } },
      agent: { enabled: false, labels: Object.entries(labels).map(([label, value]) => ({ label, value })) },
      artifacts: { mirror: git.http },
      flux_system: { version: FLUX_VERSION },
    });
  }

  function fleetFile(tag: string, { fleet = {}, hasExtra = true } = {}): string[] {
    const login = { https_user: git.user, https_key: { env: 'GIT_TOKEN' }, https_ca_cert: git.ca };
    const web = { path: './web', prune: true, post_build: { substitute: { label_site_id: 'unknown' } } };
    return written('fleet', {
      fleet: { selector: 'env=prod', waves: ['ring=canary', '100%'], ...fleet },
      flux: {
        apps: {
          namespace: 'apps',
          git_repository: { url: git.urlOf('apps', 'https'), repository_ref: { tag }, ...login },
          kustomizations: { web, ...(hasExtra && { extra: { path: './extra', prune: true } }) },
        },
      },
    });
  }

  const up = (name: Name, labels?: object) => me.json('up', '--yes', ...clusterFile(name, labels));
  const apply = (...args: string[]) => me.json('fleet', 'apply', '--yes', ...args);
  const outline = ({ waves }) =>
    waves.map((wave) => wave.map(({ cluster, action }) => `${cluster} ${action}`));

  async function read(name: Name, kind: string, object: string) {
    const json = await servers[name].kubectl(
      'get',
      kind,
      object,
      '-n',
      'apps',
      '--ignore-not-found',
      '-o',
      'json',
    );
    return json ? JSON.parse(json) : undefined;
  }
  const siteOf = async (name: Name) => (await read(name, 'configmap', 'site'))?.data;
  const tagOf = async (name: Name) => (await read(name, 'gitrepository', 'apps')).spec.ref.tag;

  it('previews a new configuration, and rolls it out in order with the variables of each cluster', async () => {
    await Promise.all([up('north'), up('south')]);
    expect(succeeded(await me.keelson('validate', ...fleetFile('v1')))).toContain(
      'fleet configuration "apps"',
    );
    expect((await me.keelson('up', '--yes', ...fleetFile('v1'))).stderr).toContain('keelson fleet apply');
    const preview = await me.keelson('fleet', 'plan', ...fleetFile('v1'));
    expect(preview).toMatchObject({
      code: 2,
      stdout: expect.stringMatching(/1 +south +- +gains it\n +2 +north/),
    });

    const { waves } = await apply(...fleetFile('v1'));

    const [first, second] = await Promise.all(
      waves.flat().map(({ cluster, executionId }) => me.json('executions', cluster, executionId)),
    );
    expect([first.cluster, second.cluster]).toEqual(['south', 'north']);
    expect(Date.parse(second.startedAt)).toBeGreaterThanOrEqual(Date.parse(first.finishedAt));
    const common = { label_env: 'prod', version: 'v1' };
    expect(await siteOf('north')).toEqual({ ...common, cluster_name: 'north', label_site_id: 'n-1' });
    expect(await siteOf('south')).toEqual({ ...common, cluster_name: 'south', label_site_id: 'unknown' });
    expect(succeeded(await me.keelson('fleet', 'plan', ...fleetFile('v1')))).toContain('No changes');
    expect(await up('north')).toMatchObject({ generation: second.generation, plan: { hasChanges: false } });
  });

  it("halts a broken change after the first wave, which neither a repair nor 'up' spreads", async () => {
    const { generation } = await me.json('status', 'north');

    const halted = await me.keelson(
      'fleet',
      'apply',
      '--yes',
      ...fleetFile('broken', { fleet: { timeout: '3s' } }),
    );

    expect(halted).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/Wave 1 of 2 failed.*south: .*flux\/apps is/s),
    });
    expect(await tagOf('south')).toBe('broken');
    await servers.north.kubectl(
      'patch',
      'gitrepository',
      'apps',
      '-n',
      'apps',
      '--type=merge',
      '-p',
      '{"spec":{"ref":{"tag":"none"}}}',
    );
    expect(await me.json('reconcile', 'north')).toMatchObject({ generation, plan: { hasChanges: true } });
    expect(await tagOf('north')).toBe('v1');
    expect(await up('north')).toMatchObject({ generation, plan: { hasChanges: false } });
    expect(succeeded(await me.keelson('fleet', 'show', 'apps'))).toMatch(
      /Halted.*1 +south +change +FAILED.*2 +north +change +not started/s,
    );
  });

  it('gives a new cluster the released revision, and not the halted one', async () => {
    const { plan } = await up('west');

    expect(plan.notes).toContainEqual(
      expect.stringContaining('"apps" selects this cluster, which gets revision 1-'),
    );
    await eventually(async () =>
      expect(await siteOf('west')).toMatchObject({ cluster_name: 'west', version: 'v1' }),
    );
  });

  it("halts again at the same revision, even after an 'up' of the cluster where it failed", async () => {
    await up('south');

    const { stdout } = await me.keelson(
      'fleet',
      'apply',
      '--yes',
      '--json',
      ...fleetFile('broken', { fleet: { timeout: '3s' } }),
    );

    const rollout = JSON.parse(stdout);
    expect(outline(rollout)).toEqual([['south recheck'], ['north change', 'west change']]);
    expect(rollout.waves.flat().map(({ status }) => status)).toEqual(['FAILED', undefined, undefined]);
    await eventually(async () =>
      expect(JSON.stringify(await read('south', 'kustomization', 'apps-web'))).toContain('Not_A_Name'),
    );
  });

  it('follows with a correction, which deletes a kustomization only if confirmed, and survives a stopped engine', async () => {
    const file = fleetFile('v2', { hasExtra: false });
    const refused = await me.keelson('fleet', 'apply', '--yes', ...file);
    expect(refused.code).toBe(1);
    const [token] = /flux\/apps\/extra@\S+/.exec(refused.stderr) ?? [''];
    expect(await read('north', 'configmap', 'extra')).toBeDefined();

    const { id } = await apply(...file, '--no-wait', '--confirm', token);
    await eventually(async () =>
      expect((await me.json('fleet', 'show', 'apps')).rollout.waves[0][0].status).toBeDefined(),
    );
    await stopEngine(me.home, { force: true });
    // Only now, so that the first wave cannot have passed.
    await release('v2', { 'web/site.yaml': site('v2') });
    const again = await me.keelson('fleet', 'apply', '--yes', ...file);

    expect(again).toMatchObject({ code: 0, stderr: expect.stringContaining(`Rollout ${id}`) });
    for (const name of NAMES) {
      expect(await siteOf(name)).toMatchObject({ cluster_name: name, version: 'v2' });
      expect(await read(name, 'configmap', 'extra')).toBeUndefined();
    }
    expect(await me.json('fleet', 'list')).toMatchObject([{ state: 'Released', clusterCount: 3 }]);
  });

  it('takes nothing from a cluster that drops out, until that is confirmed against its generation', async () => {
    const file = fleetFile('v2', { hasExtra: false });
    const { generation, plan } = await up('west', { env: 'test' });
    expect(plan.notes).toContainEqual(expect.stringContaining('no longer selects this cluster'));

    expect(succeeded(await me.keelson('fleet', 'apply', '--yes', ...file))).toContain(
      `--confirm west@${generation}`,
    );
    expect(
      (await me.keelson('fleet', 'apply', '--yes', ...file, '--confirm', `west@${generation - 1}`)).code,
    ).toBe(1);
    expect(plan.hasChanges).toBe(false);
    expect(await siteOf('west')).toMatchObject({ version: 'v2', label_env: 'prod' });

    expect(outline(await apply(...file, '--confirm', `west@${generation}`))).toEqual([['west drop']]);
    expect(await siteOf('west')).toBeUndefined();
    expect(await read('west', 'gitrepository', 'apps')).toBeUndefined();
    expect(await me.json('flux', 'west')).toEqual([]);
  });

  it('removes a configuration from the clusters that are named at the prompt, and forgets it with the last', async () => {
    const terminal = me.startOnTerminal('fleet', 'remove', 'apps');
    for (const [question, answer] of [
      ['Type "north"', ''],
      ['Type "south"', 'south'],
      ['Roll this out?', 'y'],
    ]) {
      await eventually(() => expect(terminal.seen.stdout).toContain(question));
      terminal.child.stdin.write(`${answer}\n`);
    }
    const [token] = /north@\d+$/.exec(succeeded(await terminal.done)) ?? [''];
    expect([await siteOf('north'), await siteOf('south')]).toEqual([expect.anything(), undefined]);

    expect(succeeded(await me.keelson('fleet', 'remove', 'apps', '--yes', '--confirm', token))).toBe(
      'apps is removed.',
    );
    expect(await siteOf('north')).toBeUndefined();
    expect(await me.json('fleet', 'list')).toEqual([]);
  });

  it("has shown and stored the repository's password nowhere", async () => {
    const places = await everythingWritten(me, []);

    expect(placesHolding(places, ['fleet_apps'])).toContain('table');
    expect(placesHolding(places, [git.password])).toEqual([]);
  });
});
