import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { Duration, Fn } from 'aws-cdk-lib';
import { type ISecurityGroup, type IVpc, SecurityGroup, type SubnetSelection } from 'aws-cdk-lib/aws-ec2';
import { ManagedPolicy, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import type { Need } from '../../functions/runtime/need.ts';
import { STEP_TIMEOUT } from '../machines.ts';
import { MEMORY_MEBIBYTES, type Settings } from './lambda/environment.ts';
import { NEEDS } from './needs.ts';
import {
  commonStatements,
  networkStatements,
  type Surroundings,
  statementsFor,
  statesArn,
} from './permissions.ts';
import type { Relay } from './relay.ts';
import { isApiFunction } from './routes.ts';
import { RETAINED } from './storage.ts';

export const LAMBDA_RUNTIME = lambda.Runtime.NODEJS_24_X;

/** All that API Gateway waits. */
const API_TIMEOUT = Duration.seconds(29);

export interface HostNetwork {
  vpc: IVpc;
  /**
   * They need a route to the hosts, and a NAT gateway or endpoints for DynamoDB, S3, KMS, Step Functions and
   * EventBridge.
   * @default the VPC's private subnets
   */
  subnets?: SubnetSelection;
  /** @default a new group that allows every outbound connection and no inbound one */
  securityGroups?: ISecurityGroup[];
}

interface FunctionsProps extends Surroundings {
  agents: { url: string; isPublic: boolean };
  /** Without it, there is no function for it either. */
  relay?: Relay;
  network?: HostNetwork;
  reservedConcurrency?: Record<string, number>;
  tracing?: boolean;
}

/** The build's output: an entry point for each function, and the chunks that they share. */
export function bundleDirectory(): string {
  return join(dirname(createRequire(import.meta.url).resolve('keelson/package.json')), 'dist', 'lambda');
}

/** It has no versions. CDK's grants would cover them all the same, in each machine's role and at a twentieth of the template. */
class UnversionedFunction extends lambda.Function {
  override get resourceArnsForGrantInvoke(): string[] {
    return [this.functionArn];
  }
}

/** Every Lambda function, each with a role of its own. */
export class Functions extends Construct {
  /** One group for all, so that one query follows a run through its steps. */
  readonly logs = new LogGroup(this, 'Logs', {
    retention: RetentionDays.THREE_MONTHS,
    removalPolicy: RETAINED,
  });
  readonly securityGroups: ISecurityGroup[] = [];
  private readonly deployment: string;
  private readonly byName: Map<string, lambda.Function>;

  constructor(scope: Construct, id: string, props: FunctionsProps) {
    super(scope, id);
    const { deployment, storage, agents, relay, network, reservedConcurrency = {} } = props;
    this.deployment = deployment;
    const wanted = Object.entries(NEEDS).filter(([name]) => relay || name !== 'relay');
    for (const [name, count] of Object.entries(reservedConcurrency)) {
      if (!wanted.some(([each]) => each === name))
        throw new Error(`Concurrency is reserved for "${name}", but there is no such function.`);
      if (count < 1) throw new Error(`With a reserved concurrency of ${count}, "${name}" could never run.`);
    }
    const code = lambda.Code.fromAsset(bundleDirectory());
    const environment: Settings = {
      KEELSON_DEPLOYMENT: deployment,
      KEELSON_TABLE: storage.table.tableName,
      KEELSON_KEY: storage.key.keyArn,
      KEELSON_BUCKET: storage.bucket.bucketName,
      KEELSON_MACHINE_ARN_PREFIX: statesArn('stateMachine', `${deployment}-`),
      KEELSON_AGENT_URL: agents.url,
      KEELSON_AGENTS_ARE_PUBLIC: String(agents.isPublic),
      KEELSON_AGENT_PLAN: props.usagePlanId,
      ...(relay && { KEELSON_RELAY: relay.url }),
    };
    if (network) {
      const description = 'The Keelson steps that connect to hosts';
      this.securityGroups = network.securityGroups ?? [
        new SecurityGroup(this, 'Steps', { vpc: network.vpc, description }),
      ];
    }

    // Shared, since a copy in each role would take a tenth of the template's megabyte.
    const common = new ManagedPolicy(this, 'Common', { statements: commonStatements(props) });
    this.logs.grantWrite(common);
    const attaching = network && new ManagedPolicy(this, 'Attaching', { statements: networkStatements() });

    const create = ([name, needs]: [string, Need[]]): lambda.Function => {
      const parent = new Construct(this, name);
      const placement = network && needs.some((need) => need.dials) ? network : undefined;
      const role = new Role(parent, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
      for (const statement of statementsFor(needs, props)) role.addToPolicy(statement);
      if (placement && attaching) role.addManagedPolicy(attaching);
      role.addManagedPolicy(common);
      if (relay && needs.some((need) => need.dials)) role.addManagedPolicy(relay.dialling);
      if (relay && needs.some((need) => need.relays)) role.addToPolicy(relay.managing());
      return new UnversionedFunction(parent, 'Function', {
        functionName: `${deployment}-${name}`,
        code,
        handler: `${name}.handler`,
        runtime: LAMBDA_RUNTIME,
        architecture: lambda.Architecture.ARM_64,
        memorySize: MEMORY_MEBIBYTES,
        timeout: isApiFunction(name) || ['agent-api', 'relay'].includes(name) ? API_TIMEOUT : STEP_TIMEOUT,
        role,
        environment: needs.some((need) => need.readsSecrets)
          ? { ...environment, KEELSON_SECRETS: props.secrets.join(',') }
          : environment,
        reservedConcurrentExecutions: reservedConcurrency[name],
        tracing: props.tracing ? lambda.Tracing.ACTIVE : undefined,
        logGroup: this.logs,
        loggingFormat: lambda.LoggingFormat.JSON,
        ...(placement && {
          vpc: placement.vpc,
          vpcSubnets: placement.subnets,
          securityGroups: this.securityGroups,
        }),
      });
    };
    this.byName = new Map(wanted.map((entry) => [entry[0], create(entry)]));
  }

  /** By which API Gateway calls it. It is no reference, since the functions in turn refer to the agents' API. */
  uriOf(name: string): string {
    const arn = `arn:\${AWS::Partition}:lambda:\${AWS::Region}:\${AWS::AccountId}:function:${this.deployment}-${name}`;
    return Fn.sub(
      `arn:\${AWS::Partition}:apigateway:\${AWS::Region}:lambda:path/2015-03-31/functions/${arn}/invocations`,
    );
  }

  named(name: string): lambda.Function {
    const found = this.byName.get(name);
    if (!found) throw new Error(`There is no function ${name}.`);
    return found;
  }
}
