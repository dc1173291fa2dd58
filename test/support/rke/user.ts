// A user with a cluster that RKE built, and what has to survive its takeover.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { publishKubernetes } from '../../../infra/lab/index.ts';
import { readSecret, setSecret } from '../cluster/operations.ts';
import { deployWeb, expectWebAnswers } from '../cluster/workloads.ts';
import { eventually, succeeded } from '../lab.ts';
import { rkeUp } from './index.ts';

export const RKE_VERSION = '1.32.3';
const NEXT_VERSION = '1.33.4';

export class RkeUser {
  /** Builds the likeness. From then on, `me.kubectl` uses RKE's kubeconfig. */
  static async of({ me, lab }, { nodes, encrypted = true }) {
    const rke = await rkeUp(lab, { nodes, encrypted, directory: me.directory });
    const { artifacts, private_registries, system_images, services } = me.spec;
    me.spec = {
      ...rke.clusterYml,
      ...{ artifacts, private_registries, system_images },
      services: { ...services, ...rke.clusterYml.services },
    };
    me.kubeconfig = rke.kubeconfigPath;
    await deployWeb(me, lab.images.busybox, 'w1', 'c1');
    await setSecret(me, 'from before');
    await expectWebAnswers(me);
    return Object.assign(new RkeUser(), { me, rke, token: await me.kubectl('create', 'token', 'default') });
  }

  tryTakeover(flags = [], edit = undefined) {
    return this.me.keelson(
      'takeover',
      '--yes',
      ...this.me.file(edit),
      ...(flags.includes('--state') ? [] : ['--state', this.rke.statePath]),
      ...flags,
    );
  }

  async takeover(...flags) {
    const result = await this.tryTakeover(flags);
    succeeded(result);
    console.info(result.stderr);
  }

  /** Goes on with the spec that the takeover wrote. */
  adoptNewSpec() {
    this.me.spec = parse(readFileSync(join(this.me.directory, 'lab.keelson.yml'), 'utf8'));
  }

  /** The old kubeconfig, an old token, a Secret, and a Service by its name. */
  async expectAllWorks() {
    const { me, token } = this;
    expect(await readSecret(me)).toBe('from before');
    const server = await me.kubectl('config', 'view', '-o=jsonpath={.clusters[0].cluster.server}');
    const asToken = [
      '--kubeconfig=/dev/null',
      `--server=${server}`,
      '--insecure-skip-tls-verify',
      `--token=${token}`,
    ];
    await eventually(async () =>
      expect(await me.kubectl('auth', 'whoami', ...asToken)).toContain(
        'system:serviceaccount:default:default',
      ),
    );
    await expectWebAnswers(me);
  }

  async expectUpgradeWorks() {
    const { me } = this;
    await publishKubernetes(NEXT_VERSION);
    me.spec.kubernetes_version = `v${NEXT_VERSION}`;
    // The pods that have to survive have no controller.
    me.spec.upgrade_strategy = { ...me.spec.upgrade_strategy, drain: false };
    succeeded(await me.tryUp());
    const versions = await me.kubectl(
      'get',
      'nodes',
      '-o=jsonpath={.items[*].status.nodeInfo.kubeletVersion}',
    );
    expect(versions.split(' ')).toEqual(me.spec.nodes.map(() => expect.stringContaining(NEXT_VERSION)));
    await this.expectAllWorks();
  }
}
