import { randomBytes } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import type { LabHost } from '../../infra/lab/index.ts';
import { assign, call } from '../../shared/base/shell.ts';
import { yamlDocuments } from '../../shared/base/yaml.ts';
import { publishKubeadm } from '../../test/support/upstream/kubeadm.ts';
import hostScript from '../scripts/host.sh?raw';
import kubeadmScript from '../scripts/kubeadm.sh?raw';
import type { Site } from '../site.ts';
import type { Contender } from './contender.ts';

const apiVersion = 'kubeadm.k8s.io/v1beta4';

/** Spared its preflight checks and CoreDNS, whose version in the lab is too old for it. Neither makes it slower. */
export function kubeadm(site: Site): Contender {
  const { lab } = site;
  const [first, ...laterServers] = site.servers as [LabHost, ...LabHost[]];
  const token = `${randomBytes(3).toString('hex')}.${randomBytes(8).toString('hex')}`;
  const certificateKey = randomBytes(32).toString('hex');
  const endpoint = `${first.address}:6443`;
  const workers: LabHost[] = [];

  const on = (host: LabHost, version: string, command: string): Promise<string> =>
    site.ssh(host, [assign({ version }), hostScript, kubeadmScript, command].join('\n'));
  const nodeOf = ({ address }: LabHost): object => ({
    apiVersion,
    nodeRegistration: { kubeletExtraArgs: [{ name: 'node-ip', value: address }] },
  });

  const initConfiguration = (version: string): object[] => [
    {
      ...nodeOf(first),
      kind: 'InitConfiguration',
      certificateKey,
      bootstrapTokens: [{ token }],
      localAPIEndpoint: { advertiseAddress: first.address },
      skipPhases: ['preflight', 'addon/coredns'],
    },
    {
      apiVersion,
      kind: 'ClusterConfiguration',
      kubernetesVersion: `v${version}`,
      controlPlaneEndpoint: endpoint,
      imageRepository: `${lab.registry}/kubeadm`,
      encryptionAlgorithm: 'ECDSA-P256',
      etcd: { local: { imageTag: `${lab.versions.etcd}-0` } },
      networking: { serviceSubnet: '10.43.0.0/16' },
    },
    { apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration', failSwapOn: false },
    {
      apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
      kind: 'KubeProxyConfiguration',
      mode: 'nftables',
      clusterCIDR: '10.42.0.0/16',
      conntrack: { maxPerCore: 0 },
    },
  ];

  function join(host: LabHost, version: string): Promise<string> {
    const configuration = {
      ...nodeOf(host),
      kind: 'JoinConfiguration',
      skipPhases: ['preflight'],
      discovery: { bootstrapToken: { apiServerEndpoint: endpoint, token, unsafeSkipCAVerification: true } },
      ...(laterServers.includes(host) && {
        controlPlane: { certificateKey, localAPIEndpoint: { advertiseAddress: host.address } },
      }),
    };
    return on(host, version, call('with_configuration', yamlDocuments([configuration]), 'join'));
  }

  return {
    publish: (version) => publishKubeadm(lab, version),

    async create(version, given, watch) {
      workers.push(...given);
      await watch.step('Install', () =>
        Promise.all([...site.servers, ...workers].map((host) => on(host, version, 'install_kubeadm'))),
      );
      const init = call(
        'with_configuration',
        yamlDocuments(initConfiguration(version)),
        'init',
        '--upload-certs',
      );
      const admin = await watch.step('Init', () =>
        on(first, version, `${init}\ncat /etc/kubernetes/admin.conf`),
      );
      await writeFile(site.kubeconfig, admin);
      await Promise.all([
        watch.step('Join workers, side by side', () =>
          Promise.all(workers.map((host) => join(host, version))),
        ),
        watch.step('Join control planes, in turn', async () => {
          for (const host of laterServers) await join(host, version);
        }),
      ]);
    },

    async addWorker(version, worker, watch) {
      workers.push(worker);
      await watch.step('Install', () => on(worker, version, 'install_kubeadm'));
      await watch.step('Join', () => join(worker, version));
    },

    async upgrade(version, watch) {
      const others = [...laterServers, ...workers];
      await watch.step('Download', () =>
        Promise.all(
          [first, ...others].map((host) => on(host, version, 'download_kubernetes kubeadm kubelet')),
        ),
      );
      const upgradeNode = async (host: LabHost, command: string): Promise<void> => {
        await on(host, version, command);
        await site.exec('kubectl', 'drain', host.name, '--ignore-daemonsets');
        await on(host, version, 'systemctl restart kubelet');
        await site.exec('kubectl', 'uncordon', host.name);
      };
      await watch.step('Upgrade apply', () => upgradeNode(first, `upgrade apply v${version} --yes`));
      await watch.step('Upgrade node, in turn', async () => {
        for (const host of others) await upgradeNode(host, 'upgrade node');
      });
    },
  };
}
