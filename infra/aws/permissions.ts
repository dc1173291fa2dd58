import { ArnFormat, Stack } from 'aws-cdk-lib';
import { Effect, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { Need } from '../../functions/runtime/need.ts';
import { EVENT_SOURCE } from './lambda/environment.ts';
import type { Storage } from './storage.ts';

type Listed = Exclude<keyof Need, 'surveys' | 'publishes' | 'dials'>;

/** The ARN of a machine or an execution, from its name. A function cannot refer to a machine that calls it. */
export function statesArn(stack: Stack, resource: 'stateMachine' | 'execution', name: string): string {
  const arnFormat = ArnFormat.COLON_RESOURCE_NAME;
  return stack.formatArn({ service: 'states', resource, resourceName: name, arnFormat });
}

function allow(action: string, resources: string[], conditions?: Record<string, object>): PolicyStatement {
  return new PolicyStatement({ actions: [action], resources, conditions });
}

/** Turns what a function does into what its role allows. */
export function statementsFor(needs: Need[], storage: Storage, deployment: string): PolicyStatement[] {
  const stack = Stack.of(storage);
  type Grant = (values: string[]) => PolicyStatement[];

  const items =
    (action: string): Grant =>
    (partitions) => [
      allow(`dynamodb:${action}`, [storage.table.tableArn], {
        'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': partitions },
      }),
    ];
  const keys = (action: string, purposes: string[]): PolicyStatement =>
    allow(`kms:${action}`, [storage.key.keyArn], {
      StringEquals: { 'kms:EncryptionContext:purpose': purposes },
    });
  const blobs = (action: string, purposes: string[]): PolicyStatement =>
    allow(
      `s3:${action}`,
      purposes.map((purpose) => storage.bucket.arnForObjects(`*/${purpose}/*`)),
    );
  const machines =
    (actions: string[], resource: 'stateMachine' | 'execution', suffix = ''): Grant =>
    (names) => [
      new PolicyStatement({
        actions: actions.map((action) => `states:${action}`),
        resources: names.map((name) => statesArn(stack, resource, `${deployment}-${name}${suffix}`)),
      }),
    ];

  const grants: Record<Listed, Grant> = {
    get: items('GetItem'),
    query: items('Query'),
    put: items('PutItem'),
    update: items('UpdateItem'),
    delete: items('DeleteItem'),
    open: (purposes) => [keys('Decrypt', purposes), blobs('GetObject', purposes)],
    seal: (purposes) => [keys('GenerateDataKey', purposes), blobs('PutObject', purposes)],
    discard: (purposes) => [blobs('DeleteObject', purposes)],
    copies: (actions) =>
      actions.map((action) => allow(`s3:${action}`, [storage.bucket.arnForObjects('snapshots/*')])),
    start: machines(['StartExecution'], 'stateMachine'),
    describe: machines(['DescribeExecution'], 'execution', ':*'),
    stop: machines(['StopExecution'], 'execution', ':*'),
    review: machines(['GetExecutionHistory', 'DescribeStateMachineForExecution'], 'execution', ':*'),
  };
  const statements = Object.entries(grants).flatMap(([kind, grant]) => {
    const values = new Set(needs.flatMap((need): string[] => need[kind as Listed] ?? []));
    return values.size > 0 ? grant([...values].sort()) : [];
  });
  if (needs.some((need) => need.surveys)) {
    statements.push(
      allow('dynamodb:Scan', [storage.table.tableArn]),
      allow('s3:ListBucket', [storage.bucket.bucketArn]),
    );
  }
  if (!needs.some((need) => need.publishes)) return statements;
  const bus = stack.formatArn({ service: 'events', resource: 'event-bus', resourceName: 'default' });
  const source = { 'ForAllValues:StringEquals': { 'events:source': EVENT_SOURCE } };
  return [...statements, allow('events:PutEvents', [bus], source)];
}

/** Lambda attaches a function to a VPC with the function's role. The function's own code is denied the same. */
export function networkStatements(): PolicyStatement[] {
  const actions = [
    'ec2:CreateNetworkInterface',
    'ec2:DescribeNetworkInterfaces',
    'ec2:DescribeSubnets',
    'ec2:DeleteNetworkInterface',
    'ec2:AssignPrivateIpAddresses',
    'ec2:UnassignPrivateIpAddresses',
  ];
  const fromCode = { ArnLike: { 'lambda:SourceFunctionArn': 'arn:*:lambda:*:*:function:*' } };
  return [
    new PolicyStatement({ actions, resources: ['*'] }),
    new PolicyStatement({ effect: Effect.DENY, actions, resources: ['*'], conditions: fromCode }),
  ];
}
