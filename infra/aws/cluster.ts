import { ArnFormat, CustomResource, Duration, RemovalPolicy, Stack, Token } from 'aws-cdk-lib';
import { Policy, PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { clusterNameSchema } from '../../shared/spec/schema.ts';
import { STEP_TIMEOUT } from '../machines.ts';
import type { ClusterSpec } from '../resource/declared-spec.ts';
import { problemsAtSynthesis } from '../resource/synthesis-check.ts';
import { bundleDirectory, LAMBDA_RUNTIME } from './functions.ts';
import type { Keelson } from './keelson.ts';
import { networkStatements } from './permissions.ts';
import { RETAINED } from './storage.ts';

const MINUTES_A_RESOURCE_WAITS = 55;

export interface KeelsonClusterProps {
  /** The home. It may be in another stack of the same account and region. */
  keelson: Keelson;
  /** It cannot be changed. */
  name: string;
  /** It may hold tokens, such as an instance's address. Each secret must be a reference. */
  spec: ClusterSpec;
  /** What a change may remove with its data, as `NODE@GENERATION`. A change that lacks one fails, and names it. */
  confirm?: string[];
  /** Takes over a cluster of this name that the home has already. */
  adopt?: boolean;
  /**
   * With `DESTROY`, deleting the resource erases the cluster from its hosts.
   * @default RemovalPolicy.RETAIN
   */
  removalPolicy?: RemovalPolicy.RETAIN | RemovalPolicy.DESTROY;
  /**
   * How long a deployment waits for a change, at least. The run itself goes on.
   * @default 3 hours
   */
  timeout?: Duration;
}

/** The function that answers CloudFormation. A home has one, with an operator's rights, once it has such a cluster. */
class Provider extends Construct {
  readonly serviceToken: string;

  static of(keelson: Keelson): Provider {
    return (keelson.node.tryFindChild('ClusterResource') as Provider | undefined) ?? new Provider(keelson);
  }

  private constructor(keelson: Keelson) {
    super(keelson, 'ClusterResource');
    const network = keelson.wayToApi();
    const role = new Role(this, 'Role', {
      assumedBy: new ServicePrincipal('lambda.amazonaws.com'),
      managedPolicies: [keelson.policies.operator],
    });
    const stacks = Stack.of(this).formatArn({
      service: 'cloudformation',
      resource: 'stack',
      resourceName: '*',
      arnFormat: ArnFormat.SLASH_RESOURCE_NAME,
    });
    const describe = new PolicyStatement({ actions: ['cloudformation:DescribeStacks'], resources: [stacks] });
    for (const statement of [describe, ...(network ? networkStatements() : [])]) role.addToPolicy(statement);
    const logGroup = new LogGroup(this, 'Logs', {
      retention: RetentionDays.THREE_MONTHS,
      removalPolicy: RETAINED,
    });
    logGroup.grantWrite(role);
    const handler = new lambda.Function(this, 'Function', {
      code: lambda.Code.fromAsset(bundleDirectory()),
      handler: 'cluster-resource.handler',
      runtime: LAMBDA_RUNTIME,
      architecture: lambda.Architecture.ARM_64,
      // It mostly waits.
      memorySize: 256,
      timeout: STEP_TIMEOUT,
      role,
      logGroup,
      environment: { KEELSON_URL: keelson.url },
      ...(network && {
        vpc: network.vpc,
        vpcSubnets: network.subnets,
        securityGroups: network.securityGroups,
      }),
    });
    // Apart from the role's own policy, on which the function depends.
    const again = new PolicyStatement({
      actions: ['lambda:InvokeFunction'],
      resources: [handler.functionArn],
    });
    new Policy(this, 'HandOn', { roles: [role], statements: [again] });
    this.serviceToken = handler.functionArn;
  }
}

/** A cluster that the stack creates, changes and, only if told so, destroys. */
export class KeelsonCluster extends Construct {
  /** What refers to this waits until the cluster is ready. */
  readonly clusterName: string;

  constructor(scope: Construct, id: string, props: KeelsonClusterProps) {
    super(scope, id);
    const { keelson, name, spec, confirm, adopt, removalPolicy = RemovalPolicy.RETAIN } = props;
    const wrongName = Token.isUnresolved(name) ? undefined : clusterNameSchema.safeParse(name).error;
    const problems = [
      ...(wrongName ? [`name: ${wrongName.issues[0]?.message}`] : []),
      // A stack that fails to be created may be deleted outright, which cannot be told from a deletion that was meant.
      ...(adopt && removalPolicy !== RemovalPolicy.RETAIN
        ? ['removalPolicy: Adopt the cluster first. Then take `adopt` out, and set this.']
        : []),
      ...problemsAtSynthesis(name, spec),
    ];
    if (problems.length > 0) throw new Error([`${this.node.path} is not valid:`, ...problems].join('\n  '));

    const { serviceToken } = Provider.of(keelson);
    let last = new CustomResource(this, 'Resource', {
      serviceToken,
      resourceType: 'Custom::KeelsonCluster',
      removalPolicy,
      // As text, or CloudFormation would turn its numbers and booleans into that.
      properties: { Name: name, Spec: Stack.of(this).toJsonString(spec), Confirm: confirm, Adopt: adopt },
    });
    last.node.addDependency(keelson);
    // CloudFormation gives one resource an hour, so each of these waits on where the last left off.
    const minutes = (props.timeout ?? Duration.hours(3)).toMinutes({ integral: false });
    const waits = Math.max(1, Math.ceil(minutes / MINUTES_A_RESOURCE_WAITS) - 1);
    for (let number = 1; number <= waits; number++) {
      last = new CustomResource(this, `Wait${number}`, {
        serviceToken,
        resourceType: 'Custom::KeelsonClusterWait',
        properties: { Name: name, ExecutionId: last.getAttString('ExecutionId'), IsLast: number === waits },
      });
    }
    this.clusterName = last.getAttString('Name');
  }
}
