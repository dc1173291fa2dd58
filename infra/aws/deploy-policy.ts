// What CloudFormation needs to create, change and delete the stack: the execution policy for `cdk bootstrap`.
import type { StackOptions } from './options.ts';

interface Needed {
  /** A service, and its actions with spaces between them. */
  actions: Record<string, string>;
  /** `{name}` is the stack's, cut as CloudFormation may cut it in the names that it makes up. */
  on: string[];
}

const TAGGING = 'TagResource UntagResource ListTagsForResource';
const ROLE = 'arn:*:iam::*:role/{name}*';
const LOG_GROUPS = [
  'arn:*:logs:*:*:log-group:{name}*',
  'arn:*:logs:*:*:log-group:/aws/vendedlogs/states/{name}*',
];

function managing(...paths: string[]): Needed[] {
  const on = [...paths, '/tags/*'].map((path) => `arn:*:apigateway:*::${path}`);
  return [{ actions: { apigateway: 'GET POST PUT PATCH DELETE' }, on }];
}

const REST_APIS = managing('/restapis', '/restapis/*');
const SOCKET_APIS = managing('/apis', '/apis/*');
const DOMAINS = managing('/domainnames', '/domainnames/*');
const FUNCTIONS: Needed[] = [
  {
    actions: {
      lambda:
        'CreateFunction DeleteFunction Get* UpdateFunctionCode UpdateFunctionConfiguration PutFunctionConcurrency DeleteFunctionConcurrency AddPermission RemovePermission TagResource UntagResource ListTags',
    },
    on: ['arn:*:lambda:*:*:function:{name}*'],
  },
  { actions: { s3: 'GetObject GetObjectVersion' }, on: ['arn:*:s3:::cdk-*-assets-*/*'] },
];
const ROLES: Needed[] = [
  {
    actions: {
      iam: 'CreateRole DeleteRole GetRole UpdateRole UpdateAssumeRolePolicy PassRole TagRole UntagRole PutRolePolicy GetRolePolicy DeleteRolePolicy ListRolePolicies AttachRolePolicy DetachRolePolicy ListAttachedRolePolicies PutRolePermissionsBoundary DeleteRolePermissionsBoundary',
    },
    on: [ROLE],
  },
];
const BUCKETS: Needed[] = [
  {
    actions: {
      s3: 'CreateBucket DeleteBucket GetBucket* Get*Configuration PutBucketPolicy DeleteBucketPolicy PutBucketPublicAccessBlock PutBucketTagging PutBucketVersioning PutEncryptionConfiguration PutLifecycleConfiguration TagResource UntagResource',
    },
    on: ['arn:*:s3:::{lowercase}*'],
  },
];
const SECURITY_GROUPS: Needed[] = [
  {
    actions: {
      ec2: 'CreateSecurityGroup DeleteSecurityGroup AuthorizeSecurityGroup* RevokeSecurityGroup* CreateTags DeleteTags',
    },
    on: ['*'],
  },
];

