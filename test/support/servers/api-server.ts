// A real etcd and kube-apiserver on loopback, from the lab's cache. It needs no lab, and has no nodes.

import { generateKeyPairSync } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ensureDebianPrograms, ensureKubernetesBin } from '../../../infra/lab/cache.ts';
import { installMissing } from '../../../infra/lab/requirements.ts';
import { settleAll } from '../../../infra/lab/run.ts';
import { debianProgram } from '../../../infra/lab/servers.ts';
import { QUICK_KUBERNETES_VERSION } from '../../../infra/lab/shape.ts';
import { retry } from '../../../infra/lab/wait.ts';
import { KubeClient } from '../../../shared/kube/client.ts';
import { createAuthority, DAY_MS, issueCertificate, type KeyPair } from '../../../shared/pki/certificates.ts';
import { launch, succeeded } from '../lab.ts';
import { freePorts } from './daemon.ts';

/** Filling the cache takes what the lab takes. */
export { labUnavailableReason as apiServerSkipReason } from '../../../infra/lab/index.ts';

const LOOPBACK = '127.0.0.1';

export interface ApiServerOptions {
  /** Adds garbage collection, namespace deletion, default service accounts and aggregated roles. */
  controllerManager?: boolean;
  kubernetesVersion?: string;
  /** More flags for kube-apiserver, each in place of any of its name. */
  flags?: string[];
}

export interface ApiServer {
  /** Its URL. */
  server: string;
  /** As PEM. */
  ca: string;
  /** A client certificate in `system:masters`. */
  admin: KeyPair;
  /** The path of the admin's kubeconfig, which holds its credentials inline. */
  kubeconfig: string;
  /** Returns the output, and fails the test if kubectl fails. */
  kubectl(...args: string[]): Promise<string>;
  tryKubectl(...args: string[]): Promise<{ code: number; stdout: string; stderr: string }>;
  /** Applies server-side, refusing unknown and duplicate fields. */
  apply(...objects: object[]): Promise<void>;
  /** Keelson's own client, as the admin. */
  client(): Promise<KubeClient>;
  /** What etcd holds under a key. */
  stored(key: string): Promise<string>;
  stop(): Promise<void>;
}

function renderKubeconfig(server: string, ca: string, admin: KeyPair): string {
  const user = { 'client-certificate-data': btoa(admin.certificate), 'client-key-data': btoa(admin.key) };
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'test', cluster: { server, 'certificate-authority-data': btoa(ca) } }],
    users: [{ name: 'admin', user }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'admin' } }],
    'current-context': 'test',
  });
}

async function writeCredentials(directory: string, server: string): Promise<{ ca: string; admin: KeyPair }> {
  const authority = await createAuthority('test-ca');
  const [serving, admin] = await Promise.all([
    issueCertificate(
      authority,
      { commonName: 'kube-apiserver', usages: ['server'], hosts: [LOOPBACK, 'localhost'] },
      DAY_MS,
    ),
    issueCertificate(authority, { commonName: 'admin', group: 'system:masters', usages: ['client'] }, DAY_MS),
  ]);
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const files = {
    'ca.crt': authority.certificate,
    'serving.crt': serving.certificate,
    'serving.key': serving.key,
    'tokens.key': privateKey.export({ type: 'sec1', format: 'pem' }),
    kubeconfig: renderKubeconfig(server, authority.certificate, admin),
  };
  for (const [name, text] of Object.entries(files)) await writeFile(join(directory, name), text);
  return { ca: authority.certificate, admin };
}

function etcdFlags(directory: string, clientUrl: string, peerUrl: string): string[] {
  return [
    `--data-dir=${directory}/etcd`,
    `--listen-client-urls=${clientUrl}`,
    `--advertise-client-urls=${clientUrl}`,
    `--listen-peer-urls=${peerUrl}`,
    `--initial-advertise-peer-urls=${peerUrl}`,
    `--initial-cluster=default=${peerUrl}`,
    '--unsafe-no-fsync',
    '--log-level=error',
  ];
}

function apiServerFlags(directory: string, port: number, etcdUrl: string): string[] {
  return [
    `--etcd-servers=${etcdUrl}`,
    `--bind-address=${LOOPBACK}`,
    `--advertise-address=${LOOPBACK}`,
    // Endpoints may not hold a loopback address.
    '--endpoint-reconciler-type=none',
    `--secure-port=${port}`,
    `--tls-cert-file=${directory}/serving.crt`,
    `--tls-private-key-file=${directory}/serving.key`,
    `--client-ca-file=${directory}/ca.crt`,
    '--authorization-mode=Node,RBAC',
    '--allow-privileged',
    '--service-cluster-ip-range=10.43.0.0/16',
    '--service-account-issuer=https://kubernetes.default.svc.cluster.local',
    `--service-account-key-file=${directory}/tokens.key`,
    `--service-account-signing-key-file=${directory}/tokens.key`,
  ];
}

