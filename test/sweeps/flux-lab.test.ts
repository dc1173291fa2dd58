// From a bare host to applications from each kind of source, with Flux's controllers as pods.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFailed } from 'vitest';
import { restore } from '../support/cluster/operations.ts';
import { everythingWritten, placesHolding } from '../support/cluster/secret-search.ts';
import { archiveOf } from '../support/files.ts';
import { configMap, namespace, read, statusBecomes } from '../support/flux/cluster.ts';
import { FLUX_VERSION, fluxSkipReason, publishFlux } from '../support/flux/programs.ts';
import { describeInLab, eventually, succeeded } from '../support/lab.ts';
import { LAB_NETWORK } from '../support/servers/daemon.ts';
import { type GitServer, startGitServer } from '../support/servers/git-server.ts';
import { chartArchive, HelmRepository } from '../support/servers/helm-repository.ts';
import { type S3Server, startS3Server } from '../support/servers/s3-server.ts';
import { publishArtifact } from '../support/upstream/images.ts';
import { suppliedProgram } from '../support/upstream/supplied-programs.ts';

const reason = fluxSkipReason();
const helmReason = suppliedProgram('helm-controller').skipReason;
const DOMAIN = 'edge.internal';

function webServer(name: string, where: string, image: string, page: string): object {
  const serve = `mkdir /www && echo ${page} >/www/index.html && exec httpd -f -p 8080 -h /www`;
  const container = {
    name,
    image,
    command: ['sh', '-c', serve],
    readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1 },
  };
  const labels = { app: name };
  const template = {
    metadata: { labels },
    spec: { terminationGracePeriodSeconds: 0, containers: [container] },
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, namespace: where },
    spec: { selector: { matchLabels: labels }, template },
  };
}

