import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { APIGatewayClient, GetApiKeysCommand, GetUsagePlanKeysCommand } from '@aws-sdk/client-api-gateway';
import { DynamoDBClient, UpdateItemCommand, type UpdateItemInput } from '@aws-sdk/client-dynamodb';
import { PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import {
  DescribeExecutionCommand,
  type DescribeExecutionOutput,
  paginateGetExecutionHistory,
  SFNClient,
  StartExecutionCommand,
  StopExecutionCommand,
} from '@aws-sdk/client-sfn';
import { awsTransport } from '../../../infra/aws/transport.ts';
import { KeelsonClient } from '../../../shared/contract/client.ts';
import { createFront, SECRET_KEY } from './gateway.ts';
import { Lambdas, type Wrapper } from './lambda.ts';
import { installNode, MOTO_REGION, type Moto, startMoto } from './moto.ts';
import { Recorder } from './recorder.ts';
import { RelayFront } from './relay.ts';
import { deployStack, type Wanted } from './stack.ts';
import type { RestApi, Template } from './template.ts';

export const CLI = fileURLToPath(new URL('../../../dist/keelson.js', import.meta.url));

export const USED_WITH_FLUX = ['flux', 'start-wave', 'await-wave', 'pin-revision', 'release-revision'];
/** The functions that aws-moto.test.ts must use. aws-lab.test.ts must use all the others. */
export const USED_WITHOUT_HOSTS = [
  'enrol',
  'agent',
  'agent-api',
  'admit-agent',
  'test-state',
  'test-agents-api',
  'sweep-blobs',
  ...USED_WITH_FLUX,
];

export interface CommandResult {
  code: number;
  stdout: string;
  stderr: string;
}

/** Runs a Node program with no AWS identity or endpoint but those of the tests, and with `env`. */
export function runNode(args: string[], env: NodeJS.ProcessEnv = {}): Promise<CommandResult> {
  const isolated = {
    PATH: process.env.PATH,
    AWS_REGION: MOTO_REGION,
    AWS_ACCESS_KEY_ID: 'testing',
    AWS_SECRET_ACCESS_KEY: SECRET_KEY,
    AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_CONFIG_FILE: '/dev/null',
    AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
    CDK_DISABLE_CLI_TELEMETRY: 'true',
    CDK_DISABLE_VERSION_CHECK: '1',
  };
  return new Promise((resolve) => {
    execFile(
      process.execPath,
      args,
      { env: { ...isolated, ...env }, maxBuffer: 2 ** 26 },
      (error, stdout, stderr) => resolve({ code: error ? Number(error.code ?? 1) : 0, stdout, stderr }),
    );
  });
}

/** EventBridge's matching, for patterns of exact values. */
function matches(pattern: object, event: Record<string, unknown>): boolean {
  return Object.entries(pattern).every(([key, wanted]) =>
    Array.isArray(wanted)
      ? wanted.includes(event[key])
      : matches(wanted, event[key] as Record<string, unknown>),
  );
}

/** Only a cluster that RKE built gets to these, which takes a sweep of its own. */
export const USED_AFTER_TAKEOVER = ['plan-takeover-end', 'takeover-objects', 'remove-rke', 'hand-back'];

export interface Hold {
  reached: Promise<void>;
  release(): void;
  /** Stops the execution as the console's button does. The calls that were held are never made. */
  stop(executionArn: string): Promise<void>;
}

type Interceptor = (name: string, event: unknown, invoke: () => Promise<unknown>) => Promise<unknown>;

/** The stack on moto, with its bundled functions in local processes, and stand-ins for the gateway and the bus. */
export class Deployment {
  /** Sees each call that a machine makes to a step. */
  intercept?: Interceptor;
  template!: Template;
  lambdas!: Lambdas;
  recorder!: Recorder;
  directory!: string;
  url!: string;
  private grantsUrl!: string;
  moto!: Moto;
  stackId!: string;
  agentsUrl!: string;
  relay?: RelayFront;
  private inVpc?: Wrapper;
  private sfn!: SFNClient;
  private readonly cleanups: (() => unknown)[] = [];

  /** `inVpc` runs the functions that the template places in the VPC. Call `stop` even if this fails. */
  async start(inVpc?: Wrapper, wanted?: Wanted): Promise<void> {
    this.inVpc = inVpc;
    this.directory = await mkdtemp(join(tmpdir(), 'keelson-aws-'));
    this.cleanups.push(() => rm(this.directory, { recursive: true, force: true }));
    this.moto = await startMoto({ invoke: (resource, event) => this.runStep(resource, event) });
    this.cleanups.push(() => this.moto.stop());
    this.sfn = new SFNClient(this.moto.clientConfig);
    this.recorder = new Recorder(this.moto.endpoint);
    await this.serve(this.recorder.server.listen(join(this.directory, 'aws.sock')));
    await this.deploy(wanted);
  }

  /** The stack that it makes takes the place of any earlier one. */
  async deploy(wanted?: Wanted): Promise<void> {
    await this.lambdas?.stop();
    const { template, stackId } = await deployStack(this.moto, wanted);
    Object.assign(this, { template, stackId });
    this.url = await this.front(template.api());
    this.grantsUrl = await this.front(template.api('operators', 'grants'));
    this.agentsUrl = await this.front(template.api('public'));

    const { directory, inVpc } = this;
    const node = await installNode(template.functions().get('api')?.Runtime);
    const urls: Record<string, Record<string, string>> = {
      'test-agents-api': { KEELSON_AGENT_URL: this.agentsUrl },
      'cluster-resource': { KEELSON_URL: this.url },
    };
    if (wanted?.options?.sites) {
      const relay = await RelayFront.open(template, (name, event) => this.lambdas.invoke(name, event));
      this.relay = relay;
      this.cleanups.push(() => relay.close());
      for (const name of template.functions().keys())
        urls[name] = { ...urls[name], KEELSON_RELAY: relay.url };
    }
    const lambdas = new Lambdas({
      template,
      node,
      directory,
      socket: join(directory, 'aws.sock'),
      inVpc,
      urls,
    });
    this.lambdas = lambdas;
    this.cleanups.push(() => lambdas.stop());
  }

  /** The values of the keys in the agents' usage plan. */
  async apiKeys(): Promise<unknown[]> {
    const usagePlanId = this.template.only('AWS::ApiGateway::UsagePlan').ref;
    const client = new APIGatewayClient(this.moto.clientConfig);
    const [inPlan, existing] = await Promise.all([
      client.send(new GetUsagePlanKeysCommand({ usagePlanId })),
      client.send(new GetApiKeysCommand({})),
    ]);
    // moto leaves a deleted key in its plan.
    return (inPlan.items ?? [])
      .filter(({ id }) => existing.items?.some((key) => key.id === id))
      .map(({ value }) => value);
  }

  /** Opens a way to an API, from the internet or through a VPC endpoint, and returns its URL. */
  async front(api: RestApi, vpceId?: string): Promise<string> {
    const isInUsagePlan = async (key: unknown): Promise<boolean> => (await this.apiKeys()).includes(key);
    const server = createFront(this.template, { api, vpceId, isInUsagePlan }, (name, event) =>
      this.lambdas.invoke(name, event),
    );
    await this.serve(server.listen(0, '127.0.0.1'));
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}/${api.stage.StageName}`;
  }

  async stop(): Promise<void> {
    for (const cleanup of this.cleanups.splice(0).reverse()) await cleanup();
  }

  /** Runs the real CLI as a caller who has one of the managed policies. */
  keelson(policy: string, ...args: string[]): Promise<CommandResult> {
    return runNode([CLI, ...args], {
      HOME: this.directory,
      KEELSON_URL: this.urlFor(policy),
      KEELSON_HOME: join(this.directory, 'unused-home'),
      KEELSON_PASSPHRASE: 'a passphrase for tests',
      AWS_ACCESS_KEY_ID: policy,
    });
  }

  client(policy: string, url = this.urlFor(policy)): KeelsonClient {
    const credentials = { accessKeyId: policy, secretAccessKey: SECRET_KEY };
    return new KeelsonClient(awsTransport(url, { region: MOTO_REGION, credentials }));
  }

  /** Fires the schedule's rule, and waits for the execution that it starts. */
  async tick(): Promise<DescribeExecutionOutput> {
    const rule = this.template
      .all('AWS::Events::Rule')
      .find(({ Properties }) => Properties.ScheduleExpression?.includes('minutes'));
    const [{ Arn, Input }] = rule?.Properties.Targets ?? [];
    const start = new StartExecutionCommand({ stateMachineArn: Arn, input: Input, name: randomUUID() });
    return this.ended(String((await this.sfn.send(start)).executionArn));
  }

  /** Fires the daily rule, as if so many days had passed. */
  sweep(days: number): Promise<unknown> {
    const rule = this.template
      .all('AWS::Events::Rule')
      .find(({ Properties }) => Properties.ScheduleExpression === 'rate(1 day)');
    const time = new Date(Date.now() + days * 86_400_000).toISOString();
    return this.lambdas.invoke(this.template.functionAt(rule?.Properties.Targets[0].Arn), { time });
  }

  async putBlob(Key: string): Promise<void> {
    const Bucket = this.template.only('AWS::S3::Bucket').ref;
    const client = new S3Client({ ...this.moto.clientConfig, forcePathStyle: true });
    await client.send(new PutObjectCommand({ Bucket, Key, Body: 'sealed' }));
  }

  /** As if the time to the cluster's next check had passed. */
  makeDue(cluster: string): Promise<void> {
    return this.editItem('CLUSTERS', cluster, { UpdateExpression: 'REMOVE nextCheckAt' });
  }

  /** As if the last heartbeat had arrived an hour ago. */
  silenceAgent(clusterId: string): Promise<void> {
    return this.editItem(`AGENT#${clusterId}`, 'HEARTBEAT', {
      UpdateExpression: 'SET receivedAt = :then',
      ExpressionAttributeValues: { ':then': { S: new Date(Date.now() - 3_600_000).toISOString() } },
    });
  }

  /** As if 90 days had passed: the run names an execution that Step Functions does not have. */
  forgetHistory(cluster: string, id: string, executionArn: string): Promise<void> {
    return this.editItem(`RUNS#${cluster}`, id, {
      UpdateExpression: 'SET executionArn = :gone',
      ExpressionAttributeValues: { ':gone': { S: `${executionArn}-gone` } },
    });
  }

  async ended(executionArn: string): Promise<DescribeExecutionOutput> {
    for (;;) {
      const execution = await this.sfn.send(new DescribeExecutionCommand({ executionArn }));
      if (execution.status !== 'RUNNING') return execution;
      await sleep(200);
    }
  }

  /** All that the Step Functions console would show of an execution, as JSON. */
  async history(executionArn: string): Promise<string> {
    const events: unknown[] = [];
    for await (const page of paginateGetExecutionHistory({ client: this.sfn }, { executionArn })) {
      events.push(...(page.events ?? []));
    }
    return JSON.stringify(events);
  }

  /** Holds every call of a step, so that a test can act while an execution is there. */
  hold(step: string): Hold {
    let open = (_isWanted: boolean): void => {};
    const wanted = new Promise<boolean>((resolve) => {
      open = resolve;
    });
    const reached = new Promise<void>((resolve) => {
      this.intercept = async (name, _event, invoke) => {
        if (name !== step) return invoke();
        resolve();
        return (await wanted) ? invoke() : {};
      };
    });
    const release = (): void => {
      this.intercept = undefined;
      open(true);
    };
    const stop = async (executionArn: string): Promise<void> => {
      await this.sfn.send(new StopExecutionCommand({ executionArn }));
      // Unlike Step Functions, moto ends a stopped execution only once its tasks have returned.
      open(false);
      await this.ended(executionArn);
      release();
    };
    return { reached, release, stop };
  }

  /** Sends the status change of an execution that has ended to the targets of the rules that match it. */
  async announce(executionArn: string): Promise<void> {
    const {
      stateMachineArn,
      name,
      status,
      input,
      error = null,
      cause = null,
    } = await this.ended(executionArn);
    const event = {
      source: 'aws.states',
      'detail-type': 'Step Functions Execution Status Change',
      resources: [executionArn],
      detail: { executionArn, stateMachineArn, name, status, input, output: null, error, cause },
    };
    for (const { Properties } of this.template.all('AWS::Events::Rule')) {
      if (!Properties.EventPattern || !matches(Properties.EventPattern, event)) continue;
      for (const { Arn } of Properties.Targets)
        await this.lambdas.invoke(this.template.functionAt(Arn), event);
    }
  }

  private urlFor(policy: string): string {
    return policy === 'Grantee' ? this.grantsUrl : this.url;
  }

  private async editItem(pk: string, sk: string, edit: Partial<UpdateItemInput>): Promise<void> {
    const TableName = this.template.only('AWS::DynamoDB::Table').ref;
    const command = new UpdateItemCommand({ ...edit, TableName, Key: { pk: { S: pk }, sk: { S: sk } } });
    await new DynamoDBClient(this.moto.clientConfig).send(command);
  }

  private runStep(resource: string, event: unknown): Promise<unknown> {
    const name = this.template.functionAt(resource);
    const invoke = (): Promise<unknown> => this.lambdas.invoke(name, event);
    return this.intercept ? this.intercept(name, event, invoke) : invoke();
  }

  private async serve(server: Server): Promise<void> {
    this.cleanups.push(() => server.close().closeAllConnections());
    await once(server, 'listening');
  }
}
