// Hosts that can download nothing.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { stopEngine } from '../../infra/embedded/launcher.ts';
import { stopMember } from '../../infra/lab/cgroups.ts';
import { publishKubernetes } from '../../infra/lab/index.ts';
import { sha256 } from '../../shared/base/digest.ts';
import { restore } from '../support/cluster/operations.ts';
import { deployWeb, expectWebAnswers } from '../support/cluster/workloads.ts';
import { hasProgram } from '../support/fixtures.ts';
import { describeInLab, eventually, on, succeeded } from '../support/lab.ts';

const [FROM, TO] = ['1.33.4', '1.34.3'];
const SOCKET = '/run/keelson/containerd/containerd.sock';
const CTR = `$(ls /opt/keelson/containerd-*/bin/ctr | head -n 1) -a ${SOCKET} -n k8s.io`;
const skipReason = hasProgram('skopeo') ? '' : ' (skipped: skopeo is not installed)';

/** The fields of a protobuf message, by number. */
function fieldsOf(bytes) {
  const fields = {};
  let at = 0;
  const varint = () => (bytes[at] < 128 ? bytes[at++] : bytes[at++] - 128 + 128 * varint());
  while (at < bytes.length) {
    const [tag, value] = [varint(), varint()];
    const isLong = (tag & 7) === 2;
    fields[tag >> 3] = [...(fields[tag >> 3] ?? []), isLong ? bytes.subarray(at, at + value) : value];
    if (isLong) at += value;
  }
  return fields;
}

/** As the kubelet is told, which collects no image that is pinned. */
async function pinnedOn(host) {
  const call = `curl -sS --http2-prior-knowledge --unix-socket ${SOCKET} -H 'content-type: application/grpc' --data-binary @- http://cri/runtime.v1.ImageService/ListImages`;
  const images = fieldsOf(
    Buffer.from(await on(host, `head -c 5 /dev/zero | ${call} | base64`), 'base64').subarray(5),
  )[1].map(fieldsOf);
  return images
    .filter((image) => image[8]?.[0] === 1)
    .flatMap((image) => [...(image[2] ?? []), ...(image[3] ?? [])].map(String));
}