describe.skipIf(reason)(reason ? `Flux (skipped: ${reason})` : 'Flux', () => {
  describeInLab('on a cluster that Keelson builds', { controlPlanes: 1, workers: 0 }, (world) => {
    let git: GitServer;
    let s3: S3Server;
    beforeAll(async () => {
      [git, s3] = await Promise.all([
        startGitServer(LAB_NETWORK),
        startS3Server(LAB_NETWORK),
        publishFlux(world.lab),
      ]);
    });
    beforeEach(() =>
      onTestFailed(async () => {
        await world.me.fetchKubeconfig();
        for (const kinds of [
          'pods',
          'events',
          'gitrepositories,buckets,ocirepositories,helmcharts,kustomizations',
        ])
          console.error((await world.me.tryKubectl('get', kinds, '-A')).stdout);
      }),
    );
    afterAll(() => Promise.all([git?.stop(), s3?.stop()]));

    const pageOf = (name: string, where: string) =>
      world.me.kubectl(
        'exec',
        '-n',
        where,
        `deployment/${name}`,
        '--',
        'wget',
        '-qO-',
        'http://127.0.0.1:8080',
      );
    const exists = async (name: string) => (await read(world.me, 'configmap', name)) !== undefined;

    it('goes from a bare host to running applications in one run', async () => {
      const { me, lab } = world;
      const commit = await git.commit('apps', {
        'infra/namespace.yaml': namespace('web'),
        // biome-ignore lint/suspicious/noTemplateCurlyInString: Flux substitutes it.
        'web/server.yaml': webServer('web', 'web', lab.images.busybox, 'hello ${region}'),
        'web/old.yaml': configMap('old', 'web'),
      });
      await s3.createBucket('manifests');
      await s3.put('manifests', 'a.yaml', JSON.stringify(configMap('from-s3', 'default')));
      await publishArtifact(
        'manifests:1.2.0',
        {
          mediaType: 'application/vnd.cncf.flux.content.v1.tar+gzip',
          content: await archiveOf({ 'a.yaml': configMap('from-oci', 'default') }),
        },
        { mediaType: 'application/vnd.cncf.flux.config.v1+json', content: {} },
      );

      const common = {
        namespace: 'platform',
        wait_for_reconciliation: true,
        reconciliation_wait_duration: 'PT3M',
      };
      const { registry, user, password, caPath } = lab.secure;
      me.spec.services.kubelet = { ...me.spec.services.kubelet, cluster_domain: DOMAIN };
      me.spec.flux_system = { version: FLUX_VERSION, registry: lab.registry };
      me.spec.trusted_ca = git.ca;
      me.spec.flux = {
        apps: {
          ...common,
          git_repository: {
            url: git.urlOf('apps', 'https'),
            https_user: git.user,
            https_key: git.password,
            sync_interval_in_seconds: 2,
          },
          kustomizations: {
            web: {
              path: 'web',
              depends_on: ['infra'],
              prune: true,
              post_build: { substitute: { region: 'north' } },
            },
            infra: { path: 'infra' },
          },
        },
        bucket: {
          ...common,
          bucket: {
            url: s3.url,
            bucket_name: 'manifests',
            access_key: s3.accessKey,
            secret_key: s3.secretKey,
          },
        },
        image: {
          ...common,
          oci_repository: {
            url: `oci://${registry}/manifests`,
            repository_ref: { semver: '1.x' },
            username: user,
            password,
            tls_config: { ca_certificate: readFileSync(caPath, 'utf8') },
          },
        },
      };
      await me.up();

      expect(await pageOf('web', 'web')).toBe('hello north');
      expect([await exists('from-s3'), await exists('from-oci')]).toEqual([true, true]);
      const { parts } = await me.json('status', 'lab');
      expect(parts).toContainEqual(
        expect.objectContaining({ type: 'Flux', status: 'True', message: '3 of 3 compliant.' }),
      );
      expect(await me.json('flux', 'lab', 'apps')).toMatchObject({
        complianceState: 'Compliant',
        sourceSyncedCommitId: `master@sha1:${commit}`,
      });
      expect((await read(me, 'gitrepository', 'platform/apps')).status.artifact.url).toContain(
        `.svc.${DOMAIN}.`,
      );
      await me.expectNoChanges();
    });

    it('follows a new commit, and prunes what it drops', async () => {
      const { lab } = world;
      expect(await exists('web/old')).toBe(true);
      await git.commit('apps', {
        'web/server.yaml': webServer('web', 'web', lab.images.busybox, 'again'),
        'web/old.yaml': null,
      });
      await eventually(async () => expect(await pageOf('web', 'web')).toBe('again'));
      await eventually(async () => expect(await exists('web/old')).toBe(false));
    });

    it('shows a broken commit as Non-Compliant, with the reason, while the application runs on', async () => {
      const { me } = world;
      await git.commit('apps', { 'web/broken.yaml': 'kind: [' });
      await statusBecomes(me, 'flux lab apps', {
        complianceState: 'Non-Compliant',
        message: expect.stringContaining('broken.yaml'),
      });
      expect(succeeded(await me.keelson('status', 'lab'))).toMatch(/Non-Compliant[\s\S]*broken\.yaml/);
      expect(await pageOf('web', 'web')).toBe('again');
      await git.commit('apps', { 'web/broken.yaml': null });
    });

    it.skipIf(helmReason)(
      `installs extensions from a Helm repository and a registry${helmReason ? ` (skipped: ${helmReason})` : ''}`,
      async () => {
        const { me, lab } = world;
        const templates = {
          'server.yaml': webServer(
            '{{ .Release.Name }}',
            '{{ .Release.Namespace }}',
            lab.images.busybox,
            '{{ .Values.page }}',
          ),
        };
        await new HelmRepository(join(lab.mirrorDirectory, 'charts')).publish('site', '1.0.0', templates);
        await publishArtifact(
          'charts/site:2.1.0',
          {
            mediaType: 'application/vnd.cncf.helm.chart.content.v1.tar+gzip',
            content: await chartArchive('site', '2.1.0', templates),
          },
          {
            mediaType: 'application/vnd.cncf.helm.config.v1+json',
            content: { apiVersion: 'v2', name: 'site', version: '2.1.0' },
          },
        );
        const extension = (chart: object, page: string) => ({
          chart: { name: 'site', ...chart },
          configuration_settings: { page },
          wait_for_reconciliation: true,
          reconciliation_wait_duration: '3m',
        });
        me.spec.extensions = {
          one: { ...extension({ repository: `${lab.mirror}/charts` }, 'first'), version: '1.0.0' },
          two: {
            ...extension({ repository: `oci://${lab.registry}/charts`, insecure: true }, 'second'),
            major_version: 2,
          },
        };
        await me.up();
        expect([await pageOf('one', 'one'), await pageOf('two', 'two')]).toEqual(['first', 'second']);
        expect((await me.json('extensions', 'lab')).map(({ currentVersion }) => currentVersion)).toEqual([
          '1.0.0',
          '2.1.0',
        ]);
      },
    );

    it('applies nothing after a restore, through repairs and up, until it is resumed', async () => {
      const { me, lab } = world;
      succeeded(await me.keelson('snapshot', 'save', 'lab', '--snapshot', 'good'));
      await restore(me, 'good');
      await git.commit('apps', { 'web/server.yaml': webServer('web', 'web', lab.images.busybox, 'resumed') });
      await me.json('reconcile', 'lab');
      await me.up();
      expect(await me.json('flux', 'lab', 'apps')).toMatchObject({ complianceState: 'Suspended' });
      expect(await pageOf('web', 'web')).toBe('again');
      succeeded(await me.keelson('resume', 'lab'));
      await eventually(async () => expect(await pageOf('web', 'web')).toBe('resumed'));
    });

    it("has written and shown no source's credential", async () => {
      const secrets = [git.password, s3.secretKey, world.lab.secure.password];
      expect(placesHolding(await everythingWritten(world.me, ['c1']), secrets)).toEqual([]);
    });
  });
});
