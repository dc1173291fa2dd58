import { generateKeyPairSync, randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import pMap from 'p-map';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { ROUTES } from '../../../infra/aws/routes.ts';
import { awsTransport } from '../../../infra/aws/transport.ts';
import { outcomeEventSchema } from '../../../shared/contract/events.ts';
import { FORMAT_VERSION } from '../../../shared/format/migrations.ts';
import { blankCluster } from '../../../shared/model/cluster.ts';
import { generateClusterKeys } from '../../../shared/pki/cluster-keys.ts';
import { specSchema } from '../../../shared/spec/schema.ts';
import { resolveRelease } from '../../../shared/spec/versions.ts';
import { Deployment } from '../../support/aws/deployment.ts';
import { callerArn, EXPIRED_SESSION, proxyEvent, SECRET_KEY } from '../../support/aws/gateway.ts';
import { deniedCalls, unnoticedRemovals } from '../../support/aws/iam.ts';
import { MOTO_ACCOUNT, MOTO_REGION, motoSkipReason } from '../../support/aws/moto.ts';
import { describeInBrowser, openPage, panel, shows } from '../../support/browser.ts';
import { consoleOn } from '../../support/console.ts';
import { describeLinkedCluster } from './aws-linked-cluster.ts';

const skipReason = motoSkipReason();
const aws = new Deployment();
const sshKey = generateKeyPairSync('ec', { namedCurve: 'P-256' })
  .privateKey.export({ type: 'sec1', format: 'pem' })
  .toString();
let spec: Record<string, unknown>;
let specPath: string;

async function closedPort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** The export of a built cluster whose host has since gone off. Its generation is too large for a table item. */
async function archiveOf(name: string): Promise<string> {
  const parsed = specSchema.parse({ ...spec, cluster_name: name });
  const digests = Object.fromEntries(
    Array.from({ length: 6000 }, () => [randomUUID(), randomBytes(32).toString('hex')]),
  );
  const record = {
    name: 'c1',
    address: '127.0.0.1',
    roles: parsed.nodes[0]?.role,
    state: 'Ready',
    os: 'Debian',
    hostKey: `ssh-ed25519 ${randomBytes(51).toString('base64')}`,
    machineId: 'machine',
    etcdListed: true,
    generation: 1,
  };
  const archive = {
    format: FORMAT_VERSION,
    cluster: { ...blankCluster(name), generation: 1, appliedGeneration: 1, nodeCount: 1 },
    generation: { spec: parsed, release: resolveRelease(parsed), digests, rendering: '', hostDigests: [] },
    keys: await generateClusterKeys('cluster.local'),
    secrets: {},
    nodes: [{ record, certificates: {} }],
  };
  return gzipSync(JSON.stringify(archive)).toString('base64');
}

describe.skipIf(skipReason)(`the stack on moto${skipReason ? ` (skipped: ${skipReason})` : ''}`, () => {
  beforeAll(async () => {
    await aws.start((argv) => ({ file: 'env', args: argv }), {
      options: { secrets: 'secrets_manager:keelson/*,ssm:/keelson/key' },
    });
    const node = { address: '127.0.0.1', port: await closedPort(), user: 'ops', hostname_override: 'c1' };
    const role = ['etcd', 'controlplane', 'worker'];
    spec = {
      cluster_name: 'edge',
      ssh_key: sshKey,
      nodes: [{ ...node, internal_address: '192.0.2.1', role }],
    };
    specPath = join(aws.directory, 'cluster.yml');
    await writeFile(specPath, JSON.stringify(spec));
  });
  afterAll(() => aws.stop());

  it("loads every bundle on the major version of Lambda's Node", async () => {
    const names = [...aws.template.functions().keys()];
    await pMap(names, (name) => aws.lambdas.load(name), { concurrency: availableParallelism() });

    for (const name of names) {
      const major = /\d+/.exec(aws.template.functions().get(name)?.Runtime)?.[0];
      expect(await aws.lambdas.load(name)).toMatch(new RegExp(`^v${major}\\.`));
    }
  });

  it.for(ROUTES)('refuses $method $path without credentials', async (route) => {
    const path = route.path.replace(/\{\w+\}/g, 'edge');

    const atGateway = await fetch(aws.url + path, { method: route.method });
    const pastGateway = await aws.lambdas.invoke(route.servedBy, proxyEvent(route, path));

    expect([atGateway.status, (await atGateway.json()).error.code]).toEqual([403, 'Unauthenticated']);
    expect(pastGateway).toMatchObject({ statusCode: 403, body: expect.stringContaining('Unauthenticated') });
  });

  it('serves no route from the wrong function, or through a parameter that leaves its own', async () => {
    const caller = callerArn('Operator');
    const outputs = { method: 'POST', path: '/v1/clusters/{name}/outputs' };
    const execution = { method: 'GET', path: '/v1/clusters/{name}/executions/{id}' };

    for (const event of [
      proxyEvent(outputs, '/v1/clusters/edge/outputs', { caller }),
      proxyEvent(execution, '/v1/clusters/edge/executions/..', { caller }),
    ]) {
      expect(await aws.lambdas.invoke('api', event)).toMatchObject({
        statusCode: 404,
        body: expect.stringContaining('no such route'),
      });
    }
  });

  it('records a run that fails at Plan with its caller and its cause, and frees the lock', async () => {
    const up = await aws.keelson('Operator', 'up', '-f', specPath, '--yes', '--json');

    expect(up.code, up.stderr).toBe(1);
    const run = JSON.parse(up.stdout);
    expect(run).toMatchObject({
      status: 'FAILED',
      requestedBy: callerArn('Operator'),
      failure: { step: 'Plan' },
    });
    expect(up.stderr).toContain(
      `console.aws.amazon.com/states/home?region=us-east-1#/v2/executions/details/${run.executionArn}`,
    );
    expect(await aws.ended(run.executionArn)).toMatchObject({
      name: `edge-converge-${run.id}`,
      error: 'Keelson.Failed',
      cause: expect.stringContaining('unreachable over SSH'),
    });
    expect((await aws.client('Viewer').status('edge')).activeExecution).toBeUndefined();
    expect((await aws.history(run.executionArn)) + aws.lambdas.log).not.toContain(sshKey.split('\n')[1]);

    await aws.announce(run.executionArn);
    const [event, ...repeats] = aws.recorder.events;
    expect(repeats).toEqual([]);
    expect(event).toMatchObject({ Source: 'keelson', DetailType: 'Execution Ended' });
    expect(outcomeEventSchema.parse(JSON.parse(event?.Detail ?? '')).status).toBe('FAILED');
  });

  it('writes the metric that the alarm on failed runs watches', () => {
    const alarms = aws.template.all('AWS::CloudWatch::Alarm').map(({ Properties }) => Properties);
    const { Namespace, Dimensions } = alarms.find(({ MetricName }) => MetricName === 'RunsFailed') ?? {};
    const [{ Name, Value }] = Dimensions;

    const line = aws.lambdas.log.split('\n').find((each) => each.includes('"RunsFailed"'));

    expect(JSON.parse(line ?? '')).toMatchObject({
      _aws: { CloudWatchMetrics: [{ Namespace, Dimensions: [[Name]] }] },
      [Name]: Value,
      RunsFailed: 1,
    });
  });

  it('answers a repeated request with the first execution', async () => {
    const operator = aws.client('Operator');

    const first = await operator.plan('edge', spec, 'once');
    const second = await operator.plan('edge', spec, 'once');

    expect(second.id).toBe(first.id);
    await aws.ended(first.executionArn);
  });

  it('makes a second run wait for the lock, and cancels it', async () => {
    const operator = aws.client('Operator');
    const inspection = aws.hold('inspect');
    const holder = await operator.apply('edge', { spec });
    await inspection.reached;
    const waiter = await operator.apply('edge', { spec });
    const states = async (): Promise<string[]> =>
      (await operator.progress('edge', waiter.id)).map((e) => e.state);
    await expect.poll(states, { timeout: 300_000, interval: 200 }).toContain('waiting');

    const cancelled = await operator.cancel('edge', waiter.id);

    expect(cancelled.status).toBe('ABORTED');
    expect((await operator.status('edge')).activeExecution).toBe(holder.id);
    inspection.release();
    await aws.ended(holder.executionArn);
  });

  it.for([
    ['its event', (executionArn: string) => aws.announce(executionArn)],
    ['the next tick, if its event is lost', () => aws.tick()],
  ] as const)('frees the lock of an execution stopped in the console, on %s', async ([, notice]) => {
    const operator = aws.client('Operator');
    const inspection = aws.hold('inspect');
    const { id, executionArn } = await operator.apply('edge', { spec });
    await inspection.reached;
    await inspection.stop(executionArn);
    expect((await operator.status('edge')).activeExecution).toBe(id);

    await notice(executionArn);

    expect((await operator.status('edge')).activeExecution).toBeUndefined();
    expect((await operator.execution('edge', id)).status).toBe('ABORTED');
  });

  it("takes moto's interpreter through the waves of converge, when the steps are stubs", async () => {
    const batch = { label: 'c1' };
    const waves = [[batch], [batch, batch]];
    const plan = {
      hasChanges: true,
      snapshot: [batch],
      prepare: [batch],
      lostMembers: waves,
      etcd: waves,
      leavingMembers: waves,
      controlplane: waves,
      node: waves,
      removals: [],
      isLinked: false,
      parts: { Agent: true, KubeVip: true, Flux: true },
    };
    const steps: string[] = [];
    aws.intercept = async (name, _event, invoke) => {
      steps.push(name);
      return name === 'record' ? invoke() : { summary: '', done: true, hosts: [batch], ...plan };
    };

    const { executionArn } = await aws.client('Operator').apply('edge', { spec });
    const { status } = await aws.ended(executionArn);

    aws.intercept = undefined;
    expect(status).toBe('SUCCEEDED');
    expect(steps.filter((name) => name === 'workers')).toHaveLength(3);
    expect(steps.filter((name) => name === 'etcd-member')).toHaveLength(6);
    expect(steps).toEqual(expect.arrayContaining(['agent', 'kube-vip', 'check-kube-vip', 'flux']));
    expect(steps.slice(-4)).toEqual(['verify', 'keep-copy', 'keep-backup', 'record']);
  });

  it('destroys the cluster that was never built', async () => {
    const destroy = await aws.keelson('Operator', 'destroy', 'edge', '--yes');

    expect(destroy.code, destroy.stderr).toBe(0);
    expect(await aws.client('Viewer').list()).toEqual([]);
  });

  it('imports a cluster, and finds at a tick that its host is off', async () => {
    const repair = await aws.client('Administrator').importCluster('moved', await archiveOf('moved'));
    await aws.ended(repair.executionArn);
    await aws.makeDue('moved');

    const { status, executionArn = '' } = await aws.tick();

    expect(status).toBe('SUCCEEDED');
    expect(await aws.history(executionArn)).toContain('1 unhealthy');
    expect((await aws.client('Viewer').status('moved')).conditions).toContainEqual(
      expect.objectContaining({ type: 'Stalled', reason: 'CheckFailed' }),
    );
    expect(aws.lambdas.log).toContain('"UnhealthyChecks":1');
  });

  it("deletes a large value that no item names, after a day, and keeps the cluster's", async () => {
    await aws.putBlob(`gone/plan/${randomUUID()}`);
    await aws.putBlob('snapshots/gone/copy/0');

    expect(await aws.sweep(0.5)).toEqual({ summary: '0 large values deleted' });
    expect(await aws.sweep(2)).toEqual({ summary: '1 large value deleted' });
    expect(await aws.sweep(2)).toEqual({ summary: '0 large values deleted' });
    const outputs = await aws.keelson('KubeconfigReader', 'kubeconfig', 'moved');
    expect(outputs.code, outputs.stderr).toBe(0);
  });

  it('issues a kubeconfig to its reader, in their name, and to no viewer or operator', async () => {
    const issued = await aws.keelson('KubeconfigReader', 'kubeconfig', 'moved', '--json');

    expect(issued.code, issued.stderr).toBe(0);
    expect(JSON.parse(issued.stdout).user).toBe(callerArn('KubeconfigReader'));
    for (const policy of ['Viewer', 'Operator']) {
      await expect(aws.client(policy).outputs('moved')).rejects.toMatchObject({ code: 'Forbidden' });
    }
  });

  it('admits a grantee to exactly their grants, and at one URL only', async () => {
    const [administrator, grantee] = [aws.client('Administrator'), aws.client('Grantee')];
    const forbidden = { status: 403, code: 'Forbidden' };
    const principal = `arn:aws:iam::${MOTO_ACCOUNT}:role/Grantee`;
    await expect(grantee.list()).rejects.toThrow('has no grant');
    await expect(
      aws.client('Operator').grants.add({ principal, role: 'admin', selector: '*' }),
    ).rejects.toMatchObject(forbidden);
    const { id } = await administrator.grants.add({ principal, role: 'operator', selector: 'team=shop' });

    expect(await grantee.list()).toEqual([]);
    for (const refused of [
      () => grantee.kubeconfig('moved'),
      () => grantee.exportCluster('moved'),
      () => grantee.executions('moved'),
    ])
      await expect(refused()).rejects.toMatchObject({ status: 404 });
    await expect(aws.client('Grantee', aws.url).list()).rejects.toMatchObject(forbidden);
    const planned = await grantee.plan('new', { ...spec, cluster_name: 'new', labels: { team: 'shop' } });
    await aws.ended(planned.executionArn);
    expect(await grantee.history.trail()).toMatchObject([{ action: 'plan', by: callerArn('Grantee') }]);
    expect(await grantee.fleet.list()).toEqual([]);

    await administrator.grants.remove(id);
    await expect(grantee.executions('new')).rejects.toMatchObject(forbidden);
  });

  describeInBrowser('in the console', (browser) => {
    const open = async (route, credentials) => {
      const transport = awsTransport(aws.url, { region: MOTO_REGION, credentials: async () => credentials });
      return openPage(browser(), (await consoleOn(transport)).link, { route, refusals: [403, 404] });
    };
    const viewer = () => ({ accessKeyId: 'Viewer', secretAccessKey: SECRET_KEY });

    it('tells a credential that is refused from one that has expired', async () => {
      const credentials = viewer();
      const page = await open('/clusters/moved/history', credentials);
      await shows(page.getByRole('note'), 'Your credentials do not allow this');
      credentials.sessionToken = EXPIRED_SESSION;
      await shows(page.getByRole('alert'), /does not accept your credentials.*expired/s);
      await shows(page.getByRole('note'), 'may no longer be true');
    });

    it('shows an execution whose history Step Functions no longer has', async () => {
      const [{ id, executionArn }] = await aws.client('Viewer').executions('moved');
      await aws.forgetHistory('moved', id, executionArn);
      const page = await open(`/clusters/moved/executions/${id}`, viewer());
      await shows(panel(page, 'State machine'), 'no history');
      await shows(panel(page, 'Timeline'), 'c1');
    });
  });

  it('exports the cluster, imports it back, and forgets its host by force', async () => {
    const file = join(aws.directory, 'moved.export');
    const exported = await aws.keelson('Administrator', 'export', 'moved', '-o', file, '--yes');
    expect(exported.code, exported.stderr).toBe(0);
    const imported = await aws.keelson('Administrator', 'import', '-f', file);
    expect(imported.stderr).toContain('now belongs to this home');

    const destroy = await aws.keelson('Operator', 'destroy', 'moved', '--yes', '--force');

    expect(destroy.code, destroy.stderr).toBe(0);
    expect(await aws.client('Viewer').list()).toEqual([]);
  });

  it('reads the stored secrets that the deployment allows, and no other', async () => {
    const secrets = new SecretsManagerClient(aws.moto.clientConfig);
    for (const Name of ['keelson/key', 'payroll'])
      await secrets.send(new CreateSecretCommand({ Name, SecretString: sshKey }));
    await new SSMClient(aws.moto.clientConfig).send(
      new PutParameterCommand({ Name: '/keelson/key', Value: sshKey, Type: 'SecureString' }),
    );
    const planWith = async (ssh_key: object): Promise<string> => {
      const path = join(aws.directory, 'stored.yml');
      await writeFile(path, JSON.stringify({ ...spec, ssh_key }));
      return (await aws.keelson('Operator', 'plan', '-f', path)).stderr;
    };

    // Only a spec with a key that can be decoded gets as far as its host.
    expect(await planWith({ secrets_manager: 'keelson/key' })).toContain('unreachable over SSH');
    expect(await planWith({ ssm: '/keelson/key' })).toContain('unreachable over SSH');
    expect(await planWith({ secrets_manager: 'payroll' })).toContain(
      'ssh_key: The deployment does not allow it.',
    );
    expect(await planWith({ secrets_manager: 'keelson/none' })).toContain(
      'There is no secrets_manager:keelson/none',
    );
    expect(aws.lambdas.log).not.toContain(sshKey.split('\n')[1]);
  });

  it('passes its self-test, and leaves no key behind', async () => {
    const { code, stdout, stderr } = await aws.keelson('Operator', 'self-test', '--json');

    expect(code, stdout + stderr).toBe(0);
    expect(JSON.parse(stdout).checks.map(({ result }) => result)).toEqual(Array(8).fill('passed'));
    expect(await aws.apiKeys()).toEqual([]);
  });

  it('names what fails in a self-test, and what to do', async () => {
    aws.recorder.refuses = ({ by, action }) => by === 'test-state' && action === 's3:PutObject';
    const { code, stdout, stderr } = await aws.keelson('Operator', 'self-test');
    aws.recorder.refuses = undefined;

    expect([code, stderr]).toEqual([1, expect.stringContaining('The self-test failed: Bucket.')]);
    expect(stdout).toMatch(/^Bucket +FAILED .*\n +Next: Check the bucket's policy/m);
    expect(stdout).toMatch(/^Key +passed/m);
    expect((await aws.keelson('Viewer', 'self-test')).stderr).toMatch(/failed at the API.*OperatorPolicy/s);
  });

  describeLinkedCluster(aws);

  it('made only calls that the roles allow, and each would fail without its permission', async () => {
    const { calls } = aws.recorder;

    expect(new Set(calls.map(({ action }) => action.split(':')[0]))).toEqual(
      new Set(['dynamodb', 'kms', 's3', 'states', 'events', 'apigateway', 'secretsmanager', 'ssm']),
    );
    expect(await deniedCalls(aws.template, calls)).toEqual([]);
    expect(await unnoticedRemovals(aws.template, calls)).toEqual([]);
    expect(aws.lambdas.log).not.toContain('Unexpected error');
  });
});
