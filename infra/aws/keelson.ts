import { Duration, Lazy, Stack } from 'aws-cdk-lib';
import type { RestApi } from 'aws-cdk-lib/aws-apigateway';
import type { Alarm } from 'aws-cdk-lib/aws-cloudwatch';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import type { ISecurityGroup } from 'aws-cdk-lib/aws-ec2';
import { Rule, RuleTargetInput, Schedule } from 'aws-cdk-lib/aws-events';
import * as targets from 'aws-cdk-lib/aws-events-targets';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import type { MachineName } from '../../shared/contract/execution.ts';
import { MACHINE_NAMES } from '../../workflows/workflows.ts';
import { createMachine } from '../machines.ts';
import { AgentApi, type AgentApiOptions } from './agent-api.ts';
import { Api, type ApiOptions } from './api.ts';
import { Functions, type HostNetwork } from './functions.ts';
import { Monitoring } from './monitoring.ts';
import { deploymentNameSchema } from './options.ts';
import { Policies } from './policies.ts';
import { Storage } from './storage.ts';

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
  /** @default a public and a private API for agents, or only the private one if `api` is private */
  agents?: AgentApiOptions;
  /** @default the alarms notify no one */
  alarmTopic?: ITopic;
}

/** Keelson's control plane. Its table, key and bucket are kept when it is deleted. */
export class Keelson extends Construct {
  /** The value for `KEELSON_URL`. */
  readonly url: string;
  /** The value for those who have `policies.grantee`. */
  readonly grantsUrl: string;
  readonly api: RestApi;
  /** The agents' APIs, and their URLs. */
  readonly agents: AgentApi;
  readonly policies: Policies;
  readonly machines: Record<MachineName, StateMachine>;
  readonly alarms: Alarm[];
  /** Those of the steps that connect to hosts: admit them on the SSH port. Empty without `network`. */
  readonly securityGroups: ISecurityGroup[];
  readonly table: ITable;
  readonly key: IKey;
  readonly bucket: IBucket;

  constructor(scope: Construct, id: string, props: KeelsonProps = {}) {
    super(scope, id);
    const name = deploymentNameSchema.safeParse(props.name ?? Stack.of(this).stackName);
    if (!name.success) throw new Error(`Set Keelson's \`name\`. ${name.error.issues[0]?.message}`);
    const deployment = name.data;

    const storage = new Storage(this, 'Storage');
    const agentUrl = Lazy.string({ produce: () => this.agents.url });
    const functions = new Functions(this, 'Functions', {
      deployment,
      storage,
      agentUrl,
      network: props.network,
    });
    const machines = MACHINE_NAMES.map((machine) => [
      machine,
      createMachine(this, machine, (step) => functions.named(step), {
        stateMachineName: `${deployment}-${machine}`,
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
      functionOf: (name) => functions.named(name),
    });
    this.url = api.url;
    this.grantsUrl = api.grantsUrl;
    this.api = api.rest;
    this.agents = new AgentApi(this, 'Agents', {
      ...props.agents,
      deployment,
      handler: functions.named('agent-api'),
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
}