/** By the type of resource, without `AWS::`. */
const NEEDED: Record<string, Needed[] | undefined> = {
  'ApiGateway::Account': managing('/account'),
  'ApiGateway::RestApi': [...REST_APIS, { actions: { apigateway: 'UpdateRestApiPolicy' }, on: ['*'] }],
  'ApiGateway::Deployment': REST_APIS,
  'ApiGateway::Stage': REST_APIS,
  'ApiGateway::UsagePlan': managing('/usageplans', '/usageplans/*'),
  'ApiGateway::DomainName': [
    ...DOMAINS,
    {
      actions: { iam: 'CreateServiceLinkedRole' },
      on: ['arn:*:iam::*:role/aws-service-role/ops.apigateway.amazonaws.com/*'],
    },
  ],
  'ApiGateway::BasePathMapping': DOMAINS,
  'ApiGatewayV2::Api': SOCKET_APIS,
  'ApiGatewayV2::Integration': SOCKET_APIS,
  'ApiGatewayV2::Route': SOCKET_APIS,
  'ApiGatewayV2::Stage': [
    ...SOCKET_APIS,
    { actions: { apigateway: 'TagResource UntagResource' }, on: ['arn:*:apigateway:*::/apis/*'] },
  ],
  'CloudWatch::Alarm': [
    {
      actions: { cloudwatch: `PutMetricAlarm DeleteAlarms DescribeAlarms ${TAGGING}` },
      on: ['arn:*:cloudwatch:*:*:alarm:{name}*'],
    },
  ],
  'CloudWatch::Dashboard': [
    {
      actions: { cloudwatch: 'PutDashboard GetDashboard DeleteDashboards' },
      on: ['arn:*:cloudwatch::*:dashboard/{name}*'],
    },
  ],
  'DynamoDB::Table': [
    {
      actions: {
        dynamodb:
          'CreateTable UpdateTable Describe* GetResourcePolicy UpdateContinuousBackups UpdateTimeToLive TagResource UntagResource ListTagsOfResource',
      },
      on: ['arn:*:dynamodb:*:*:table/{name}*'],
    },
    { actions: { kms: 'CreateGrant DescribeKey' }, on: ['{key}'] },
  ],
  'EC2::SecurityGroup': SECURITY_GROUPS,
  'EC2::VPCEndpoint': [
    { actions: { ec2: 'CreateVpcEndpoint ModifyVpcEndpoint DeleteVpcEndpoints' }, on: ['*'] },
  ],
  'Events::Rule': [
    {
      actions: {
        events: `PutRule DeleteRule DescribeRule PutTargets RemoveTargets ListTargetsByRule ${TAGGING}`,
      },
      on: ['arn:*:events:*:*:rule/{name}*'],
    },
  ],
  'IAM::Role': ROLES,
  'IAM::Policy': ROLES,
  'IAM::ManagedPolicy': [
    {
      actions: {
        iam: 'CreatePolicy DeletePolicy GetPolicy CreatePolicyVersion DeletePolicyVersion GetPolicyVersion ListPolicyVersions ListEntitiesForPolicy',
      },
      on: ['arn:*:iam::*:policy/{name}*'],
    },
  ],
  // A key has no name to go by.
  'KMS::Key': [
    {
      actions: {
        kms: 'CreateKey DescribeKey EnableKeyRotation GetKeyRotationStatus GetKeyPolicy PutKeyPolicy TagResource UntagResource ListResourceTags',
      },
      on: ['*'],
    },
  ],
  'Lambda::Function': FUNCTIONS,
  'Lambda::Permission': FUNCTIONS,
  'Logs::LogGroup': [
    { actions: { logs: `CreateLogGroup DeleteLogGroup PutRetentionPolicy ${TAGGING}` }, on: LOG_GROUPS },
    { actions: { logs: 'DescribeLogGroups' }, on: ['*'] },
  ],
  'S3::Bucket': BUCKETS,
  'S3::BucketPolicy': BUCKETS,
  'StepFunctions::StateMachine': [
    {
      actions: {
        states: `CreateStateMachine UpdateStateMachine DeleteStateMachine DescribeStateMachine ${TAGGING}`,
      },
      on: ['arn:*:states:*:*:stateMachine:{name}*'],
    },
  ],
  'WAFv2::WebACLAssociation': [
    {
      actions: {
        wafv2: 'AssociateWebACL DisassociateWebACL GetWebACL GetWebACLForResource',
        apigateway: 'SetWebACL',
      },
      on: ['*'],
    },
  ],
};

const BOOTSTRAP_VERSION: Needed = {
  actions: { ssm: 'GetParameters' },
  on: ['arn:*:ssm:*:*:parameter/cdk-bootstrap/*'],
};
const NETWORK_LOOK_UPS: Needed = {
  actions: {
    ec2: 'DescribeVpcs DescribeSubnets DescribeSecurityGroups DescribeVpcEndpoints DescribeNetworkInterfaces GetSecurityGroupsForVpc',
  },
  on: ['*'],
};

const KEPT_OF_A_NAME = 20;

/** For a template with resources of these types. */
export function deployPolicy({ stackName, key, vpc }: StackOptions, types: string[]): object {
  const needed = types.flatMap((type) => {
    const found = NEEDED[type.replace('AWS::', '')];
    if (!found) throw new Error(`It is not known what it takes to deploy an ${type}.`);
    return found;
  });
  const name = stackName.slice(0, KEPT_OF_A_NAME);
  const filled = (pattern: string): string =>
    pattern
      .replace('{name}', name)
      .replace('{lowercase}', name.toLowerCase())
      .replace('{key}', key ?? 'arn:*:kms:*:*:key/*');
  const Statement = [...new Set([BOOTSTRAP_VERSION, ...(vpc ? [NETWORK_LOOK_UPS] : []), ...needed])].map(
    ({ actions, on }) => ({
      Effect: 'Allow',
      Action: Object.entries(actions).flatMap(([service, names]) =>
        names.split(' ').map((action) => `${service}:${action}`),
      ),
      Resource: on.map(filled),
    }),
  );
  return { Version: '2012-10-17', Statement };
}
