import { expect, it } from 'vitest';
import { goUnavailableReason } from '../../infra/lab/go-build.ts';
import { confirming } from '../support/cluster/operations.ts';
import { pod } from '../support/cluster/workloads.ts';
import { describeInLab, eventually, on, succeeded } from '../support/lab.ts';
import { upstreamSkipReason } from '../support/upstream/manifests.ts';
import { publishLocalPath, publishMetricsServer, publishTraefik } from './addon-programs.ts';

const VOLUMES = '/opt/local-path-provisioner';
const RESTRICTED = {
  runAsNonRoot: true,
  runAsUser: 1000,
  allowPrivilegeEscalation: false,
  capabilities: { drop: ['ALL'] },
  seccompProfile: { type: 'RuntimeDefault' },
};

const object = (apiVersion, kind, name, spec) => ({ apiVersion, kind, metadata: { name }, spec });
const claim = (name) =>
  object('v1', 'PersistentVolumeClaim', name, {
    accessModes: ['ReadWriteOnce'],
    resources: { requests: { storage: '1Mi' } },
  });

describeInLab('the add-ons that Keelson offers', { controlPlanes: 1, workers: 1 }, (world) => {
  const curl = (scheme, port, path) =>
    on(
      'c1',
      `curl -ksS -m 5 -w ' %{http_code}' --resolve web.example:${port}:${world.addressOf('w1')} ${scheme}://web.example:${port}${path}`,
    );
  const expectAnswers = (http, https) =>
    eventually(async () => {
      expect(await curl('http', http, '/app/')).toBe('hello 200');
      expect(await curl('https', https, '/app/')).toBe('hello 200');
    });

  /** Runs a pod on the claim to its end, deletes it, and returns what it printed. */
  async function withVolume(claimName, script) {
    const { me, lab } = world;
    await me.apply(
      pod('user', undefined, lab.images.busybox, script, {
        restartPolicy: 'Never',
        tolerations: [],
        securityContext: { fsGroup: 2000 },
        volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }],
        container: { securityContext: RESTRICTED, volumeMounts: [{ name: 'data', mountPath: '/data' }] },
      }),
    );
    await eventually(async () => expect(await me.kubectl('get', 'pod/user')).toContain('Completed'));
    const output = await me.kubectl('logs', 'user');
    await me.kubectl('delete', 'pod/user');
    return output;
  }

  it('serves an Ingress with Traefik, in a cluster whose pods are restricted', async () => {
    const { me, lab } = world;
    me.spec.services['kube-api'] = {
      ...me.spec.services['kube-api'],
      pod_security_configuration: 'restricted',
    };
    me.spec.system_images.traefik = await publishTraefik();
    me.spec.ingress = {
      provider: 'traefik',
      extra_args: { accessLog: true, 'enable-ssl-passthrough': true },
    };
    await me.up();

    const serve =
      'mkdir /tmp/app && printf hello >/tmp/app/index.html && cp -r /tmp/app /tmp/apple && exec httpd -f -p 8080 -h /tmp';
    const backend = { service: { name: 'web', port: { number: 80 } } };
    await eventually(() => me.kubectl('get', 'serviceaccount', 'default'));
    await me.apply(
      pod('web', 'c1', lab.images.busybox, serve, { container: { securityContext: RESTRICTED } }),
      object('v1', 'Service', 'web', { selector: { app: 'web' }, ports: [{ port: 80, targetPort: 8080 }] }),
      object('networking.k8s.io/v1', 'Ingress', 'web', {
        rules: [{ host: 'web.example', http: { paths: [{ path: '/app', pathType: 'Prefix', backend }] } }],
      }),
    );
    await expectAnswers(80, 443);
    expect(await curl('http', 80, '/apple/')).toMatch(/404$/);
    expect(await me.kubectl('get', 'ingress/web', '-o=jsonpath={.spec.ingressClassName}')).toBe('traefik');
    const log = await me.kubectl('logs', '-n', 'traefik', 'daemonset/traefik');
    expect(log).toContain('GET /app/');
    expect(log).not.toContain('forbidden');
    expect((await me.json('outputs', 'lab')).runningSystemImages.traefik).toBe(me.spec.system_images.traefik);
    await me.expectNoChanges();
  });

  it("serves it on the host's network, and then through a NodePort", async () => {
    const { me } = world;
    me.spec.ingress = { provider: 'traefik', network_mode: 'hostNetwork', http_port: 81 };
    await me.up();
    await expectAnswers(81, 443);

    me.spec.ingress = { provider: 'traefik', network_mode: 'none' };
    await me.up();
    const ports = await me.kubectl('get', '-n', 'traefik', 'service/traefik', '-o=jsonpath={..nodePort}');
    await expectAnswers(...ports.split(' '));
  });

  it('keeps the data of a local-path claim across pods, and deletes it with the claim', async ({ skip }) => {
    skip(Boolean(goUnavailableReason()), goUnavailableReason());
    const { me, lab } = world;
    me.spec.system_images.local_path = await publishLocalPath(lab);
    me.spec.system_images.local_path_helper = lab.images.busybox;
    me.spec.storage = { provider: 'local-path' };
    await me.up();

    await me.apply(claim('kept'), claim('scratch'));
    await withVolume('kept', 'echo precious >/data/file');
    expect(await withVolume('kept', 'cat /data/file; stat -c %g /data/file')).toBe('precious\n2000');
    expect(await on('w1', `stat -c %a ${VOLUMES}`)).toBe('700');

    await withVolume('scratch', 'touch /data/file');
    expect(await on('w1', `ls ${VOLUMES}`)).toContain('scratch');
    await me.kubectl('delete', 'pvc/scratch');
    await eventually(async () => expect(await on('w1', `ls ${VOLUMES}`)).toMatch(/^\S+_kept$/));
    await me.expectNoChanges();
  });

  it('runs metrics-server', async ({ skip }) => {
    const reason = goUnavailableReason() ?? upstreamSkipReason();
    skip(Boolean(reason), reason);
    const { me, lab } = world;
    me.spec.system_images.metrics_server = await publishMetricsServer(lab);
    me.spec.monitoring = { provider: 'metrics-server' };
    await me.up();
    await eventually(async () => expect(await me.kubectl('top', 'nodes')).toMatch(/c1 +\d+m[\s\S]*w1 +\d+m/));
    expect((await me.json('status', 'lab')).parts).toContainEqual(
      expect.objectContaining({ type: 'Addons', status: 'True' }),
    );
  });

  it("drains the node of CoreDNS's only pod", async () => {
    const { me } = world;
    const budget = ['get', '-n', 'kube-system', 'pdb/keelson-coredns', '-o=jsonpath={.status.expectedPods}'];
    expect(await me.kubectl(...budget)).toBe('1');
    await me.kubectl('drain', 'w1', '--pod-selector=k8s-app=kube-dns', '--timeout=120s');
    await me.kubectl('uncordon', 'w1');
  });

  it("keeps a volume's data when the class goes, and when the cluster does", async ({ skip }) => {
    skip(Boolean(goUnavailableReason()), goUnavailableReason());
    const { me, lab } = world;
    delete me.spec.storage;
    expect((await me.keelson('plan', ...me.file())).stdout).toContain('keep their data');
    await me.up(...(await confirming(me, 'namespace/local-path-storage')));
    expect(await me.kubectl('get', 'storageclasses', '-o=name')).toBe('');
    expect(await withVolume('kept', 'cat /data/file')).toBe('precious');

    await me.apply(
      pod('holder', 'w1', lab.images.busybox, 'exec sleep 9999', {
        volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'kept' } }],
        container: { securityContext: RESTRICTED, volumeMounts: [{ name: 'data', mountPath: '/data' }] },
      }),
    );
    await eventually(() => me.kubectl('exec', 'holder', '--', 'test', '-f', '/data/file'));
    succeeded(await me.keelson('destroy', 'lab', '--yes'));
    expect(await on('w1', `cat ${VOLUMES}/*/file`)).toBe('precious');
  });
});
