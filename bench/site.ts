// Fresh hosts, and what every contender may use to reach them.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ARCH } from '../infra/lab/cache.ts';
import { type Lab, type LabHost, labCommand, labDown, labUp } from '../infra/lab/index.ts';
import { SSH_USER } from '../infra/lab/layout.ts';
import { run } from '../infra/lab/run.ts';
import type { LabOptions } from '../infra/lab/types.ts';
import { assign, call } from '../shared/base/shell.ts';
import { type DelayProxy, startDelayProxy } from './delay.ts';

export class Site {
  private proxy?: DelayProxy;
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

  static async open(
    workers: number,
    kubernetesVersion: string,
    more: Partial<LabOptions> = {},
  ): Promise<Site> {
    await labDown();
    const lab = await labUp({ controlPlanes: 3, workers, kubernetesVersion, ...more });
    return new Site(lab, await mkdtemp(join(tmpdir(), 'keelson-bench-')));
  }

  /** Adds to each round trip of the connections that take `routeTo`. */
  async delay(roundTripMs: number): Promise<void> {
    this.proxy = await startDelayProxy(this.lab.hosts, roundTripMs);
  }

  /** The fields of a node that say how to reach it. */
  routeTo({ address }: LabHost): object {
    return this.proxy ? { ...this.proxy.endpointOf(address), internal_address: address } : {};
  }

  /** In the lab's network, and in the scratch folder. */
  exec(...argv: string[]): Promise<string> {
    const { file, args, env } = labCommand(['env', '--chdir', this.folder, ...argv]);
    const variables = [`PATH=${env.PATH}`, `KUBECONFIG=${this.kubeconfig}`, `KUBECACHEDIR=${this.folder}`];
    return run(`run ${argv[0]}`, { file: 'env', args: [...variables, file, ...args] });
  }

  /** Runs a script as root, with variables that describe the lab. */
  async ssh(host: LabHost, script: string): Promise<string> {
    const { mirror, registry, images, versions, hosts } = this.lab;
    const variables = assign({
      ...{ mirror, registry, arch: ARCH, pause_image: images.pause, address: host.address },
      ...Object.fromEntries(Object.entries(versions).map(([name, version]) => [`${name}_version`, version])),
      addresses: hosts.map(({ address }) => address),
      servers: this.servers.map(({ address }) => address),
    });
    const file = join(this.folder, crypto.randomUUID());
    await writeFile(file, `set -euo pipefail\n${variables}\n${script}\n`);
    return this.exec('bash', '-c', `${this.login(host, 'sudo bash')} <"$0"`, file);
  }

  /** Logs in to every host at once, and does nothing there. */
  async logInEverywhere(): Promise<void> {
    const logins = this.lab.hosts.map((host) => `${this.login(host, 'true')} & logins+=($!)`);
    // biome-ignore lint/suspicious/noTemplateCurlyInString: the braces are the shell's.
    await this.exec('bash', '-ec', [...logins, 'for pid in "${logins[@]}"; do wait "$pid"; done'].join('\n'));
  }

  private login({ address }: LabHost, command: string): string {
    const options = ['StrictHostKeyChecking=no', 'UserKnownHostsFile=/dev/null', 'LogLevel=ERROR'];
    const flags = ['-F', 'none', '-i', this.lab.sshKeyPath, ...options.map((each) => `-o${each}`)];
    return call('ssh', ...flags, `${SSH_USER}@${address}`, command);
  }

  async close(): Promise<void> {
    this.proxy?.stop();
    await labDown();
    await rm(this.folder, { recursive: true, force: true });
  }
}
