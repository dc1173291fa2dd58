// Docker as Debian installs it: its own containerd and runc in /usr, and two enabled units.
import { join } from 'node:path';
import { ensureDebianLayer } from '../../../infra/lab/cache.ts';
import type { Lab } from '../../../infra/lab/index.ts';
import { on } from '../lab.ts';
import recipe from './docker-programs.sh?raw';
import { copyTree, writeFiles } from './hosts.ts';

const PROGRAMS = [
  ...['docker', 'docker-init', 'tini-static', 'containerd', 'containerd-shim-runc-v2', 'ctr', 'runc'].map(
    (name) => `usr/bin/${name}`,
  ),
  ...['dockerd', 'docker-proxy', 'runc'].map((name) => `usr/sbin/${name}`),
];

function unit(command: string, dependencies = ''): string {
  return `[Unit]
${dependencies}
[Service]
Type=notify
ExecStart=${command}
Delegate=yes
KillMode=process
TasksMax=infinity
Restart=always
[Install]
WantedBy=multi-user.target
`;
}

export async function installDocker(lab: Lab, host: string): Promise<void> {
  const layer = await ensureDebianLayer({ name: 'docker-programs', script: recipe }, console.error);
  const settings = { bridge: 'none', iptables: false, 'insecure-registries': [lab.registry] };
  const files = {
    '/etc/docker/daemon.json': JSON.stringify(settings),
    '/etc/containerd/config.toml': 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n',
    '/usr/lib/systemd/system/containerd.service': unit('/usr/bin/containerd'),
    '/usr/lib/systemd/system/docker.service': unit(
      '/usr/sbin/dockerd --containerd=/run/containerd/containerd.sock',
      'Wants=containerd.service\nAfter=containerd.service',
    ),
  };
  await Promise.all([copyTree(host, join(layer, 'root'), PROGRAMS), writeFiles(host, files, '644')]);
  await on(
    host,
    `groupadd --system docker
    usermod --append --groups docker ops
    systemctl enable --now containerd docker || { journalctl --no-pager -n 40 -u docker; exit 1; }`,
  );
}
