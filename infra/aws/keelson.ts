import { Duration, Fn, Lazy, Stack, Tags, Token } from 'aws-cdk-lib';
import type { RestApiBase } from 'aws-cdk-lib/aws-apigateway';
import type { Alarm } from 'aws-cdk-lib/aws-cloudwatch';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import type { ISecurityGroup } from 'aws-cdk-lib/aws-ec2';
import { Rule, RuleTargetInput, Schedule } from 'aws-cdk-lib/aws-events';
import * as targets from 'aws-cdk-lib/aws-events-targets';
import { type IManagedPolicy, PermissionsBoundary } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { LogLevel, type StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import type { MachineName } from '../../shared/contract/execution.ts';
import { secretPatternSchema } from '../../shared/contract/stored-secrets.ts';
import { MACHINE_NAMES } from '../../workflows/workflows.ts';
import { createMachine } from '../machines.ts';
import { AgentApi, type AgentApiOptions } from './agent-api.ts';
import { Api, type ApiOptions } from './api.ts';
import { Functions, type HostNetwork } from './functions.ts';
import { Monitoring } from './monitoring.ts';
import { deploymentNameSchema } from './options.ts';
import { Policies } from './policies.ts';
import { Relay } from './relay.ts';
import { RETAINED, type StateOptions, Storage } from './storage.ts';

const TICK = Duration.minutes(5);

export interface KeelsonProps {
  /**
   * Starts the names of the state machines and functions, so it must be unique in the account and region.
   * @default the stack's name
   */
  name?: string;
  /**
   * Where the steps that connect to hosts run.
   * @default outside any VPC, from where they reach public addresses only
   */
  network?: HostNetwork;
  /** @default a public API */
  api?: ApiOptions;
  /** @default only a private API for agents */
  agents?: AgentApiOptions;
  /**
   * Adds the relay through which sites that cannot be dialled are reached.
   * @default false
   */
  sites?: boolean;
  /** @default the alarms notify no one */
  alarmTopic?: ITopic;
  /** @default a new key, table and bucket */
  state?: StateOptions;
  /**
   * What specs may refer to, as in `secrets_manager:keelson/*` or `ssm:/keelson/ssh-key`.
   * @default nothing
   */
  secrets?: string[];
  /** For every role. */
  permissionsBoundary?: IManagedPolicy;
  tags?: Record<string, string>;
  /** A regional one, for every stage of every API. */
  webAclArn?: string;
  /** By function, as in `{ api: 10 }`. It is also the most that the function runs at once. */
  reservedConcurrency?: Record<string, number>;
  /** Logs each state of each execution. */
  machineLogs?: boolean;
  /** Sends X-Ray traces from the state machines and the functions. */
  tracing?: boolean;
}

/** Keelson's control plane. Its table, key and bucket are kept when it is deleted. */
export class Keelson extends Construct {
  /** The value for `KEELSON_URL`. */
  readonly url: string;
  /** The value for those who have `policies.grantee`. */
  readonly grantsUrl: string;
  readonly api: RestApiBase;
  /** What `api.domain` has to lead to in DNS. */
  readonly domainTarget?: string;
  /** The agents' APIs, and their URLs. */
  readonly agents: AgentApi;
  /** What the connectors of sites dial. Undefined without `sites`. */
  readonly relayUrl?: string;
  readonly policies: Policies;
  readonly machines: Record<MachineName, StateMachine>;
  readonly alarms: Alarm[];
  /** Those of the steps that connect to hosts: admit them on the SSH port. Empty without `network`. */
  readonly securityGroups: ISecurityGroup[];
  readonly table: ITable;
  readonly key: IKey;
  readonly bucket: IBucket;

  constructor(
    scope: Construct,
    id: string,
    private readonly props: KeelsonProps = {},
  ) {
    super(scope, id);
    const name = deploymentNameSchema.safeParse(props.name ?? Stack.of(this).stackName);
    if (!name.success) throw new Error(`Set Keelson's \`name\`. ${name.error.issues[0]?.message}`);
    const deployment = name.data;

    const { tracing, webAclArn } = props;
    const { secrets = [] } = props;
    const wrong = secrets
      .filter((each) => !Token.isUnresolved(each))
      .flatMap((each) => secretPatternSchema.safeParse(each).error?.issues ?? []);
    if (wrong[0]) throw new Error(`Correct Keelson's \`secrets\`. ${wrong[0].message}`);
    if (props.permissionsBoundary) PermissionsBoundary.of(this).apply(props.permissionsBoundary);
    // CloudFormation does not take tags for a dashboard in every partition.
    const excludeResourceTypes = ['AWS::CloudWatch::Dashboard'];
    for (const [key, value] of Object.entries(props.tags ?? {}))
      Tags.of(this).add(key, value, { excludeResourceTypes });

    const storage = new Storage(this, 'Storage', props.state);
    const usagePlanId = Lazy.string({ produce: () => this.agents.usagePlan.usagePlanId });
    const surroundings = { deployment, storage, secrets, usagePlanId };
    const relay = props.sites ? new Relay(this, 'Relay', surroundings) : undefined;
    const functions = new Functions(this, 'Functions', {
      ...surroundings,
      relay,
      agents: {
        url: Lazy.string({ produce: () => (this.agents.hasDefaultUrl ? this.agents.url : '') }),
        isPublic: props.agents?.public ?? false,
      },
      network: props.network,
      reservedConcurrency: props.reservedConcurrency,
      tracing,
    });
    relay?.serve(functions.named('relay'), functions.uriOf('relay'));
    this.relayUrl = relay?.url;
    // States pass only names and ids, so their data may be logged.
    const logs = props.machineLogs
      ? { destination: this.machineLogGroup(deployment), level: LogLevel.ALL, includeExecutionData: true }
      : undefined;
    const machines = MACHINE_NAMES.map((machine) => [
      machine,
      createMachine(this, machine, (step) => functions.named(step), {
        stateMachineName: `${deployment}-${machine}`,
        logs,
        tracingEnabled: tracing,
      }),
    ]);
    this.machines = Object.fromEntries(machines) as Record<MachineName, StateMachine>;

    new Rule(this, 'Schedule', {
      description: 'Checks the clusters that are due',
      schedule: Schedule.rate(TICK),
      targets: [
        // A tick that is late is worth nothing: the next one does the same.
        new targets.SfnStateMachine(this.machines.reconcile, {
          input: RuleTargetInput.fromObject({}),
          maxEventAge: TICK,
        }),
      ],
    });
    new Rule(this, 'Sweep', {
      description: 'Deletes the large values that no item names',
      schedule: Schedule.rate(Duration.days(1)),
      targets: [new targets.LambdaFunction(functions.named('sweep-blobs'))],
    });
    new Rule(this, 'Ended', {
      description: 'Frees the lock and records the result of an execution that did not do so itself',
      eventPattern: {
        source: ['aws.states'],
        detailType: ['Step Functions Execution Status Change'],
        detail: {
          status: ['FAILED', 'TIMED_OUT', 'ABORTED'],
          stateMachineArn: Object.values(this.machines).map((machine) => machine.stateMachineArn),
        },
      },
      targets: [new targets.LambdaFunction(functions.named('finish'))],
    });

    const api = new Api(this, 'Api', {
      ...props.api,
      deployment,
      functions,
      webAclArn,
    });
    this.url = api.url;
    this.grantsUrl = api.grantsUrl;
    this.api = api.rest;
    this.domainTarget = api.domain?.domainNameAliasDomainName;
    this.agents = new AgentApi(this, 'Agents', {
      ...props.agents,
      deployment,
      functions,
      webAclArn,
      operators: api,
    });
    this.policies = new Policies(this, 'Policies', api.rest);
    this.alarms = new Monitoring(this, 'Monitoring', {
      deployment,
      api: api.rest,
      agents: this.agents,
      functions,
      machines: this.machines,
      topic: props.alarmTopic,
    }).alarms;
    this.securityGroups = functions.securityGroups;
    this.table = storage.table;
    this.key = storage.key;
    this.bucket = storage.bucket;
  }

  /** Where a function has to run to call the API. Undefined if that is public. */
  wayToApi(): HostNetwork | undefined {
    const { api, network } = this.props;
    if (!api?.endpoint) return undefined;
    if (!network)
      throw new Error("Keelson's API is private, so it needs `network` for a function to call it from.");
    return { ...network, securityGroups: this.securityGroups };
  }

  /** Under this prefix it needs no room in CloudWatch's resource policy. The stack's id sets it apart from one that was kept. */
  private machineLogGroup(deployment: string): LogGroup {
    const stackId = Fn.select(2, Fn.split('/', Stack.of(this).stackId));
    return new LogGroup(this, 'MachineLogs', {
      logGroupName: `/aws/vendedlogs/states/${deployment}-${stackId}`,
      retention: RetentionDays.THREE_MONTHS,
      removalPolicy: RETAINED,
    });
  }
}
