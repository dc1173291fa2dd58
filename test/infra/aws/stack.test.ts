import { App, Stack } from 'aws-cdk-lib';
import { AwsSolutionsChecks } from 'cdk-nag';
import { describe, expect, it } from 'vitest';
import { Keelson } from '../../../index.ts';
import { readOptions } from '../../../infra/aws/options.ts';
import { apiErrorSchema } from '../../../shared/contract/requests.ts';
import { PRIVATE_OPTIONS, synthesize, Template } from '../../support/aws/template.ts';

/** The findings of cdk-nag that stand: the rule, where, and why. */
const EXCEPTIONS: [rule: RegExp, path: RegExp, reason: string][] = [
  [
    /IAM5\[Resource::<\w*Bucket\w*\.Arn>\/\*\/\w+\/\*\]/,
    /Functions/,
    'Blobs have random names under a cluster and a purpose.',
  ],
  [
    /IAM5\[Resource::<\w*Bucket\w*\.Arn>\/snapshots\/\*\]/,
    /Functions/,
    'A backup is named when it is copied.',
  ],
  [/IAM5\[Resource::.*:execution:Keelson-\w+:\*\]/, /Functions/, 'Executions are named when they start.'],
  [
    /IAM5\[Resource::\*\]/,
    /Functions/,
    "Lambda's network interfaces cannot be named; the code is denied them.",
  ],
  [
    /IAM5\[Resource::<\w*Function\w*\.Arn>:\*\]/,
    /Machine/,
    "CDK's grant covers the versions of a step's function.",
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
    /-(APIG4|COG4)$/,
    /Agents/,
    "The function checks the cluster's credential, so that a revocation holds at once.",
  ],
  [
    /-APIG6$/,
    /Stage/,
    'Access logs are on. Execution logs add little, and one switch makes them record specs.',
  ],
  [/-COG4$/, /Rest/, 'Callers are IAM principals.'],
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

const open = inspected({});
const closed = inspected(PRIVATE_OPTIONS);

describe('the stack', () => {
  it('passes cdk-nag but for the exceptions, each of which is needed', () => {
    const findings = [...open.findings, ...closed.findings];
    const covers = ([rule, path]: (typeof EXCEPTIONS)[number], finding: [string, string]): boolean =>
      rule.test(finding[0]) && path.test(finding[1]);

    expect(findings.filter((finding) => !EXCEPTIONS.some((each) => covers(each, finding)))).toEqual([]);
    expect(EXCEPTIONS.filter((each) => !findings.some((finding) => covers(each, finding)))).toEqual([]);
  });

  it.for(['AWS::DynamoDB::Table', 'AWS::KMS::Key', 'AWS::S3::Bucket'])(
    'keeps its %s when deleted',
    (type) => {
      expect(open.template.only(type)).toMatchObject({
        DeletionPolicy: 'RetainExceptOnCreate',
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
    const responses = open.template
      .all('AWS::ApiGateway::GatewayResponse')
      .map(({ Properties }) => Properties);

    expect(responses.map(({ ResponseType }) => ResponseType)).toEqual(
      expect.arrayContaining(['DEFAULT_4XX', 'DEFAULT_5XX']),
    );
    for (const { ResponseTemplates } of responses) {
      apiErrorSchema.parse(
        JSON.parse(ResponseTemplates['application/json'].replace('$context.error.messageString', '"x"')),
      );
    }
  });

  it("leaves room under CloudFormation's and IAM's limits", () => {
    const { template } = closed;
    // A real ARN is no longer than these, which hold logical ids.
    const largest = (type: string): number =>
      Math.max(
        ...template.all(type).map(({ Properties }) => JSON.stringify(Properties.PolicyDocument).length),
      );

    expect(Object.keys(open.template.json.Resources).length).toBeLessThan(500 * 0.9);
    expect(JSON.stringify(template.json).length).toBeLessThan(1_000_000 * 0.8);
    // As CDK writes it by default, for an app that has the construct in a stack of its own.
    expect(JSON.stringify(template.json, undefined, 1).length).toBeLessThan(1_000_000 * 0.9);
    expect(largest('AWS::IAM::Policy')).toBeLessThan(10_240 * 0.8);
    expect(largest('AWS::IAM::ManagedPolicy')).toBeLessThan(6144 * 0.8);
  });

  it("creates no stage before the account has API Gateway's logging role", () => {
    const { id } = open.template.only('AWS::ApiGateway::Account');

    expect(
      open.template.all('AWS::ApiGateway::Stage').map(({ DependsOn }) => DependsOn?.includes(id)),
    ).toEqual([true, true, true, true]);
  });

  it('refuses to be built with no way in for agents', () => {
    expect(() => new Keelson(new Stack(), 'Keelson', { agents: { public: false } })).toThrow(
      'No agent could reach',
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
    [{ stackName: 'my stack' }, 'stackName: It must be a letter'],
  ] as [Record<string, unknown>, string][])('refuses the options %j', ([options, message]) => {
    expect(() => readOptions((key) => options[key])).toThrow(message);
  });
});
