import { APIGatewayClient, CreateUsagePlanCommand } from '@aws-sdk/client-api-gateway';
import {
  CloudFormationClient,
  CreateStackCommand,
  DescribeStackResourcesCommand,
} from '@aws-sdk/client-cloudformation';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { MOTO_ACCOUNT, MOTO_REGION, type Moto } from './moto.ts';
import { synthesize, Template } from './template.ts';

/** moto never runs a function's code, but it does open the archive. */
const EMPTY_ZIP = Buffer.concat([Buffer.from('PK\x05\x06'), Buffer.alloc(18)]);

async function defaultNetwork({ endpoint }: Moto): Promise<{ vpc?: string; subnets?: string }> {
  const response = await fetch(endpoint, {
    method: 'POST',
    // moto tells its services apart by the scope of the credential.
    headers: {
      authorization: `AWS4-HMAC-SHA256 Credential=testing/20260101/${MOTO_REGION}/ec2/aws4_request`,
    },
    body: new URLSearchParams({ Action: 'DescribeSubnets', Version: '2016-11-15' }),
  });
  const xml = await response.text();
  return { vpc: /vpc-\w+/.exec(xml)?.[0], subnets: /subnet-\w+/.exec(xml)?.[0] };
}

export interface Wanted {
  options?: Record<string, unknown>;
  /** Adds to the stack. Its custom resources stay out of moto, since the test sends their events. */
  prepare?: Parameters<typeof synthesize>[1];
}

/** Deploys the app's template, with its steps in moto's default VPC. */
export async function deployStack(
  moto: Moto,
  { options = {}, prepare }: Wanted = {},
): Promise<{ template: Template; stackId: string }> {
  const context = {
    ...(await defaultNetwork(moto)),
    publicAgentApi: true,
    ...options,
    '@aws-cdk/core:bootstrapQualifier': 'test',
  };
  const json = synthesize(context, prepare);
  const s3 = new S3Client(moto.clientConfig);
  const Bucket = `cdk-test-assets-${MOTO_ACCOUNT}-${MOTO_REGION}`;
  const Key = new Template(json).functions().get('api')?.Code.S3Key;
  await s3.send(new CreateBucketCommand({ Bucket }));
  await s3.send(new PutObjectCommand({ Bucket, Key, Body: EMPTY_ZIP }));

  const cloudFormation = new CloudFormationClient({ ...moto.clientConfig, maxAttempts: 1 });
  const StackName = String(options.stackName ?? 'Keelson');
  // moto skips alarms, which the dashboard refers to. It reads no OpenAPI document here, and so has no
  // methods to deploy. It has no WebSockets, no use for the bootstrap check, and knows only `Retain`.
  const kept = Object.entries(structuredClone(json.Resources)).filter(
    ([, { Type }]) =>
      !/::Dashboard$|::ApiGateway::(Deployment|Stage|UsagePlan)|::ApiGatewayV2::|^Custom::/.test(Type),
  );
  // Nor can it delete a role that has a policy attached.
  for (const [, resource] of kept)
    if (resource.Type.startsWith('AWS::IAM::')) resource.DeletionPolicy = 'Retain';
  const planId = new Template(json).only('AWS::ApiGateway::UsagePlan').id;
  const skipped = [planId, ...new Template(json).all('AWS::ApiGatewayV2::Api').map(({ id }) => id)];
  const withoutSkipped = (_: string, value: { Ref?: string }): unknown =>
    skipped.find((id) => id === value?.Ref) ?? value;
  const { Settings, StateTable, StateKey, StateBucket } = json.Outputs;
  const TemplateBody = JSON.stringify(
    {
      Resources: Object.fromEntries(kept),
      Outputs: { Settings, StateTable, StateKey, StateBucket },
    },
    withoutSkipped,
  ).replaceAll('RetainExceptOnCreate', 'Retain');
  const { StackId = '' } = await cloudFormation.send(
    new CreateStackCommand({ StackName, TemplateBody, Capabilities: ['CAPABILITY_IAM'] }),
  );
  const { StackResources = [] } = await cloudFormation.send(new DescribeStackResourcesCommand({ StackName }));
  const ids = StackResources.map(({ LogicalResourceId, PhysicalResourceId }) => [
    LogicalResourceId,
    PhysicalResourceId,
  ]);
  // Its CloudFormation makes no usage plan, though its API Gateway has them.
  const plan = await new APIGatewayClient(moto.clientConfig).send(
    new CreateUsagePlanCommand({ name: StackName }),
  );
  ids.push([planId, plan.id]);
  return { template: new Template(json, Object.fromEntries(ids)), stackId: StackId };
}
