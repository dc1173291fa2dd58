// Fresh hosts, and what every contender may use to reach them.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ARCH } from '../infra/lab/cache.ts';
import { type Lab, type LabHost, labCommand, labDown, labUp } from '../infra/lab/index.ts';
import { SSH_USER } from '../infra/lab/layout.ts';
import { run } from '../infra/lab/run.ts';
import { assign, call } from '../shared/ssh/shell.ts';

export class Site {
  readonly kubeconfig: string;
  readonly servers: LabHost[];
  readonly workers: LabHost[];

  private constructor(
    readonly lab: Lab,
    /** Scratch space, on this machine. */
    readonly folder: string,
  ) {
    this.kubeconfig = join(folder, 'kubeconfig');
    this.servers = lab.hosts.filter(({ roles }) => roles.includes('controlplane'));
    this.workers = lab.hosts.filter(({ roles }) => roles.includes('worker'));
  }

  static async open(workers: number, kubernetesVersion: string): Promise<Site> {
    await labDown();
    const lab = await labUp({ controlPlanes: 3, workers, kubernetesVersion });
    return new Site(lab, await mkdtemp(join(tmpdir(), 'keelson-bench-')));
  }

  /** In the lab's network, and in the scratch folder. */
  exec(...argv: string[]): Promise<string> {
    const { file, args, env } = labCommand(['env', '--chdir', this.folder, ...argv]);
    const variables = [`PATH=${env.PATH}`, `KUBECONFIG=${this.kubeconfig}`, `KUBECACHEDIR=${this.folder}`];
    return run(`run ${argv[0]}`, { file: 'env', args: [...variables, file, ...args] });
  }

  /** Runs a script as root, with variables that describe the lab. */
  async ssh(host: LabHost, script: string): Promise<string> {
    const { mirror, registry, images, versions, hosts, sshKeyPath } = this.lab;
    const variables = assign({
      ...{ mirror, registry, arch: ARCH, pause_image: images.pause, address: host.address },
      ...Object.fromEntries(Object.entries(versions).map(([name, version]) => [`${name}_version`, version])),
      addresses: hosts.map(({ address }) => address),
      servers: this.servers.map(({ address }) => address),
    });
    const file = join(this.folder, crypto.randomUUID());
    await writeFile(file, `set -euo pipefail\n${variables}\n${script}\n`);
    const options = ['StrictHostKeyChecking=no', 'UserKnownHostsFile=/dev/null', 'LogLevel=ERROR'];
    const target = `${SSH_USER}@${host.address}`;
    const login = call(
      'ssh',
      '-F',
      'none',
      '-i',
      sshKeyPath,
      ...options.map((each) => `-o${each}`),
      target,
      'sudo bash',
    );
    return this.exec('bash', '-c', `${login} <"$0"`, file);
  }

  async close(): Promise<void> {
    await labDown();
    await rm(this.folder, { recursive: true, force: true });
  }
}
