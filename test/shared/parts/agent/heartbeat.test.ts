import { readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { createAgentApp } from '../../../../functions/agent-api/app.ts';
import { MAX_HEARTBEAT_BYTES } from '../../../../shared/contract/heartbeat.ts';
import { AGENT_NAME, AGENT_NAMESPACE } from '../../../../shared/parts/agent/installation.ts';
import { TestHome } from '../../../support/home.ts';
import { closedPort } from '../../../support/loopback.ts';

const APPROVED = 'vpce-0000000a';
const OTHER = 'vpce-0000000b';
const INVENTORY = {
  kubernetesVersion: 'v1.34.3',
  nodes: { total: 2, ready: 2, items: [] },
  workloads: { total: 1, ready: 1, unready: [] },
};

const app = createAgentApp();
const listener = await closedPort();
const endpoint = `https://${listener.address}:${listener.port}`;
let home: TestHome;
let count = 0;

beforeAll(async () => {
  home = await TestHome.open();
});
afterAll(() => home.close());

/** What an agent learns from the objects that were issued for it. */
async function issue(name: string) {
  const { objects } = await home.client.agent.issueManifest(name);
  const { data } = objects.find(({ metadata }) => metadata.name === 'keelson-agent-credential');
  const { metadata, spec } = objects.at(-1);
  const heartbeat = {
    runtimeId: metadata.labels['keelson.dev/runtime-id'],
    installation: spec.template.metadata.annotations['keelson.dev/installation'],
    agentVersion: '1.0.0',
    inventory: INVENTORY,
  };
  return { name, token: atob(data.token), certificate: atob(data['ca.crt']), heartbeat };
}

async function register() {
  const name = `edge-${++count}`;
  const spec = { agent: { externally_managed: true, endpoint } };
  expect(await home.ended(home.client.apply(name, { spec }))).toMatchObject({ status: 'SUCCEEDED' });
  return issue(name);
}

async function post({ name, token, heartbeat }, { body = JSON.stringify(heartbeat), via, headers } = {}) {
  const init = { method: 'POST', body, headers: { authorization: `Bearer ${token}`, ...headers } };
  const environment = { services: home.services, vpcEndpointId: via };
  return (await app.request(`/v1/clusters/${name}/heartbeat`, init, environment)).status;
}

describe('a heartbeat', () => {
  it('makes an externally managed cluster Ready, with its inventory', async () => {
    const agent = await register();
    expect(await home.client.agent.status(agent.name)).toMatchObject({ state: 'Waiting' });
    expect(await post(agent)).toBe(204);
    expect(await home.client.status(agent.name)).toMatchObject({
      nodeCount: 2,
      conditions: [{ type: 'Ready', status: 'True' }, {}, {}],
      agent: { state: 'Connected', externallyManaged: true, inventory: INVENTORY },
    });
  });

  it('shows as ready the agent that sent it, whose pod was not probed yet', async () => {
    const agent = await register();
    const starting = { kind: 'Deployment', namespace: AGENT_NAMESPACE, ready: 0, desired: 1 };
    const unready = [AGENT_NAME, 'other'].map((name) => ({ ...starting, name }));
    agent.heartbeat.inventory = { ...INVENTORY, workloads: { total: 2, ready: 0, unready } };
    expect(await post(agent)).toBe(204);
    const { inventory } = await home.client.agent.status(agent.name);
    expect(inventory.workloads).toMatchObject({ ready: 1, unready: [{ name: 'other' }] });
  });

  it('changes nothing if it is too large, malformed or for another runtime', async () => {
    const agent = await register();
    await post(agent);
    const before = await home.client.agent.status(agent.name);
    const changed = (fields) => ({
      body: JSON.stringify({ ...agent.heartbeat, agentVersion: '2', ...fields }),
    });
    expect(await post(agent, changed({ padding: 'x'.repeat(MAX_HEARTBEAT_BYTES) }))).toBe(413);
    for (const body of ['', '{', 'null', '[]', '{"runtimeId":1}'])
      expect(await post(agent, { body })).toBe(400);
    expect(await post(agent, changed({ problem: 'x'.repeat(301) }))).toBe(400);
    expect(await post(agent, changed({ inventory: { ...INVENTORY, nodes: { total: -1 } } }))).toBe(400);
    expect(await post(agent, changed({ runtimeId: 'another' }))).toBe(409);
    expect(await home.client.agent.status(agent.name)).toEqual(before);
  });
});

describe("an agent's credential", () => {
  it("is good for its own cluster's heartbeat alone", async () => {
    const [first, second] = [await register(), await register()];
    expect(await post({ ...first, token: second.token })).toBe(401);
    expect(await post({ ...first, token: '' })).toBe(401);
    expect(await post({ ...first, name: 'missing' })).toBe(401);
    expect((await home.client.agent.status(first.name)).state).toBe('Waiting');
  });

  it('is nowhere in the home, except as a digest', async () => {
    const agent = await register();
    await post(agent);
    const files = readdirSync(home.paths.directory, { recursive: true, withFileTypes: true });
    const stored = files
      .filter((file) => file.isFile())
      .map((file) => readFileSync(join(file.parentPath, file.name)));
    const record = await home.store.agents.get(agent.heartbeat.runtimeId);
    expect(record?.credentials).toEqual([expect.stringMatching(/^[\da-f]{64}$/)]);
    expect(Buffer.concat(stored).includes(agent.token)).toBe(false);
    expect(home.log.join('')).not.toContain(agent.token);
  });

  it('holds until its successor is used, however many are issued meanwhile', async () => {
    const first = await register();
    await post(first);
    const unused = await issue(first.name);
    const latest = await issue(first.name);
    expect([await post(first), await post(unused), await post(latest), await post(first)]).toEqual([
      204, 401, 204, 401,
    ]);
  });

  it('confirms only the installation that it was issued for', async () => {
    const first = await register();
    await post(first);
    const { heartbeat } = await issue(first.name);
    await post({ ...first, heartbeat });
    expect((await home.store.agents.get(heartbeat.runtimeId))?.confirmed).toBe(first.heartbeat.installation);
  });

  it('ends when it is revoked, and when the cluster is unlinked', async () => {
    const agent = await register();
    expect((await home.client.agent.revoke(agent.name)).state).toBe('Revoked');
    expect(await post(agent)).toBe(401);
    const renewed = await issue(agent.name);
    expect([await post(agent), await post(renewed)]).toEqual([401, 204]);

    await home.ended(home.client.agent.unlink(agent.name));
    expect(await post(renewed)).toBe(401);
    expect(await home.store.agents.heartbeat(agent.heartbeat.runtimeId)).toBeUndefined();
  });
});

describe('a private link scope', () => {
  async function scoped(publicNetworkAccess) {
    const agent = await register();
    const scope = `scope-${count}`;
    await home.client.scopes.put(scope, { publicNetworkAccess });
    await home.client.scopes.addCluster(scope, agent.name);
    await home.client.scopes.putConnection(scope, 'office', { vpcEndpointId: APPROVED, status: 'Approved' });
    return { agent, scope };
  }

  it('admits only approved endpoints while public access is off', async () => {
    const { agent, scope } = await scoped(undefined);
    expect(await post(agent, { headers: { 'x-amzn-vpce-id': APPROVED } })).toBe(403);
    expect(await post(agent, { via: OTHER })).toBe(403);
    expect((await home.client.agent.status(agent.name)).state).toBe('Waiting');
    expect(await home.client.scopes.connection(scope, OTHER)).toMatchObject({
      status: 'Pending',
      actionsRequired: 'Approve or reject it.',
    });
    expect(await post(agent, { via: APPROVED })).toBe(204);
  });

  it('refuses a rejected endpoint even while public access is on', async () => {
    const { agent, scope } = await scoped('Enabled');
    expect([await post(agent), await post(agent, { via: OTHER })]).toEqual([204, 204]);
    await home.client.scopes.putConnection(scope, OTHER, { vpcEndpointId: OTHER, status: 'Rejected' });
    expect(await post(agent, { via: OTHER })).toBe(403);
  });

  it('lists no endpoint for a caller without the credential', async () => {
    const { agent, scope } = await scoped('Disabled');
    expect(await post({ ...agent, token: 'guess' }, { via: OTHER })).toBe(401);
    expect((await home.client.scopes.get(scope)).connections).toHaveLength(1);
  });

  it('holds a cluster alone, and is not deleted while it holds one', async () => {
    const { agent, scope } = await scoped('Disabled');
    await home.client.scopes.put('second');
    await expect(home.client.scopes.addCluster('second', agent.name)).rejects.toThrow('in another scope');
    await expect(home.client.scopes.delete(scope)).rejects.toThrow('still holds 1 cluster');
    await home.client.scopes.removeCluster(scope, agent.name);
    await home.client.scopes.delete(scope);
    expect(await post(agent)).toBe(204);
  });
});

it("has a listener of its own, with the pinned certificate and none of the operator's routes", async () => {
  const { name, token, certificate, heartbeat } = await register();
  const send = (method, path, tls = { ca: certificate, checkServerIdentity: () => undefined }) =>
    new Promise((resolve, reject) => {
      const options = { method, headers: { authorization: `Bearer ${token}` }, agent: false, ...tls };
      request(endpoint + path, options, (response) => resolve(response.resume().statusCode))
        .on('error', reject)
        .end(method === 'POST' ? JSON.stringify(heartbeat) : undefined);
    });
  expect(await send('POST', `/v1/clusters/${name}/heartbeat`)).toBe(204);
  expect(await send('GET', `/v1/clusters/${name}`)).toBe(404);
  expect(await send('POST', `/v1/clusters/${name}/kubeconfig`)).toBe(404);
  await expect(send('GET', '/', {})).rejects.toThrow('self-signed');
});