function controllerManagerFlags(directory: string): string[] {
  return [
    `--kubeconfig=${directory}/kubeconfig`,
    `--root-ca-file=${directory}/ca.crt`,
    `--service-account-private-key-file=${directory}/tokens.key`,
    // The default is under /usr/libexec, and would be created there.
    `--flex-volume-plugin-dir=${directory}/volume-plugins`,
    '--leader-elect=false',
    '--secure-port=0',
  ];
}

export async function startApiServer(options: ApiServerOptions = {}): Promise<ApiServer> {
  const { controllerManager = false, kubernetesVersion = QUICK_KUBERNETES_VERSION, flags = [] } = options;
  await installMissing('lab', console.error);
  const [debian, kubernetes] = await settleAll([
    ensureDebianPrograms(console.error),
    ensureKubernetesBin(kubernetesVersion, console.error),
  ]);
  const program = (name: string): string => join(kubernetes, name);

  const [port, etcdPort, peerPort] = (await freePorts(3)) as [number, number, number];
  const server = `https://${LOOPBACK}:${port}`;
  const etcdUrl = `http://${LOOPBACK}:${etcdPort}`;
  const directory = await mkdtemp(join(tmpdir(), 'keelson-api-'));
  const kubeconfig = join(directory, 'kubeconfig');
  const credentials = await writeCredentials(directory, server);

  const daemons: ReturnType<typeof launch>[] = [];
  const start = (...argv: string[]): void => {
    // They end with this process even if it is killed.
    daemons.push(launch('setpriv', ['--pdeathsig', 'KILL', ...argv]));
  };
  const stop = async (): Promise<void> => {
    for (const { child } of daemons) child.kill('SIGKILL');
    await Promise.all(daemons.map(({ done }) => done));
    await rm(directory, { recursive: true, force: true });
  };
  const runKubectl = (args: string[], input = ''): ReturnType<ApiServer['tryKubectl']> => {
    const own = [`--kubeconfig=${kubeconfig}`, `--cache-dir=${directory}/cache`];
    return launch(program('kubectl'), [...own, ...args], { input }).done;
  };
  const kubectl = async (...args: string[]): Promise<string> => succeeded(await runKubectl(args));
  const waitFor = (...args: string[]): Promise<void> =>
    retry(
      90,
      () => kubectl('--request-timeout=5s', ...args),
      (last) => [last.message, ...daemons.map(({ seen }) => seen.stderr.slice(-2000))].join('\n\n'),
    );

  try {
    const etcd = debianProgram(join(debian, 'root'), 'usr/bin/etcd');
    start(...etcd, ...etcdFlags(directory, etcdUrl, `http://${LOOPBACK}:${peerPort}`));
    const nameOf = (flag: string): string => flag.replace(/=.*/, '');
    const own = apiServerFlags(directory, port, etcdUrl).filter(
      (flag) => !flags.map(nameOf).includes(nameOf(flag)),
    );
    start(program('kube-apiserver'), ...own, ...flags);
    await waitFor('get', '--raw=/readyz');
    await waitFor('get', 'namespace', 'default', 'kube-system');
    if (controllerManager) {
      start(program('kube-controller-manager'), ...controllerManagerFlags(directory));
      await waitFor('get', 'serviceaccount', 'default');
    }
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    server,
    ...credentials,
    kubeconfig,
    kubectl,
    tryKubectl: (...args) => runKubectl(args),
    async apply(...items) {
      const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
      succeeded(await runKubectl(['apply', '--server-side', '--validate=strict', '-f', '-'], list));
    },
    client: () =>
      KubeClient.direct({
        host: server,
        cluster_ca_certificate: credentials.ca,
        client_certificate: credentials.admin.certificate,
        client_key: credentials.admin.key,
      }),
    async stored(key) {
      const response = await fetch(`${etcdUrl}/v3/kv/range`, {
        method: 'POST',
        body: JSON.stringify({ key: btoa(key) }),
      });
      return atob((await response.json()).kvs[0].value);
    },
    stop,
  };
}
