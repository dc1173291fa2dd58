// Extensions on a linked cluster, with a supplied helm-controller. Each test builds on the last.
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { everythingWritten, placesHolding } from '../../support/cluster/secret-search.ts';
import { configMap, describeLinked, read, statusBecomes, upRemoving } from '../../support/flux/cluster.ts';
import { succeeded } from '../../support/lab.ts';
import { HelmRepository } from '../../support/servers/helm-repository.ts';
import { suppliedProgram } from '../../support/upstream/supplied-programs.ts';

const PASSWORDS = ['protected-5be0a1c47d92', 'protected-90c3f7e1a6b4'];
const WAITS = { wait_for_reconciliation: true, reconciliation_wait_duration: '2m' };
const SITE = {
  'settings.yaml': configMap('site', '{{ .Release.Namespace }}', {
    version: '{{ .Chart.Version }}',
    size: '{{ add .Values.size 1 }}',
    password: '{{ .Values.db.password }}',
  }),
};

describeLinked(
  'extensions',
  (world) => {
    let charts: HelmRepository;
    const settings = async () => (await read(world.me, 'configmap', 'sites/site'))?.data;
    const site = () => world.me.spec.extensions.site;

    it('installs a pinned version, with its settings and protected settings', async () => {
      const { me, git } = world;
      charts = new HelmRepository(join(git.webRoot, 'charts'));
      for (const version of ['1.0.0', '1.1.0', '2.0.0']) await charts.publish('site', version, SITE);
      me.spec.extensions = {
        site: {
          chart: { repository: `${git.http}/charts` },
          version: '1.0.0',
          scope: { cluster: { release_namespace: 'sites' } },
          configuration_settings: { size: '2' },
          configuration_protected_settings: { 'db.password': PASSWORDS[0] },
          plan: { name: 'free', product: 'site', publisher: 'example' },
          ...WAITS,
        },
      };
      await me.up();
      expect(await settings()).toEqual({ version: '1.0.0', size: '3', password: PASSWORDS[0] });
      const status = await me.json('extensions', 'linked', 'site');
      expect(status).toMatchObject({
        complianceState: 'Compliant',
        currentVersion: '1.0.0',
        properties: { 'plan.name': 'free' },
      });
      expect(status.statuses.at(-1)).toMatchObject({
        code: 'InstallSucceeded',
        level: 'Information',
        time: expect.any(String),
      });
      await me.expectNoChanges();
    });

    it('upgrades when only a protected setting changes', async () => {
      site().configuration_protected_settings['db.password'] = PASSWORDS[1];
      await world.me.up();
      expect((await settings()).password).toBe(PASSWORDS[1]);
    });

    it('finds a version that is newer than the index that Flux has', async () => {
      await charts.publish('site', '1.2.0', SITE);
      site().version = '1.2.0';
      await world.me.up();
      expect((await settings()).version).toBe('1.2.0');
    });

    it('ends the wait at once for a version that does not exist', async () => {
      const { code, stderr } = await world.me.tryUp((spec) =>
        Object.assign(spec.extensions.site, { version: '9.9.9' }),
      );
      expect(stderr).toMatch(/Flux has given up: extensions\/site .*9\.9\.9/);
      expect(code).toBe(1);
      expect((await settings()).version).toBe('1.2.0');
    });

    it('follows minor releases, and no pre-release or major one', async () => {
      Object.assign(site(), { version: undefined, major_version: 1, sync_interval_in_seconds: 2 });
      await world.me.up();
      for (const version of ['1.4.0-rc.1', '1.3.0']) await charts.publish('site', version, SITE);
      await statusBecomes(world.me, 'extensions linked site', {
        complianceState: 'Compliant',
        currentVersion: '1.3.0',
      });
    });

    it('rolls a failed upgrade back, and reports it as an error', async () => {
      await charts.publish('site', '1.5.0', {
        ...SITE,
        'bad.yaml': configMap('BAD-{{ .Values.db.password }}', 'sites'),
      });
      const error = expect.objectContaining({
        level: 'Error',
        displayStatus: 'HelmRelease is Non-Compliant',
      });
      await statusBecomes(world.me, 'extensions linked site', {
        currentVersion: '1.3.0',
        statuses: expect.arrayContaining([error]),
      });
      Object.assign(site(), { version: '1.3.0', major_version: undefined });
    });

    it('keeps the release through unlink, and takes it back when the cluster is linked again', async () => {
      const { me } = world;
      const uid = async () => (await read(me, 'helmrelease', 'keelson-extensions/site')).metadata.uid;
      const before = await uid();
      succeeded(await me.keelson('unlink', 'linked', '--yes'));
      await me.up();
      expect(await uid()).toBe(before);
      expect(await me.json('extensions', 'linked')).toMatchObject([
        { complianceState: 'Compliant', currentVersion: '1.3.0' },
      ]);
    });

    it('lets a release with namespace scope create nothing outside its namespace', async () => {
      const { me } = world;
      await charts.publish('greedy', '1.0.0', { 'a.yaml': configMap('stray', 'sites') });
      me.spec.extensions.greedy = {
        chart: site().chart,
        version: '1.0.0',
        scope: { namespace: { target_namespace: 'team' } },
      };
      await me.up();
      await statusBecomes(me, 'extensions linked greedy', {
        complianceState: 'Non-Compliant',
        message: expect.stringContaining('forbidden'),
      });
      expect(await read(me, 'configmap', 'sites/stray')).toBeUndefined();
    });

    it('uninstalls once that is confirmed, even while suspended, and keeps the namespace', async () => {
      const { me } = world;
      site().suspend = true;
      await me.up();
      expect(await me.json('extensions', 'linked', 'site')).toMatchObject({ complianceState: 'Suspended' });
      me.spec.extensions = undefined;
      expect((await me.tryUp()).stderr).toMatch(
        /removes extensions\/site, extensions\/greedy, .*not confirmed/,
      );
      await upRemoving(me, 'extensions/site', 'extensions/greedy');
      expect(await settings()).toBeUndefined();
      expect(
        await me.kubectl(
          'get',
          'helmreleases,helmcharts,helmrepositories,secrets',
          '-A',
          '-l',
          'keelson.dev/flux-name',
          '-o',
          'name',
        ),
      ).toBe('');
      expect(await read(me, 'namespace', 'sites')).toBeDefined();
    });

    it('has written and shown no protected setting', async () => {
      expect(placesHolding(await everythingWritten(world.me, []), PASSWORDS)).toEqual([]);
    });
  },
  suppliedProgram('helm-controller').skipReason,
);
