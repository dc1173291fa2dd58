import { App, Stack } from 'aws-cdk-lib';
import { AwsSolutionsChecks } from 'cdk-nag';
import { describe, expect, it } from 'vitest';
import { Keelson } from '../../../index.ts';
import { readOptions } from '../../../infra/aws/options.ts';
import { createStack } from '../../../infra/aws/stack.ts';
import { apiErrorSchema } from '../../../shared/contract/requests.ts';
import { OPTION_SETS, PRIVATE_OPTIONS, synthesize, Template } from '../../support/aws/template.ts';

/** The findings of cdk-nag that stand: the rule, where, and why. */
const EXCEPTIONS: [rule: RegExp, path: RegExp, reason: string][] = [
  [
    /IAM5\[Resource::(<\w*Bucket\w*\.Arn>|.*kept-bucket)\/\*\/\w+\/\*\]/,
    /Functions/,
    'Blobs have random names under a cluster and a purpose.',
  ],
  [
    /IAM5\[Resource::(<\w*Bucket\w*\.Arn>|.*kept-bucket)\/snapshots\/\*\]/,
    /Functions/,
    'A backup is named when it is copied.',
  ],
  [/IAM5\[Resource::.*\/bundles\/\*\]/, /Functions/, "A bundle's parts are named by their digests."],
  [/IAM5.*\/@connections\/\*\]/, /Functions\/(relay|transfer-api)\//, 'API Gateway names each connection.'],
  [/-APIG4$/, /Relay/, "The function checks a connector's credential or a step's ticket when it connects."],
  [/-APIG1$/, /Relay/, 'It would have a line for every message. The function records who joins.'],
  [/IAM5\[Resource::.*:execution:Keelson-\w+:\*\]/, /Functions/, 'Executions are named when they start.'],
  [
    /IAM5\[Resource::\*\]/,
    /Functions/,
    "Lambda's network interfaces cannot be named; the code is denied them.",
  ],
  [/IAM5\[Resource::\*\]/, /Machine/, 'Log delivery and X-Ray take no resource.'],
  [
    /IAM5.*\/apikeys\/\*\]/,
    /Functions\/(admit-agent|test-agents-api|record)\//,
    'API Gateway chooses the id of each key.',
  ],
  [
    /IAM5.*:(secret:|parameter\/)keelson\/\*\]/,
    /Functions\/api\//,
    'These are the patterns that were asked for.',
  ],
  [
    /IAM5.*:key\/\*\]/,
    /Functions\/api\//,
    'A secret may be under any key, which only its own service may be asked to use.',
  ],
  [/IAM5\[Resource::.*:execute-api:.*\]/, /Policies/, 'The wildcards stand for path parameters.'],
  [
    /IAM4.*AmazonAPIGatewayPushToCloudWatchLogs/,
    /CloudWatchRole/,
    'API Gateway requires this policy for its logs.',
  ],
  [/-L1$/, /Functions/, 'Node 24 is the long-term release that the bundles are tested on.'],
  [/-S1$/, /Bucket/, 'It holds only ciphertext, and KMS logs each use of the key.'],
  [
    /-SF1$/,
    /Machine/,
    "Step Functions keeps each history for 90 days, and the runs' records stay in the table.",
  ],
  [
    /-SF2$/,
    /Machine/,
    'Time goes on SSH, which X-Ray does not see. Progress events time each step and host.',
  ],
  [/-APIG2$/, /Rest|Agents/, 'Each request is validated against its zod schema.'],
  [/-APIG3$/, /Api\/Rest.*Stage/, 'Only signed requests get past the gateway, which throttles them.'],
  [
    /-APIG3$/,
    /Agents.*Stage/,
    'It is throttled, and the construct exposes it to those who want to pay for WAF.',
  ],
  [
    /-APIG6$/,
    /Stage/,
    'Access logs are on. Execution logs add little, and one switch makes them record specs.',
  ],
];

function inspected(options: Record<string, unknown>): { template: Template; findings: [string, string][] } {
  const findings: [string, string][] = [];
  const json = synthesize(options, (stack) => {
    for (const { ruleName, violatingResources } of new AwsSolutionsChecks().validateScope(stack).violations) {
      for (const { constructPath = '' } of violatingResources) findings.push([ruleName, constructPath]);
    }
  });
  return { template: new Template(json), findings };
}

