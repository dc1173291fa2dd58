import { z } from 'zod';
import { messageOf } from '../../shared/base/errors.ts';
import { pollUntilClear } from '../../shared/base/poll.ts';
import type { Outputs } from '../../shared/contract/cluster.ts';
import type { KubeClient } from '../../shared/kube/client.ts';

const PORT = 8080;
const TIMEOUT_MS = 180_000;

const answerSchema = z.object({ pod: z.string(), node: z.string() });

/** HAProxy plays both parts, since it is the one image that every cluster is already set up to pull. */
function objectsOf(role: string, image: string, nodeName: string, lines: string[]): Record<string, object> {
  const metadata = { name: role, labels: { role } };
  const timeouts = ['connect', 'client', 'server'].map((side) => `timeout ${side} 3s`);
  const config = ['global', 'maxconn 100', 'defaults', 'mode http', ...timeouts, ...lines, ''].join('\n');
  const container = {
    name: role,
    image,
    command: ['haproxy', '-db', '-f', '/config/haproxy.cfg'],
    env: [{ name: 'NODE', valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } }],
    volumeMounts: [{ name: 'config', mountPath: '/config' }],
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
  };
  const spec = {
    nodeName,
    tolerations: [{ operator: 'Exists' }],
    terminationGracePeriodSeconds: 0,
    securityContext: { runAsNonRoot: true, runAsUser: 99, seccompProfile: { type: 'RuntimeDefault' } },
    containers: [container],
    volumes: [{ name: 'config', configMap: { name: role } }],
  };
  return { configmaps: { metadata, data: { 'haproxy.cfg': config } }, pods: { metadata, spec } };
}

/** Has a pod on one node call a pod on another, through a Service and by its DNS name. Leaves nothing behind. */
export async function demonstrate(kube: KubeClient, outputs: Outputs): Promise<string> {
  const hosts = [...outputs.workerHosts, ...outputs.controlPlaneHosts];
  const [serverNode = '', clientNode = serverNode] = new Set(hosts.map((host) => host.nodeName));
  const image = outputs.runningSystemImages.haproxy ?? '';
  const namespace = `keelson-demo-${Date.now().toString(36)}`;
  const base = `/api/v1/namespaces/${namespace}`;
  const dnsName = `web.${namespace}.svc.${outputs.clusterDomain}`;
  const web = objectsOf('web', image, serverNode, [
    'frontend web',
    `bind :${PORT}`,
    `http-request return content-type application/json lf-string '{"pod": "%H", "node": "%[env(NODE)]"}'`,
  ]);
  const client = objectsOf('client', image, clientNode, [
    'resolvers cluster',
    'parse-resolv-conf',
    'listen relay',
    `bind :${PORT}`,
    `server web ${dnsName}:80 resolvers cluster resolve-prefer ipv4 init-addr none`,
  ]);
  const service = {
    metadata: { name: 'web' },
    spec: { selector: { role: 'web' }, ports: [{ port: 80, targetPort: PORT }] },
  };

  await kube.create('/api/v1/namespaces', { metadata: { name: namespace } });
  try {
    await kube.create(`${base}/serviceaccounts`, { metadata: { name: 'default' } });
    for (const [kind, object] of [{ services: service }, web, client].flatMap(Object.entries)) {
      await kube.create(`${base}/${kind}`, object);
    }
    let answer: z.infer<typeof answerSchema> | undefined;
    const problem = await pollUntilClear(TIMEOUT_MS, async () => {
      try {
        answer = await kube.get(`${base}/pods/client:${PORT}/proxy/`, answerSchema);
        return answer ? undefined : 'the client pod is gone';
      } catch (error) {
        return messageOf(error);
      }
    });
    if (!answer) throw new Error(`No pod answered through a Service: ${problem}`);
    return `A pod on ${clientNode} asked http://${dnsName}, and pod "${answer.pod}" on ${answer.node} answered.`;
  } finally {
    await kube.delete(base);
  }
}
