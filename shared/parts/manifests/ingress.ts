// Makes of upstream's ingress-nginx what RKE ran: a controller on every worker, on the hosts' ports.
import { z } from 'zod';
import type { KubeObject } from '../../base/kube-object.ts';
import type { Spec } from '../../spec/schema.ts';
import { addUserSettings, classAnnotations, type Ingress, runOnWorkers } from './ingress-pod.ts';
import { containerOf, dataOf, find, place, setFlags, setImages, tolerate, workloadOf } from './workloads.ts';

const NAMESPACE = 'ingress-nginx';
const CONTROLLER = 'ingress-nginx-controller';
const BACKEND = 'default-http-backend';

function defaultBackend(ingress: Ingress): KubeObject[] {
  const labels = { app: BACKEND };
  const metadata = { name: BACKEND, namespace: NAMESPACE, labels };
  const container = {
    name: BACKEND,
    image: 'registry.k8s.io/defaultbackend-amd64:1.5',
    ports: [{ containerPort: 8080 }],
    readinessProbe: { httpGet: { path: '/healthz', port: 8080 } },
    resources: { requests: { cpu: '10m', memory: '20Mi' } },
    securityContext: { runAsNonRoot: true, runAsUser: 65_534, allowPrivilegeEscalation: false },
  };
  const deployment = {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata,
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [container] } },
    },
  };
  place(deployment, { tolerations: ingress.tolerations }, ingress.default_http_backend_priority_class_name);
  const spec = { selector: labels, ports: [{ port: 80, targetPort: 8080 }] };
  return [{ apiVersion: 'v1', kind: 'Service', metadata, spec }, deployment];
}

function fitController(controller: KubeObject, ingress: Ingress): void {
  const { network_mode: mode = 'hostPort', http_port: http = 80, https_port: https = 443 } = ingress;
  const { strategy, ...rest } = workloadOf(controller);
  Object.assign(controller, { kind: 'DaemonSet', spec: { ...rest, updateStrategy: strategy } });

  const workload = workloadOf(controller);
  const pod = workload.template.spec;
  const container = containerOf(workload, 'controller');
  const isOnHost = mode === 'hostNetwork';
  runOnWorkers(pod, ingress);
  const portField = isOnHost ? 'containerPort' : 'hostPort';
  for (const port of mode === 'none' ? [] : (container.ports ?? [])) {
    if (port.name === 'http') port[portField] = http;
    if (port.name === 'https') port[portField] = https;
  }
  setFlags(container, {
    'watch-ingress-without-class': 'true',
    ...(isOnHost && { 'http-port': http, 'https-port': https }),
    ...(ingress.default_backend && { 'default-backend-service': `${NAMESPACE}/${BACKEND}` }),
    ...ingress.extra_args,
  });
  addUserSettings(controller, 'controller', ingress, ingress.nginx_ingress_controller_priority_class_name);
}

export function patchIngress(upstream: KubeObject[], spec: Spec): KubeObject[] {
  const { ingress = {} } = spec;
  const objects = [...upstream, ...(ingress.default_backend ? defaultBackend(ingress) : [])];
  Object.assign(dataOf(find(objects, 'ConfigMap', CONTROLLER)), ingress.options);
  fitController(find(objects, 'Deployment', CONTROLLER), ingress);
  for (const job of objects.filter(({ kind }) => kind === 'Job')) tolerate(job, [{ operator: 'Exists' }]);

  const service = find(objects, 'Service', CONTROLLER);
  if (ingress.network_mode !== 'none')
    service.spec = { ...z.looseObject({}).parse(service.spec), type: 'ClusterIP' };
  find(objects, 'IngressClass', 'nginx').metadata.annotations = classAnnotations(ingress);
  setImages(objects, spec, {
    'ingress-nginx/controller': 'ingress',
    'ingress-nginx/kube-webhook-certgen': 'ingress_webhook',
    'defaultbackend-amd64': 'ingress_backend',
  });
  // One of them writes the CA into the webhook's configuration, which has to be there first.
  return objects.toSorted((a, b) => Number(a.kind === 'Job') - Number(b.kind === 'Job'));
}
