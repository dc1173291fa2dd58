import { ArnFormat, Fn, Stack } from 'aws-cdk-lib';
import { Effect, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { Need } from '../../functions/runtime/need.ts';
import { EVENT_SOURCE } from './lambda/environment.ts';
import type { Storage } from './storage.ts';

type Listed = Exclude<
  keyof Need,
  'surveys' | 'publishes' | 'dials' | 'watchesTicks' | 'readsSecrets' | 'relays'
>;

/**
 * The ARN of a machine or an execution, from its name. A function cannot refer to a machine that calls it.
 * There are hundreds, and `Fn::Sub` takes far less of a template's megabyte than `Fn::Join`.
 */
export function statesArn(resource: 'stateMachine' | 'execution', name: string): string {
  return Fn.sub(`arn:\${AWS::Partition}:states:\${AWS::Region}:\${AWS::AccountId}:${resource}:${name}`);
}

function allow(action: string, resources: string[], conditions?: Record<string, object>): PolicyStatement {
  return new PolicyStatement({ actions: [action], resources, conditions });
}

/** What the roles name. */
export interface Surroundings {
  deployment: string;
  storage: Storage;
  usagePlanId: string;
  /** As in `secrets_manager:keelson/*`. */
  secrets: string[];
}

/** That service decrypts in the caller's name, and nothing but its own data. */
function decryptThrough(services: string[], key: string): PolicyStatement {
  const hosts = services.map((service) => `${service}.*.amazonaws.com`);
  return allow('kms:Decrypt', [key], { StringLike: { 'kms:ViaService': hosts } });
}

function secretStatements(stack: Stack, patterns: string[]): PolicyStatement[] {
  const reading = patterns.map((pattern) => {
    const [store, name = ''] = pattern.split(':');
    if (store === 'ssm')
      return allow('ssm:GetParameter', [
        stack.formatArn({ service: 'ssm', resource: 'parameter', resourceName: name.replace(/^\//, '') }),
      ]);
    // Secrets Manager ends each ARN with six characters of its own.
    const resourceName = name.endsWith('*') ? name : `${name}-??????`;
    const arnFormat = ArnFormat.COLON_RESOURCE_NAME;
    return allow('secretsmanager:GetSecretValue', [
      stack.formatArn({ service: 'secretsmanager', resource: 'secret', resourceName, arnFormat }),
    ]);
  });
  const anyKey = stack.formatArn({ service: 'kms', resource: 'key', resourceName: '*' });
  return reading.length > 0 ? [...reading, decryptThrough(['secretsmanager', 'ssm'], anyKey)] : [];
}

/** Turns what a function does into what its role allows. */
export function statementsFor(
  needs: Need[],
  { deployment, storage, usagePlanId, secrets }: Surroundings,
): PolicyStatement[] {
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
  const objects =
    (pattern: string): Grant =>
    (actions) =>
      actions.map((action) => allow(`s3:${action}`, [storage.bucket.arnForObjects(pattern)]));
  const machines =
    (actions: string[], resource: 'stateMachine' | 'execution', suffix = ''): Grant =>
    (names) => [
      new PolicyStatement({
        actions: actions.map((action) => `states:${action}`),
        resources: names.map((name) => statesArn(resource, `${deployment}-${name}${suffix}`)),
      }),
    ];

  const managing = (action: string, ...paths: string[]): PolicyStatement =>
    allow(
      `apigateway:${action}`,
      paths.map((path) => `arn:${stack.partition}:apigateway:${stack.region}::${path}`),
    );
  const planKeys = `/usageplans/${usagePlanId}/keys`;

  const grants: Record<Listed, Grant> = {
    get: items('GetItem'),
    query: items('Query'),
    put: items('PutItem'),
    update: items('UpdateItem'),
    delete: items('DeleteItem'),
    open: (purposes) => [keys('Decrypt', purposes), blobs('GetObject', purposes)],
    seal: (purposes) => [keys('GenerateDataKey', purposes), blobs('PutObject', purposes)],
    discard: (purposes) => [blobs('DeleteObject', purposes)],
    copies: objects('snapshots/*'),
    bundles: objects('bundles/*'),
    quotas: (uses) =>
      uses.flatMap((use) =>
        use === 'admit'
          ? [managing('GET', planKeys, '/apikeys'), managing('POST', planKeys, '/apikeys')]
          : [managing('GET', planKeys), managing('DELETE', '/apikeys/*')],
      ),
    start: machines(['StartExecution'], 'stateMachine'),
    describe: machines(['DescribeExecution'], 'execution', ':*'),
    stop: machines(['StopExecution'], 'execution', ':*'),
    review: machines(['GetExecutionHistory', 'DescribeStateMachineForExecution'], 'execution', ':*'),
  };
  const statements = Object.entries(grants).flatMap(([kind, grant]) => {
    const values = new Set(needs.flatMap((need): string[] => need[kind as Listed] ?? []));
    return values.size > 0 ? grant([...values].sort()) : [];
  });
  if (needs.some((need) => need.readsSecrets)) statements.push(...secretStatements(stack, secrets));
  if (needs.some((need) => need.watchesTicks))
    statements.push(...machines(['DescribeStateMachine', 'ListExecutions'], 'stateMachine')(['reconcile']));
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

/** What every function needs: to use the table, which is under the key. */
export function commonStatements({ storage }: Surroundings): PolicyStatement[] {
  return [decryptThrough(['dynamodb'], storage.key.keyArn)];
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
