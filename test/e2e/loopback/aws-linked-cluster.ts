// Part of aws-moto.test.ts, whose deployment it shares. The cluster is a real API server with no nodes, and since no
// pod runs there, the tests send the heartbeats.

import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { HEARTBEAT_ROUTE } from '../../../functions/agent-api/app.ts';
import { sha256 } from '../../../shared/base/digest.ts';
import { noticeSchema } from '../../../shared/contract/events.ts';
import type { Execution } from '../../../shared/contract/execution.ts';
import { dropToken } from '../../../shared/contract/fleet.ts';
import { MAX_HEARTBEAT_BYTES } from '../../../shared/contract/heartbeat.ts';
import {
  AGENT_NAME,
  AGENT_NAMESPACE,
  CREDENTIAL_SECRET,
  INSTALLATION,
} from '../../../shared/parts/agent/installation.ts';
import { fleetFile } from '../../shared/operations/fleet/fixtures.ts';
import { type Deployment, USED_WITH_FLUX, USED_WITHOUT_HOSTS } from '../../support/aws/deployment.ts';
import { proxyEvent } from '../../support/aws/gateway.ts';
import { linesOfKeys, placesHolding } from '../../support/cluster/secret-search.ts';
import { FLUX_MANIFEST, FLUX_VERSION, fluxManifestSkipReason } from '../../support/flux/programs.ts';
import { type ApiServer, apiServerSkipReason, startApiServer } from '../../support/servers/api-server.ts';

const skipReason = apiServerSkipReason();
const fluxSkipReason = fluxManifestSkipReason();
const ENDPOINT = 'vpce-0a1b2c3d';
const tokensSeen = new Set<string>();
let aws: Deployment;
let cluster: ApiServer;
let publicUrl: string;
let privateUrl: string;
let agent: Agent;

/** What a pod would know from its Secret and its Deployment. */
interface Agent {
  name: string;
  url: string;
  token: string;
  apiKey: string;
  runtimeId: string;
  installation: string;
}

// biome-ignore lint/suspicious/noExplicitAny: each kind has a shape of its own
async function agentIn(name: string, objects: any[]): Promise<Agent> {
  const { data } = objects.find(({ metadata }) => metadata.name === CREDENTIAL_SECRET);
  const { spec } = objects.find(({ kind }) => kind === 'Deployment');
  const { id: runtimeId } = await aws.client('Viewer').status(name);
  tokensSeen.add(atob(data.token));
  const installation = spec.template.metadata.annotations[INSTALLATION];
  return {
    name,
    url: atob(data.url),
    token: atob(data.token),
    apiKey: atob(data['api-key']),
    runtimeId,
    installation,
  };
}

async function installedAgent(): Promise<Agent> {
  const names = [`secret/${CREDENTIAL_SECRET}`, `deployment/${AGENT_NAME}`];
  const list = await cluster.kubectl('get', '-n', AGENT_NAMESPACE, ...names, '-o', 'json');
  return agentIn('shop', JSON.parse(list).items);
}

function heartbeatOf({ runtimeId, installation }: Agent, fields: object = {}): string {
  return JSON.stringify({ runtimeId, installation, agentVersion: 'test', ...fields });
}

async function send(
  url: string,
  from: Agent,
  { body = heartbeatOf(from), headers = {} } = {},
): Promise<number> {
  const response = await fetch(`${url}/v1/clusters/${from.name}/heartbeat`, {
    method: 'POST',
    headers: {
      authorization: `Bearer ${from.token}`,
      'x-api-key': from.apiKey,
      'content-type': 'application/json',
      ...headers,
    },
    body,
  });
  await response.text();
  return response.status;
}

/** The answer to a heartbeat, and whether the agent's status then differs. */
async function outcomeOf(heartbeat: () => Promise<number>): Promise<[status: number, hasChanged: boolean]> {
  const read = async (): Promise<string> => JSON.stringify(await aws.client('Viewer').agent.status('shop'));
  const before = await read();
  return [await heartbeat(), (await read()) !== before];
}

/** Does what a kubelet and the agent's pod would, whenever a step waits for them. */
async function standInForPods(step: string, { stage }: { stage?: string }): Promise<void> {
  if (step === 'agent' && stage === 'heartbeat') {
    agent = await installedAgent();
    await send(publicUrl, agent);
  }
  if (step === 'flux' && stage === 'start') {
    const ready = JSON.stringify({ status: { conditions: [{ type: 'Ready', status: 'True' }] } });
    const pods = (await cluster.kubectl('get', 'pods', '-n', 'flux-system', '-o', 'name')).match(/\S+/g);
    if (pods)
      await cluster.kubectl('patch', '-n', 'flux-system', ...pods, '--subresource=status', '-p', ready);
  }
}