const all = Object.values(OPTION_SETS).map(inspected);
const [open, closed, company, adopting] = all;

describe('the stack', () => {
  it('passes cdk-nag but for the exceptions, each of which is needed', () => {
    const findings = all.flatMap((each) => each.findings);
    const covers = ([rule, path]: (typeof EXCEPTIONS)[number], finding: [string, string]): boolean =>
      rule.test(finding[0]) && path.test(finding[1]);

    expect(findings.filter((finding) => !EXCEPTIONS.some((each) => covers(each, finding)))).toEqual([]);
    expect(EXCEPTIONS.filter((each) => !findings.some((finding) => covers(each, finding)))).toEqual([]);
  });

  it.for(['AWS::DynamoDB::Table', 'AWS::KMS::Key', 'AWS::S3::Bucket'])(
    'keeps its %s when deleted',
    (type) => {
      expect(open.template.only(type)).toMatchObject({
        DeletionPolicy: expect.stringMatching(/^Retain/),
        UpdateReplacePolicy: 'Retain',
      });
    },
  );

  it('keeps the logical ids of its state, since a new id would start from an empty table', () => {
    const ids = ['AWS::DynamoDB::Table', 'AWS::KMS::Key', 'AWS::S3::Bucket'].map(
      (type) => open.template.only(type).id,
    );

    expect(ids).toEqual([
      'KeelsonStorageTable6B336CE0',
      'KeelsonStorageKeyA5B8EBA3',
      'KeelsonStorageBucket64E3AFB1',
    ]);
  });

  it('places in the VPC only the steps that connect to hosts', () => {
    const placed = ({ template }: typeof open): string[] =>
      [...template.functions()].filter(([, { VpcConfig }]) => VpcConfig).map(([name]) => name);

    expect(placed(open)).toEqual([]);
    expect(placed(closed)).toEqual(expect.arrayContaining(['inspect', 'check-clusters']));
    expect(placed(closed).filter((name) => /api|record|finish|lock/.test(name))).toEqual([]);
  });

  it("gives the gateway's own answers in the API's error format", () => {
    const { responses } = open.template.api();

    expect(Object.keys(responses)).toEqual(expect.arrayContaining(['DEFAULT_4XX', 'DEFAULT_5XX']));
    for (const { responseTemplates } of Object.values(responses))
      apiErrorSchema.parse(
        JSON.parse(responseTemplates['application/json'].replace('$context.error.messageString', '"x"')),
      );
  });

  it('makes each API in one call', () => {
    expect(
      ['Resource', 'Method'].flatMap((type) => company.template.all(`AWS::ApiGateway::${type}`)),
    ).toEqual([]);
  });

  it('protects itself and its table from deletion, and has the table under its key', () => {
    expect(createStack({ autoSynth: false }).terminationProtection).toBe(true);
    expect(open.template.only('AWS::DynamoDB::Table').Properties).toMatchObject({
      DeletionProtectionEnabled: true,
      SSESpecification: { KMSMasterKeyId: open.template.output('StateKey') },
    });
  });

  it('makes no state of its own when it adopts one', () => {
    const { template } = adopting;

    expect(
      ['AWS::DynamoDB::Table', 'AWS::KMS::Key', 'AWS::S3::Bucket'].flatMap((type) => template.all(type)),
    ).toEqual([]);
    expect(template.functions().get('api').Environment.Variables).toMatchObject({
      KEELSON_TABLE: 'kept-table',
      KEELSON_BUCKET: 'kept-bucket',
      KEELSON_KEY: OPTION_SETS.adopting.key,
    });
  });

  it("applies each of a company's options to all that it concerns", () => {
    const { template } = company;
    const each = (type, field) =>
      [...new Set(template.all(type).map(({ Properties }) => JSON.stringify(Properties[field])))].map(
        (text) => text && JSON.parse(text),
      );
    const reserved = [...template.functions()].filter(([, each]) => each.ReservedConcurrentExecutions);

    expect(each('AWS::IAM::Role', 'PermissionsBoundary')).toEqual([OPTION_SETS.company.permissionsBoundary]);
    for (const type of ['AWS::Lambda::Function', 'AWS::DynamoDB::Table', 'AWS::StepFunctions::StateMachine'])
      expect(each(type, 'Tags')).toEqual([
        [
          { Key: 'cost centre', Value: 'a=b' },
          { Key: 'team', Value: 'platform' },
        ],
      ]);
    expect(each('AWS::DynamoDB::Table', 'SSESpecification')).toMatchObject([
      { KMSMasterKeyId: OPTION_SETS.company.key },
    ]);
    expect(each('AWS::ApiGateway::BasePathMapping', 'BasePath')).toEqual(['api', 'grants']);
    expect(each('AWS::WAFv2::WebACLAssociation', 'ResourceArn')).toHaveLength(
      template.all('AWS::ApiGateway::Stage').length,
    );
    expect(reserved.map(([name, each]) => [name, each.ReservedConcurrentExecutions])).toEqual([
      ['api', 10],
      ['agent-api', 5],
    ]);
    expect(each('AWS::StepFunctions::StateMachine', 'LoggingConfiguration')).toMatchObject([
      { Level: 'ALL' },
    ]);
    expect(each('AWS::StepFunctions::StateMachine', 'TracingConfiguration')).toEqual([{ Enabled: true }]);
    expect(each('AWS::Lambda::Function', 'TracingConfig')).toEqual([{ Mode: 'Active' }]);
  });

  it("leaves room under CloudFormation's and IAM's limits", () => {
    const { template } = company;
    // A real ARN is no longer than these, which hold logical ids.
    const largest = (type: string): number =>
      Math.max(
        ...template.all(type).map(({ Properties }) => JSON.stringify(Properties.PolicyDocument).length),
      );

    expect(Object.keys(template.json.Resources).length).toBeLessThan(500 * 0.9);
    expect(JSON.stringify(template.json).length).toBeLessThan(1_000_000 * 0.8);
    // As CDK writes it by default, for an app that has the construct in a stack of its own.
    expect(JSON.stringify(closed.template.json, undefined, 1).length).toBeLessThan(1_000_000 * 0.92);
    expect(JSON.stringify(template.json, undefined, 1).length).toBeLessThan(1_000_000);
    expect(largest('AWS::IAM::Policy')).toBeLessThan(10_240 * 0.8);
    expect(largest('AWS::IAM::ManagedPolicy')).toBeLessThan(6144 * 0.8);
  });

  it("creates no stage before the account has API Gateway's logging role", () => {
    const { id } = open.template.only('AWS::ApiGateway::Account');

    expect(
      open.template.all('AWS::ApiGateway::Stage').map(({ DependsOn }) => DependsOn?.includes(id)),
    ).toEqual([true, true, true]);
  });

  it('refuses to reserve concurrency for a function that it lacks', () => {
    expect(() => new Keelson(new Stack(), 'Keelson', { reservedConcurrency: { apis: 1 } })).toThrow(
      'no such function',
    );
  });

  it('sends every alarm to the topic', () => {
    for (const { Properties } of closed.template.all('AWS::CloudWatch::Alarm')) {
      expect(Properties.AlarmActions).toEqual([PRIVATE_OPTIONS.alarmTopic]);
    }
  });

  it("refuses a name that its functions' names could not hold", () => {
    expect(() => new Keelson(new Stack(new App(), 'x'.repeat(41)), 'Keelson')).toThrow(
      "Set Keelson's `name`",
    );
  });

  it.for([
    [{ vpc: 'vpc-0a1b2c3d' }, 'subnets: Give both'],
    [{ vpc: 'main', subnets: 'subnet-0a1b2c3d' }, 'vpc: It must be an id'],
    [{ securityGroups: ['sg-0a1b2c3d'] }, 'securityGroups: They need a VPC'],
    [{ privateApi: 'true' }, 'privateApi: It needs a VPC'],
    [{ privateApi: 'perhaps' }, 'privateApi: '],
    [{ agentEndpoints: 'vpce-0a1b2c3d,vpc-0a1b2c3d' }, 'agentEndpoints: It must be an id'],
    [{ table: 'kept' }, 'table: To adopt a state'],
    [{ secrets: 'ssm:*' }, 'secrets: It must be'],
    [{ tags: 'team' }, 'tags: It must be pairs'],
    [{ ...OPTION_SETS.company, privateApi: true }, 'domain: A private API'],
    [{ stackName: 'my stack' }, 'stackName: It must be a letter'],
  ] as [Record<string, unknown>, string][])('refuses the options %j', ([options, message]) => {
    expect(() => readOptions((key) => options[key])).toThrow(message);
  });
});
