import { sha256 } from '../../base/digest.ts';
import { call } from '../../base/shell.ts';
import { yaml } from '../../base/yaml.ts';
import { hasIntermediate, trustBundle } from '../../pki/cluster-keys.ts';
import { API_PORT, BALANCER_PORT, BALANCER_STATUS_PORT } from '../../spec/ports.ts';
import { type Component, curl, Folder, type RenderInput, staticPodPath } from './component.ts';

const DIRECTORY = '/etc/keelson/haproxy';
const HAPROXY_USER = 99;

/** Traffic passes through as TCP. Only the health checks speak TLS, with a certificate that has no rights. */
function configuration(
  addresses: string[],
  revision: string,
  ca: string | undefined,
  identity: string,
): string {
  const verification = ca ? `required ca-file ${ca}` : 'none';
  const check = `check check-ssl verify ${verification} crt ${identity} inter 2s fall 2 rise 1`;
  return [
    'global',
    '  maxconn 2000',
    '  nbthread 1',
    'defaults',
    '  mode tcp',
    '  retries 3',
    '  option redispatch 1',
    '  timeout connect 2s',
    '  timeout check 3s',
    '  timeout client 4h',
    '  timeout server 4h',
    'listen api',
    `  bind 127.0.0.1:${BALANCER_PORT}`,
    '  balance leastconn',
    '  option httpchk GET /readyz',
    // A connection to a machine that lost power would otherwise hang until the client gave up on it.
    `  default-server ${check} on-marked-down shutdown-sessions`,
    ...addresses.map((address) => `  server ${address} ${address}:${API_PORT}`),
    'frontend status',
    '  mode http',
    `  bind 127.0.0.1:${BALANCER_STATUS_PORT}`,
    `  monitor-uri /${revision}`,
    '  monitor fail if { nbsrv(api) eq 0 }',
    '',
  ].join('\n');
}

function pod({ release, facts }: RenderInput, revision: string, configPath: string): object {
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: 'api-balancer',
      namespace: 'kube-system',
      annotations: { 'keelson.dev/revision': revision },
    },
    spec: {
      hostNetwork: true,
      priorityClassName: 'system-node-critical',
      priority: 2_000_001_000,
      terminationGracePeriodSeconds: 1,
      containers: [
        {
          name: 'haproxy',
          image: release.images.haproxy,
          imagePullPolicy: 'IfNotPresent',
          command: ['haproxy', '-db', '-f', configPath],
          resources: { requests: { cpu: '25m', memory: '32Mi' } },
          securityContext: {
            runAsUser: HAPROXY_USER,
            runAsGroup: HAPROXY_USER,
            allowPrivilegeEscalation: false,
            readOnlyRootFilesystem: true,
            capabilities: { drop: ['ALL'] },
            // A confined container may not read from the host's /etc.
            seLinuxOptions: facts.has.includes('selinux') ? { type: 'spc_t' } : undefined,
          },
          volumeMounts: [{ name: 'config', mountPath: DIRECTORY, readOnly: true }],
        },
      ],
      volumes: [{ name: 'config', hostPath: { path: DIRECTORY, type: 'Directory' } }],
    },
  };
}

/** A static pod that keeps a node connected while any one control plane is up. */
export function renderBalancer(input: RenderInput): Component {
  const folder = new Folder('haproxy', input);
  const identity = input.certificates['health-check'];
  // Readable by the container's user. Users of the host are kept out by the mode of /etc/keelson.
  const bundlePath = folder.add('ca.crt', trustBundle(input.keys, 'kubernetes'), '644');
  // HAProxy cannot verify against an intermediate alone. Its clients verify the server themselves in any case.
  const caPath = hasIntermediate(input.keys) ? undefined : bundlePath;
  const identityPath = folder.add(
    'health-check.pem',
    identity ? identity.certificate + identity.key : '',
    '644',
  );
  const addresses = input.spec.nodes
    .filter((node) => node.role.includes('controlplane'))
    .map((node) => node.internal_address)
    .sort();
  const inputs = [configuration(addresses, '', caPath, identityPath), folder.files, pod(input, '', '')];
  const revision = sha256(JSON.stringify(inputs)).slice(0, 16);
  const configPath = folder.add(
    'haproxy.cfg',
    configuration(addresses, revision, caPath, identityPath),
    '644',
  );
  const manifest = yaml(pod(input, revision, configPath));
  // Only the new pod answers on this path, and only while it has a healthy server.
  const awaitHealth = call(
    'await_health',
    `The API load balancer (image ${input.release.images.haproxy})`,
    'kubelet',
    180,
    ...curl(`http://127.0.0.1:${BALANCER_STATUS_PORT}/${revision}`),
  );
  return {
    name: 'haproxy',
    phase: 'node',
    isUnit: false,
    ports: [`${BALANCER_PORT}/tcp`, `${BALANCER_STATUS_PORT}/tcp`],
    files: [...folder.files, { path: staticPodPath('haproxy'), mode: '600', content: manifest }],
    afterRestart: [call('release_balancer', BALANCER_PORT), awaitHealth].join('\n'),
  };
}