describe.skipIf(skipReason)(`bundles${skipReason}`, () => {
  describeInLab(
    'with the mirror and the registry stopped',
    { controlPlanes: 1, workers: 2, kubernetesVersion: FROM },
    (world) => {
      const pathOf = (version) => join(world.me.directory, `${version}.bundle`);
      const refused = (words) => ({ code: 1, stderr: expect.stringMatching(words) });
      let byDigest;
      let spare;

      it('packs two versions, verifies one, and pushes it to a mirror and a registry', async () => {
        const { me, lab } = world;
        me.spec = { ...world.labSpec(), upgrade_strategy: { drain: false } };
        spare = me.spec.nodes.pop();
        await publishKubernetes(TO);
        const inspect = (image, ...flags) =>
          me
            .inLab(['skopeo', 'inspect', '--tls-verify=false', ...flags, `docker://${image}`])
            .done.then(succeeded);
        byDigest = `${lab.images.busybox.replace(/:[^:]+$/, '')}@${JSON.parse(await inspect(lab.images.busybox, '--no-tags')).Digest}`;
        const create = (version, ...flags) =>
          me.json(
            'bundle',
            'create',
            ...me.file((spec) => Object.assign(spec, { kubernetes_version: version })),
            '--from',
            lab.mirror,
            '-o',
            pathOf(version),
            '--image',
            lab.images.busybox,
            ...flags,
          );
        const { id, files } = await create(FROM, '--image', byDigest);
        await create(TO);

        expect((await me.keelson('bundle', 'verify', pathOf(FROM), '--id', id)).stderr).toContain('is whole');
        expect(await me.keelson('bundle', 'verify', pathOf(TO), '--id', id)).toMatchObject(
          refused('is another bundle'),
        );
        const mirror = join(me.directory, 'mirror');
        const { images } = await me.json(
          'bundle',
          'push',
          pathOf(FROM),
          '--mirror',
          mirror,
          '--registry',
          `http://${lab.registry}/copy`,
        );
        for (const { url, sha256: digest } of files)
          expect(sha256(readFileSync(url.replace('https:/', mirror)))).toBe(digest);
        const pause = images.find((image) => image.includes('pause'));
        expect(pause).toContain('/copy/');
        expect(await inspect(pause, '--config')).toContain('"/pause"');

        await Promise.all(['mirror', 'registry', 'secure-registry'].map(stopMember));
        expect((await me.inLab(['curl', '--noproxy', '*', lab.mirror]).done).code).toBe(7);
      });

      it('builds a cluster with DNS and an agent, and resumes a file after the engine was killed', async () => {
        const { me, lab } = world;
        const first = me.start('up', '--yes', ...me.file(), '--bundle', pathOf(FROM));
        await on(
          'c1',
          "until [[ -n $(find /var/lib/keelson/inbox -name '*.part' -size +8M 2>/dev/null) ]]; do sleep 0.01; done",
        );
        await stopEngine(me.home, { force: true });
        first.child.kill();
        await first.done;
        const partial = await on(
          'c1',
          'cd /var/lib/keelson/inbox && ls *.part && ln *.part ../witness && stat -c %s ../witness',
        );
        await me.up('--bundle', pathOf(FROM));

        // It went on in the same file.
        expect(await on('c1', 'sha256sum </var/lib/keelson/witness')).toContain(partial.slice(0, 64));
        await deployWeb(me, lab.images.busybox, 'w1', 'c1');
        await expectWebAnswers(me);
        await me.kubectl('run', 'by-digest', `--image=${byDigest}`, '--', 'sleep', '1d');
        await me.kubectl('wait', '--for=condition=Ready', 'pod/by-digest', '--timeout=18s');
        await eventually(async () => expect((await me.json('status', 'lab')).agent.state).toBe('Connected'));
        expect(await pinnedOn('w1')).toEqual(
          expect.arrayContaining([lab.images.coredns, lab.images.node, lab.images.haproxy]),
        );
        expect(await on('w1', 'ls /var/lib/keelson/inbox')).toBe('');
        await me.expectNoChanges();
      });

      it('repairs a deleted program and a deleted image', async () => {
        const { me, lab } = world;
        await on(
          'w1',
          `rm /opt/keelson/kube-proxy-*/bin/kube-proxy; ${CTR} images rm --sync ${lab.images.node}`,
        );

        const { plan } = await me.json('reconcile', 'lab');

        expect(plan.hosts).toMatchObject([
          { name: 'w1', changes: [{ details: [`kube-proxy ${FROM}`] }, { details: [lab.images.node] }] },
        ]);
        expect(await on('w1', '/opt/keelson/kube-proxy-*/bin/kube-proxy --version')).toContain(FROM);
        expect(await pinnedOn('w1')).toContain(lab.images.node);
        await me.expectNoChanges();
      });

      it('upgrades only from a bundle of the new version, and lets go of an image that this lacks', async () => {
        const { me } = world;
        succeeded(await me.keelson('snapshot', 'save', 'lab', '--snapshot', 'earlier'));
        me.spec.kubernetes_version = TO;
        expect(await me.tryUp()).toMatchObject(refused(/The bundle \w+, of Kubernetes v1.33.4, lacks/));

        await me.up('--bundle', pathOf(TO));

        expect(await me.kubectl('get', 'nodes', '-o=jsonpath={..kubeletVersion}')).toBe(`v${TO} v${TO}`);
        await expectWebAnswers(me);
        expect(await on('w1', `${CTR} images list -q labels.keelson==bundle`)).not.toContain(byDigest);
      });

      it('restores the earlier version, and adds a node, from what the home has kept', async () => {
        const { me } = world;
        me.spec.kubernetes_version = FROM;
        await restore(me, 'earlier', ...me.file());
        succeeded(await me.keelson('resume', 'lab'));
        me.spec.nodes.push(spare);
        await me.up();

        expect(await me.kubectl('get', 'nodes', '-o=jsonpath={..kubeletVersion}')).toBe(
          Array(3).fill(`v${FROM}`).join(' '),
        );
        expect(await me.readyNodes()).toEqual(['c1', 'w1', 'w2']);
      });

      it('unpins every image once the cluster does without', async () => {
        await world.me.up('--no-bundle');

        expect(await on('w2', `${CTR} images list -q labels.keelson==bundle`)).toBe('');
        await world.me.expectNoChanges();
      });
    },
  );
});
