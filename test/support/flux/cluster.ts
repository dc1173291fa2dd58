// What Flux's end-to-end tests share: reading compliance as a user does, and a linked cluster on loopback.
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFailed } from 'vitest';
import { eventually, LocalOperator, type Operator } from '../lab.ts';
import { type ApiServer, apiServerSkipReason, startApiServer } from '../servers/api-server.ts';
import { LOOPBACK } from '../servers/daemon.ts';
import { type GitServer, startGitServer } from '../servers/git-server.ts';
import { connectionTo, runFluxPods } from './processes.ts';
import { FLUX_VERSION, fluxSkipReason, publishFluxManifest } from './programs.ts';

export function configMap(name: string, namespace: string, data: object = {}): object {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace }, data };
}

export function namespace(name: string): object {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
}

/** Undefined if there is no such object. */
export async function read(me: Operator, kind: string, path: string) {
  const [name, where = 'default'] = path.split('/').reverse();
  const json = await me.kubectl(
    'get',
    kind,
    name,
    '-n',
    where,
    '--ignore-not-found',
    '--show-managed-fields',
    '-o',
    'json',
  );
  return json ? JSON.parse(json) : undefined;
}

/** Checks the cluster until the status that `command` prints, such as `flux lab apps`, matches. */
export function statusBecomes(me: Operator, command: string, expected: object) {
  return eventually(async () => {
    const args = command.split(' ');
    await me.json('reconcile', args[1]);
    const status = await me.json(...args);
    expect(status).toMatchObject(expected);
    return status;
  }, 90_000);
}

/** Applies the spec, and confirms these removals. */
export async function upRemoving(me: Operator, ...names: string[]) {
  const { generation } = await me.json('status', me.spec.cluster_name);
  return me.up('--confirm', ...names.map((name) => `${name}@${generation}`));
}

class LinkingOperator extends LocalOperator {
  constructor(
    spec: object,
    private readonly api: ApiServer,
  ) {
    super(spec);
  }

  override tryKubectl(...args: string[]) {
    return this.api.tryKubectl(...args);
  }

  override async fetchKubeconfig(): Promise<void> {}
}

export interface LinkedWorld {
  api: ApiServer;
  git: GitServer;
  /** Its spec links the API server as `linked`, and has no agent. */
  me: Operator;
}

/** A suite with an API server of its own, whose Flux runs as processes once Keelson has installed it. */
export function describeLinked(title: string, body: (world: LinkedWorld) => void, lacking?: string): void {
  const reason = apiServerSkipReason() ?? fluxSkipReason() ?? lacking;
  describe.skipIf(reason)(reason ? `${title} (skipped: ${reason})` : title, () => {
    const world = {} as LinkedWorld;
    let pods: Awaited<ReturnType<typeof runFluxPods>> | undefined;
    beforeAll(async () => {
      world.api = await startApiServer({ controllerManager: true });
      world.git = await startGitServer(LOOPBACK);
      await publishFluxManifest(world.git.webRoot);
      pods = await runFluxPods(world.api);
      const spec = {
        cluster_name: 'linked',
        connection: connectionTo(world.api),
        agent: { enabled: false },
        artifacts: { mirror: world.git.http },
        flux_system: { version: FLUX_VERSION },
      };
      world.me = new LinkingOperator(spec, world.api);
    });
    beforeEach(() => onTestFailed(() => console.error(pods?.log())));
    afterAll(async () => {
      await world.me?.dispose();
      await pods?.stop();
      await Promise.all([world.git?.stop(), world.api?.stop()]);
    });
    body(world);
  });
}
