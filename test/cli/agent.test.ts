import { expect, it, onTestFinished } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { LocalOperator, succeeded } from '../support/lab.ts';

function operator(spec = {}) {
  const me = new LocalOperator(spec);
  onTestFinished(() => me.dispose());
  return me;
}

it.each([
  [['--host', 'https://127.0.0.1:9', '--label', 'a/b=c'], 'error: --label: Must be 1 to 63'],
  [['--kubeconfig', 'missing'], 'error: --kubeconfig:'],
  [['--host', 'https://127.0.0.1:9', '--token-file', 'missing'], 'error: --token-file:'],
  [
    ['--host', 'https://127.0.0.1:9', '--heartbeat-interval', '5'],
    'error: --heartbeat-interval: Must be a duration',
  ],
  [['--agent-env', 'NAME'], '--agent-env: write it as NAME=VALUE'],
  [['--external', '--host', 'https://127.0.0.1:9'], 'leave out the connection flags'],
  [['--external'], 'has no way to reach this home'],
])('link refuses %j, and names the flag', async (flags, cause) => {
  expect(await operator().keelson('link', 'old', '--yes', ...flags)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(cause),
  });
});

it('renders the agent offline, with no credential and no secret', async () => {
  const me = operator({
    connection: { config_path: 'missing' },
    agent: { image: 'registry.test/node:24', agent_env: { HTTPS_PROXY: { env: 'UNSET' } } },
  });
  const objects = parseAllDocuments(succeeded(await me.keelson('render', 'agent', ...me.file()))).map(
    (each) => each.toJS(),
  );
  expect(objects.filter(({ kind }) => kind === 'Secret').map(({ metadata }) => metadata.name)).toEqual([
    'keelson-agent-env',
  ]);
  expect(objects.at(-1).spec.template.spec.containers[0].image).toBe('registry.test/node:24');
});

it('manages a scope, keeping what a command does not name', async () => {
  const me = operator();
  await me.json('scope', 'set', 'plant', '--public-network-access', 'enabled');
  await me.json('scope', 'set', 'plant', '--description', 'The plant');
  await me.json('scope', 'add', 'plant', 'edge');
  await me.json(
    'scope',
    'request',
    'plant',
    'gate',
    '--vpc-endpoint',
    'vpce-0a1b2c3d',
    '--description',
    'Gate',
    '--actions-required',
    'Ask',
  );
  expect(succeeded(await me.keelson('scope', 'show', 'plant', 'gate'))).toMatch(
    /gate +vpce-0a1b2c3d +Pending +Gate +Ask/,
  );
  await me.json('scope', 'approve', 'plant', 'gate');
  expect(await me.json('scope', 'show', 'plant')).toEqual({
    name: 'plant',
    publicNetworkAccess: 'Enabled',
    description: 'The plant',
    clusters: ['edge'],
    connections: [
      {
        name: 'gate',
        vpcEndpointId: 'vpce-0a1b2c3d',
        status: 'Approved',
        description: 'Gate',
        actionsRequired: '',
      },
    ],
  });
  const closed = await me.keelson('scope', 'set', 'plant', '--public-network-access', 'Disabled');
  expect(closed.stderr).toContain('heartbeats are refused');
  await me.json('scope', 'disconnect', 'plant', 'gate');
  await me.json('scope', 'remove', 'plant', 'edge');
  await me.json('scope', 'delete', 'plant');
  expect(await me.json('scope', 'list')).toEqual([]);
});