async function ended(started: Promise<Execution>): Promise<{ status?: string; cause?: string }> {
  const { status, cause } = await aws.ended((await started).executionArn);
  return { status, cause };
}

function up(fields: object): ReturnType<typeof ended> {
  const { server: host, ca, admin } = cluster;
  const connection = {
    host,
    cluster_ca_certificate: ca,
    client_certificate: admin.certificate,
    client_key: admin.key,
  };
  return ended(aws.client('Operator').apply('shop', { spec: { connection, ...fields } }));
}

async function serveFluxManifest(): Promise<string> {
  const manifest = await readFile(FLUX_MANIFEST);
  const mirror = createServer(({ url }, response) =>
    response.end(url?.endsWith('install.yaml') ? manifest : `${sha256(manifest)}  install.yaml\n`),
  );
  onTestFinished(() => mirror.close().closeAllConnections());
  await once(mirror.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${(mirror.address() as AddressInfo).port}`;
}

const SUCCEEDED = { status: 'SUCCEEDED', cause: undefined };

export function describeLinkedCluster(deployment: Deployment): void {
  aws = deployment;
  describe.skipIf(skipReason)(`a linked cluster${skipReason ? ` (skipped: ${skipReason})` : ''}`, () => {
    beforeAll(async () => {
      cluster = await startApiServer({ controllerManager: true });
      publicUrl = aws.agentsUrl;
      privateUrl = await aws.front(aws.template.api('private'), ENDPOINT);
      aws.intercept = async (step, _event, invoke) => {
        const output = await invoke();
        await standInForPods(step, output as object);
        return output;
      };
    });
    afterAll(async () => {
      aws.intercept = undefined;
      await cluster?.stop();
    });

    it('is refused with agent.listen', async () => {
      const outcome = await up({ agent: { endpoint: 'https://127.0.0.1:7443', listen: '127.0.0.1:7443' } });

      expect(outcome).toEqual({
        status: 'FAILED',
        cause: expect.stringContaining('agent.listen is for an embedded home'),
      });
    });

    it("is linked once its agent has reported to the stack's own URL", async () => {
      expect(await up({ agent: { timeout: '1m' } })).toEqual(SUCCEEDED);

      expect(await aws.apiKeys()).toEqual([agent.apiKey]);
      expect(agent.url).toBe(`${aws.template.output('AgentUrl')}/v1/clusters/shop/heartbeat`);
      expect(await aws.client('Viewer').agent.status('shop')).toMatchObject({ state: 'Connected' });
      expect(await aws.client('KubeconfigReader').outputs('shop')).toMatchObject({
        agentRuntimeId: agent.runtimeId,
      });
    });

    it('is heard through either API while it is in no scope', async () => {
      for (const url of [publicUrl, privateUrl])
        expect(await outcomeOf(() => send(url, agent))).toEqual([204, true]);
    });

    it.for([
      ['a wrong credential', 401, () => ({ headers: { authorization: 'Bearer keelson_wrong' } })],
      ["a key that is no cluster's", 403, () => ({ headers: { 'x-api-key': 'Keelson-stranger' } })],
      ['no heartbeat', 400, () => ({ body: '{"runtimeId":' })],
      ['an oversized one', 413, () => ({ body: heartbeatOf(agent).padEnd(MAX_HEARTBEAT_BYTES + 1) })],
    ] as const)('changes nothing for %s', async ([, status, request]) => {
      expect(await outcomeOf(() => send(publicUrl, agent, request()))).toEqual([status, false]);
    });

    it("serves the operators' routes to no agent, and answers a header that is not ASCII", async () => {
      const headers = { Authorization: `Bearer ${agent.token}` };
      const status = proxyEvent({ method: 'GET', path: '/v1/clusters/{name}' }, '/v1/clusters/shop', {
        headers,
      });
      const odd = proxyEvent(HEARTBEAT_ROUTE, '/v1/clusters/shop/heartbeat', {
        headers: { Authorization: 'Bearer ключ' },
      });

      expect(await aws.lambdas.invoke('agent-api', status)).toMatchObject({ statusCode: 404 });
      expect(await aws.lambdas.invoke('agent-api', odd)).toMatchObject({ statusCode: 401 });
    });

    describe('in a scope', () => {
      const decide = (status: 'Approved' | 'Rejected'): Promise<unknown> =>
        aws.client('Operator').scopes.putConnection('plant', ENDPOINT, { vpcEndpointId: ENDPOINT, status });

      beforeAll(async () => {
        await aws.client('Operator').scopes.put('plant');
        await aws.client('Operator').scopes.addCluster('plant', 'shop');
      });

      it('is not heard from the internet', async () => {
        expect(await outcomeOf(() => send(publicUrl, agent))).toEqual([403, false]);
      });

      it('is not heard through a new endpoint, which is listed as Pending only for its own credential', async () => {
        const { scopes } = aws.client('Viewer');
        expect(await send(privateUrl, { ...agent, token: 'keelson_wrong' })).toBe(401);
        expect((await scopes.get('plant')).connections).toEqual([]);

        expect(await outcomeOf(() => send(privateUrl, agent))).toEqual([403, false]);

        expect(await scopes.connection('plant', ENDPOINT)).toMatchObject({ status: 'Pending' });
        expect(await outcomeOf(() => send(privateUrl, agent))).toEqual([403, false]);
      });

      it('is heard through the endpoint once that is approved', async () => {
        await decide('Approved');

        expect(await outcomeOf(() => send(privateUrl, agent))).toEqual([204, true]);
      });

      it('is not heard from elsewhere by naming the approved endpoint', async () => {
        const headers = { 'x-amzn-vpce-id': ENDPOINT, vpceId: ENDPOINT, network: 'private' };
        const otherEndpoint = await aws.front(aws.template.api('private'), 'vpce-1a1b2c3d');
        // As if API Gateway took a public caller's word for it.
        const credulous = await aws.front(aws.template.api('public'), ENDPOINT);

        for (const url of [publicUrl, otherEndpoint, credulous]) {
          expect(await outcomeOf(() => send(url, agent, { headers }))).toEqual([403, false]);
        }
      });

      it('is not heard through a rejected endpoint, even once the internet is let in', async () => {
        await decide('Rejected');
        expect(await outcomeOf(() => send(privateUrl, agent))).toEqual([403, false]);

        await aws.client('Operator').scopes.put('plant', { publicNetworkAccess: 'Enabled' });

        expect(await outcomeOf(() => send(privateUrl, agent))).toEqual([403, false]);
        expect(await outcomeOf(() => send(publicUrl, agent))).toEqual([204, true]);
      });

      it('is taken out by an operator, and by no viewer', async () => {
        const { scopes } = aws.client('Operator');
        await expect(aws.client('Viewer').scopes.removeCluster('plant', 'shop')).rejects.toMatchObject({
          code: 'Forbidden',
        });

        await scopes.removeCluster('plant', 'shop');
        await scopes.delete('plant');

        expect(await scopes.list()).toEqual([]);
      });
    });

    it('is announced on the bus, once, when its agent falls silent', async () => {
      await aws.silenceAgent(agent.runtimeId);

      for (let tick = 0; tick < 2; tick++) {
        await aws.makeDue('shop');
        await aws.tick();
      }

      const notices = aws.recorder.events.filter(({ DetailType }) => DetailType === 'Cluster Notice');
      expect(
        notices.map(({ Source, Detail }) => [Source, noticeSchema.parse(JSON.parse(Detail))]),
      ).toMatchObject([
        ['keelson', { cluster: 'moved', kind: 'HealthUnknown' }],
        ['keelson', { cluster: 'shop', clusterId: agent.runtimeId, kind: 'AgentDisconnected' }],
      ]);
    });

    it('has its credential revoked, and is given a new one', async () => {
      const operator = aws.client('Operator');
      const revoked = agent;
      await operator.agent.revoke('shop');
      expect(await send(publicUrl, revoked)).toBe(401);

      expect(await ended(operator.agent.rotate('shop'))).toEqual(SUCCEEDED);

      expect([await send(publicUrl, revoked), await send(publicUrl, agent)]).toEqual([401, 204]);
    });

    it('gains a Flux configuration with a deploy key, and loses it along with the agent', async ({
      skip,
    }) => {
      if (fluxSkipReason) skip(fluxSkipReason);
      const { flux } = aws.client('Viewer');
      const artifacts = { mirror: await serveFluxManifest() };
      const hostKey = `ssh-ed25519 ${btoa(`\0\0\0\x0bssh-ed25519\0\0\0\x20${'k'.repeat(32)}`)}`;
      const git_repository = {
        url: 'ssh://git@127.0.0.1/apps.git',
        repository_ref: { branch: 'main' },
        ssh_known_hosts: `127.0.0.1 ${hostKey}`,
      };
      const apps = { namespace: 'apps', git_repository, kustomizations: { web: {} } };

      expect(
        await up({ artifacts, agent: {}, flux_system: { version: FLUX_VERSION }, flux: { apps } }),
      ).toEqual(SUCCEEDED);
      expect(await flux.configuration('shop', 'apps')).toMatchObject({
        repositoryPublicKey: expect.stringMatching(/^ssh-rsa /),
      });

      expect(await up({ artifacts, agent: { enabled: false } })).toEqual(SUCCEEDED);
      expect(await flux.configurations('shop')).toEqual([]);
      expect([await send(publicUrl, agent), await aws.apiKeys()]).toEqual([403, []]);
    });

    it("gets a fleet configuration from 'up', and has it changed and removed by rollouts", async ({
      skip,
    }) => {
      if (fluxSkipReason) skip(fluxSkipReason);
      const [{ fleet }, viewer] = [aws.client('Operator'), aws.client('Viewer')];
      // Suspended, which passes a wave with no controller running.
      const apply = (tag: string): Promise<Execution> =>
        fleet.apply('apps', { spec: fleetFile(tag, {}, { suspend: true }) });
      const tagInCluster = (): Promise<string> =>
        cluster.kubectl('get', 'gitrepositories', '-n', 'apps', '-o', 'jsonpath={..ref.tag}');

      expect(await ended(apply('v1'))).toEqual(SUCCEEDED);
      const labels = [{ label: 'env', value: 'prod' }];
      const artifacts = { mirror: await serveFluxManifest() };
      expect(
        await up({ artifacts, flux_system: { version: FLUX_VERSION }, agent: { enabled: false, labels } }),
      ).toEqual(SUCCEEDED);
      expect(await tagInCluster()).toBe('v1');

      expect(await ended(apply('v2'))).toEqual(SUCCEEDED);
      expect(await tagInCluster()).toBe('v2');
      const { rolloutId, clusters } = await viewer.fleet.get('apps');
      expect((await viewer.fleet.rollout('apps', rolloutId)).waves).toMatchObject([[{ cluster: 'shop' }]]);

      expect(await ended(fleet.remove('apps', { confirm: clusters.map(dropToken) }))).toEqual(SUCCEEDED);
      expect([await tagInCluster(), await viewer.fleet.list()]).toEqual(['', []]);
    });

    it('is unlinked', async () => {
      expect(await ended(aws.client('Operator').agent.unlink('shop'))).toEqual(SUCCEEDED);

      expect(await cluster.kubectl('get', 'clusterrolebindings', '-o', 'name')).not.toContain(
        'keelson-manager',
      );
      expect(await aws.client('Viewer').list()).toEqual([]);
    });

    it('can be managed externally, with a credential that no operator is issued and that survives a transfer', async () => {
      const [operator, administrator] = [aws.client('Operator'), aws.client('Administrator')];
      const spec = { agent: { externally_managed: true } };
      expect(await ended(operator.apply('far', { spec }))).toEqual(SUCCEEDED);
      await expect(operator.agent.issueManifest('far')).rejects.toMatchObject({ code: 'Forbidden' });

      const far = await agentIn(
        'far',
        (await aws.client('KubeconfigReader').agent.issueManifest('far')).objects,
      );
      const archive = await administrator.exportCluster('far');
      expect(await send(publicUrl, far)).toBe(401);
      expect(await ended(administrator.importCluster('far', archive))).toEqual(SUCCEEDED);

      expect(await send(publicUrl, far)).toBe(204);
      expect(await ended(operator.agent.unlink('far'))).toEqual(SUCCEEDED);
    });

    it('shows no credential in a history, a log or an event', async () => {
      const places: Record<string, string> = {
        log: aws.lambdas.log,
        events: JSON.stringify(aws.recorder.events),
      };
      for (const { id, executionArn } of await aws.client('Viewer').executions('shop'))
        places[id] = await aws.history(executionArn);

      expect(tokensSeen.size).toBeGreaterThanOrEqual(3);
      expect(placesHolding(places, [...tokensSeen, ...linesOfKeys(cluster.admin.key)])).toEqual([]);
    });

    it('used the functions that a cluster on hosts does not', () => {
      const expected = USED_WITHOUT_HOSTS.filter(
        (name) => !(fluxSkipReason && USED_WITH_FLUX.includes(name)),
      );

      expect(aws.recorder.calls.map(({ by }) => by)).toEqual(expect.arrayContaining(expected));
    });
  });
}
