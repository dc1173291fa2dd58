import { App, type AppProps, CfnOutput, Fn, Stack } from 'aws-cdk-lib';
import { Certificate } from 'aws-cdk-lib/aws-certificatemanager';
import { Table } from 'aws-cdk-lib/aws-dynamodb';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { ManagedPolicy } from 'aws-cdk-lib/aws-iam';
import { Key } from 'aws-cdk-lib/aws-kms';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Topic } from 'aws-cdk-lib/aws-sns';
import type { HostNetwork } from './functions.ts';
import { Keelson, type KeelsonProps } from './keelson.ts';
import { readOptions, recordOf, type StackOptions, settingsOf } from './options.ts';
import type { StateOptions } from './storage.ts';

/** The VPC's own range is not known without a look-up, and callers also come over a VPN or a peering. */
const PRIVATE_RANGES = ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '100.64.0.0/10'];

/** From ids alone, so that synthesis needs no credentials. */
function networkOf(stack: Stack, { vpc, subnets, securityGroups }: StackOptions): HostNetwork | undefined {
  if (!vpc || !subnets) return undefined;
  // Nothing here reads a route table, and CDK warns unless one is named.
  const subnetOf = (subnetId: string): ec2.ISubnet =>
    ec2.Subnet.fromSubnetAttributes(stack, subnetId, { subnetId, routeTableId: 'unused' });
  return {
    vpc: ec2.Vpc.fromVpcAttributes(stack, 'Vpc', { vpcId: vpc, availabilityZones: ['unused'] }),
    subnets: { subnets: subnets.map(subnetOf) },
    securityGroups: securityGroups?.map((id) => ec2.SecurityGroup.fromSecurityGroupId(stack, id, id)),
  };
}

function existingEndpoint(stack: Stack, id: string, vpcEndpointId: string): ec2.IInterfaceVpcEndpoint {
  return ec2.InterfaceVpcEndpoint.fromInterfaceVpcEndpointAttributes(stack, id, { vpcEndpointId, port: 443 });
}

function endpointOf(
  stack: Stack,
  { privateApi, apiEndpoint }: StackOptions,
  network?: HostNetwork,
): ec2.IInterfaceVpcEndpoint | undefined {
  if (apiEndpoint) return existingEndpoint(stack, 'ApiEndpoint', apiEndpoint);
  if (!privateApi || !network) return undefined;
  const endpoint = new ec2.InterfaceVpcEndpoint(stack, 'ApiEndpoint', {
    vpc: network.vpc,
    subnets: network.subnets,
    service: ec2.InterfaceVpcEndpointAwsService.APIGATEWAY,
    // With private DNS, nothing in the VPC could call a public API Gateway API any more.
    privateDnsEnabled: false,
    open: false,
  });
  for (const range of PRIVATE_RANGES) endpoint.connections.allowDefaultPortFrom(ec2.Peer.ipv4(range));
  return endpoint;
}

function stateOf(stack: Stack, { key, table, bucket }: StackOptions): StateOptions {
  return {
    key: key ? Key.fromKeyArn(stack, 'Key', key) : undefined,
    adopt:
      table && bucket
        ? {
            table: Table.fromTableName(stack, 'Table', table),
            bucket: Bucket.fromBucketName(stack, 'Bucket', bucket),
          }
        : undefined,
  };
}

function propsOf(stack: Stack, options: StackOptions): KeelsonProps {
  const { domain, certificate, alarmTopic, permissionsBoundary: boundary } = options;
  const network = networkOf(stack, options);
  const reserved = Object.entries(recordOf(options.reservedConcurrency));
  return {
    network,
    api: {
      endpoint: endpointOf(stack, options, network),
      setAccountLogRole: !options.keepAccountLogRole,
      domain:
        domain && certificate
          ? { name: domain, certificate: Certificate.fromCertificateArn(stack, 'Certificate', certificate) }
          : undefined,
    },
    agents: {
      public: options.publicAgentApi,
      endpoints:
        options.agentEndpoints &&
        [...new Set(options.agentEndpoints)].map((id) => existingEndpoint(stack, id, id)),
    },
    sites: options.sites,
    alarmTopic: alarmTopic ? Topic.fromTopicArn(stack, 'AlarmTopic', alarmTopic) : undefined,
    state: stateOf(stack, options),
    secrets: options.secrets,
    permissionsBoundary: boundary
      ? ManagedPolicy.fromManagedPolicyArn(stack, 'Boundary', boundary)
      : undefined,
    webAclArn: options.webAcl,
    reservedConcurrency: Object.fromEntries(reserved.map(([name, count]) => [name, Number(count)])),
    machineLogs: options.machineLogs,
    tracing: options.tracing || undefined,
  };
}

/** The stack of both `npx cdk deploy` and `keelson deploy`. Its options are the app's context. */
export function createStack(props: AppProps = {}): Stack {
  const app = new App({ analyticsReporting: false, ...props });
  const options = readOptions((key) => app.node.tryGetContext(key));
  const stack = new Stack(app, options.stackName, {
    description: 'Keelson: builds Kubernetes clusters over SSH and keeps them healthy',
    // Indentation would count towards CloudFormation's limit of a megabyte.
    suppressTemplateIndentation: true,
    terminationProtection: true,
    tags: recordOf(options.tags),
  });
  const keelson = new Keelson(stack, 'Keelson', { ...propsOf(stack, options), tags: recordOf(options.tags) });

  const { agents, policies, securityGroups } = keelson;
  const groupIds = securityGroups.map((group) => group.securityGroupId);
  const outputs = {
    Url: keelson.url,
    GrantsUrl: keelson.grantsUrl,
    AgentUrl: agents.url,
    PrivateAgentUrl: agents.privateUrl,
    ...(keelson.relayUrl && { RelayUrl: keelson.relayUrl }),
    ViewerPolicy: policies.viewer.managedPolicyArn,
    OperatorPolicy: policies.operator.managedPolicyArn,
    KubeconfigReaderPolicy: policies.kubeconfigReader.managedPolicyArn,
    AdministratorPolicy: policies.administrator.managedPolicyArn,
    GranteePolicy: policies.grantee.managedPolicyArn,
    ...(options.vpc && { StepSecurityGroups: Fn.join(',', groupIds) }),
    ...(keelson.domainTarget && { DomainTarget: keelson.domainTarget }),
    StateTable: keelson.table.tableName,
    StateKey: keelson.key.keyArn,
    StateBucket: keelson.bucket.bucketName,
    Settings: JSON.stringify(settingsOf(options)),
  };
  for (const [name, value] of Object.entries(outputs)) new CfnOutput(stack, name, { value });
  return stack;
}
