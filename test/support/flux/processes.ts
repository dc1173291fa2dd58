// Does a kubelet's work for Flux's pods, on an API server that has no node: each runs as a process on loopback,
// with its own arguments and service account.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { KubeClient } from '../../../shared/kube/client.ts';
import { writeFiles } from '../files.ts';
import type { ApiServer } from '../servers/api-server.ts';
import { curlIn, type Daemon, freePorts, LOOPBACK, startDaemon } from '../servers/daemon.ts';
import { fluxPrograms } from './programs.ts';

const NAMESPACE = 'flux-system';
const PODS = `/api/v1/namespaces/${NAMESPACE}/pods`;
const READY = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };

const podSchema = z.object({
  metadata: z.object({ name: z.string(), labels: z.object({ app: z.string() }) }),
  spec: z.object({
    serviceAccountName: z.string(),
    containers: z.tuple([z.object({ args: z.array(z.string()) })]),
  }),
});
type Pod = z.infer<typeof podSchema>;

export function connectionTo({ server, ca, admin }: ApiServer) {
  return {
    host: server,
    cluster_ca_certificate: ca,
    client_certificate: admin.certificate,
    client_key: admin.key,
  };
}

async function runPod(
  api: ApiServer,
  { metadata, spec }: Pod,
  program: string,
  directory: string,
): Promise<Daemon> {
  const [healthPort, storagePort] = await freePorts(2);
  const storage = `${LOOPBACK.address}:${storagePort}`;
  const token = await api.kubectl('create', 'token', '--namespace', NAMESPACE, spec.serviceAccountName);
  await writeFiles(directory, {
    'data/.keep': '',
    kubeconfig: {
      clusters: [
        { name: 'test', cluster: { server: api.server, 'certificate-authority-data': btoa(api.ca) } },
      ],
      users: [{ name: 'pod', user: { token } }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'pod' } }],
      'current-context': 'test',
    },
  });
  // The last of a repeated flag wins.
  const flags = [
    ...spec.containers[0].args,
    '--enable-leader-election=false',
    '--metrics-addr=0',
    `--health-addr=${LOOPBACK.address}:${healthPort}`,
    ...(metadata.labels.app === 'source-controller'
      ? [`--storage-path=${directory}/data`, `--storage-addr=${storage}`, `--storage-adv-addr=${storage}`]
      : []),
  ];
  return startDaemon(LOOPBACK, [program, ...flags], {
    probe: () => curlIn(LOOPBACK, `http://${LOOPBACK.address}:${healthPort}/readyz`),
    env: {
      KUBECONFIG: `${directory}/kubeconfig`,
      RUNTIME_NAMESPACE: NAMESPACE,
      HOME: directory,
      TMPDIR: directory,
    },
  });
}

/** A pod whose program is not at hand never becomes ready. */
export async function runFluxPods(api: ApiServer): Promise<Daemon> {
  const programs: Record<string, string | undefined> = await fluxPrograms();
  const kube = await KubeClient.direct(connectionTo(api));
  const directory = await mkdtemp(join(tmpdir(), 'keelson-flux-'));
  const running = new Map<string, Daemon>();
  let isStopped = false;

  async function follow(): Promise<void> {
    const pods = await kube.list(PODS, podSchema);
    for (const [name, daemon] of running) {
      if (pods.some(({ metadata }) => metadata.name === name)) continue;
      await daemon.stop();
      running.delete(name);
    }
    for (const pod of pods.filter(({ metadata }) => !running.has(metadata.name))) {
      const { name, labels } = pod.metadata;
      const program = programs[labels.app];
      if (!program) continue;
      running.set(name, await runPod(api, pod, program, join(directory, name)));
      await kube.patch(`${PODS}/${name}/status`, { status: READY });
    }
  }

  const loop = (async () => {
    while (!isStopped) {
      await follow().catch((error: Error) => console.error(error.message));
      await sleep(300);
    }
  })();
  return {
    log: () => [...running.values()].map((daemon) => daemon.log().slice(-1500)).join('\n'),
    async stop() {
      isStopped = true;
      await loop;
      await Promise.all([...running.values()].map((daemon) => daemon.stop()));
      await rm(directory, { recursive: true, force: true });
    },
  };
}
